package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// The directions of a change are the signs by which they multiply a stage's number.
const (
	forward  = 1
	backward = -1
)

func order(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtStrays(t, f)
	startOrder(t, f)
	present := groupBy(t.Members, func(m *timeline.Member) int { return stage(t, m.Group) })
	if len(slices.DeleteFunc(present, func(ms []*timeline.Member) bool { return stage(t, ms[0].Group) == 0 })) < 2 {
		f.doubt("fewer than two stages of the profile's order have pods")
	}
	staged := slices.DeleteFunc(rollouts(t), func(r *timeline.Restart) bool { return stage(t, r.Pod.Group) == 0 })
	debts := map[int][]timeline.Debt{}
	for _, cluster := range groupBy(staged, func(r *timeline.Restart) timeline.Group { return r.Pod.Group.Whole() }) {
		for _, change := range groupBy(cluster, func(r *timeline.Restart) int { return t.ChangeStart(r.Down) }) {
			last := change[len(change)-1].Down
			// Debts are read at the end of the step, when each workload has been given its new template.
			end := t.StepEnd(last)
			if _, known := debts[end]; !known && (t.Ended || end < t.Now()) {
				debts[end] = t.Owed(end)
			}
			ways := directions(t, change)
			var found []result.Violation
			for _, direction := range ways {
				if v := outOfOrder(t, change, cluster, debts[end], direction); v != nil {
					found = append(found, *v)
				}
			}
			if len(found) == len(ways) {
				f.violate(found[0])
			} else if found != nil {
				f.doubt(fmt.Sprintf("%s: the image tags do not say whether this is an upgrade or a downgrade, and the order suits only one", change[0].Pod.Group.Whole()))
			}
		}
	}
}

func stage(t *timeline.Timeline, g timeline.Group) int { return stageIn(t.Profile.Order, g) }

// stageIn counts from 1. It is 0 for a component that the stages leave out.
func stageIn(stages [][]string, g timeline.Group) int {
	return 1 + slices.IndexFunc(stages, func(names []string) bool { return slices.Contains(names, g.Component) })
}

// outOfOrder returns the first restart of a change that came before an earlier stage was done.
func outOfOrder(t *timeline.Timeline, change, cluster []*timeline.Restart, debts []timeline.Debt, direction int) *result.Violation {
	for _, late := range change {
		earlier := func(g timeline.Group) bool {
			return g.Whole() == late.Pod.Group.Whole() && stage(t, g) != 0 && direction*stage(t, g) < direction*stage(t, late.Pod.Group)
		}
		report := func(early *timeline.Pod, state string, restarts ...*timeline.Restart) *result.Violation {
			message := fmt.Sprintf("%s: %s went down before %s had finished", late.Pod.Group.Whole(), late.Pod.Group.Component, early.Group.Component)
			if direction == backward {
				message += ", in a downgrade"
			}
			detail := fmt.Sprintf("%s %s when %s went down (event %d)", early.Name, state, late.Pod.Name, t.Seq(late.Down))
			return new(witness(t, message, []string{detail}, restarts...))
		}
		for _, early := range cluster {
			if !earlier(early.Pod.Group) || early.End < late.Down || t.ChangeStart(early.Down) > t.ChangeStart(late.Down) {
				continue
			}
			if early.Down > late.Down {
				return report(early.Pod, "had yet to restart", late, early)
			}
			return report(early.Pod, "was still down", late, early)
		}
		if i := slices.IndexFunc(debts, func(d timeline.Debt) bool { return earlier(d.Pod.Group) }); i >= 0 {
			return report(debts[i].Pod, "was owing a restart", late)
		}
	}
	return nil
}

// directions returns those that a change may have. One that leaves the product's images alone goes forward.
func directions(t *timeline.Timeline, change []*timeline.Restart) []int {
	var found []int
	for _, r := range change {
		before, after := t.Images(r)
		if imageTag(before) == imageTag(after) {
			continue
		}
		from, fromErr := semver.NewVersion(imageTag(before))
		to, toErr := semver.NewVersion(imageTag(after))
		if fromErr != nil || toErr != nil || found != nil && found[0] == from.Compare(to) {
			return []int{forward, backward}
		}
		if direction := to.Compare(from); direction != 0 {
			found = []int{direction}
		}
	}
	if found == nil {
		return []int{forward}
	}
	return found
}

// imageTag returns the tag, or the digest of an image that has none.
func imageTag(image string) string {
	name, digest, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, ok := strings.Cut(name, ":"); ok {
		return tag
	}
	return digest
}
