package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// direction says which way a change must go through the profile's stages.
type direction int

const (
	// forward is for an upgrade, and for a change that leaves the product's version alone.
	forward direction = iota
	// backward is for a downgrade.
	backward
)

// precedes reports whether one stage must finish before another begins.
func (d direction) precedes(stage, other int) bool {
	if d == backward {
		return stage > other
	}
	return stage < other
}

// noStage is the stage of a component that the profile's order leaves out.
const noStage = -1

func stageOf(stages [][]string, g timeline.Group) int {
	for i, components := range stages {
		if slices.Contains(components, g.Component) {
			return i
		}
	}
	return noStage
}

func order(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	startOrder(t, f)
	doubtTooFewStages(t, f)
	staged := filter(rolloutRestarts(t), func(r *timeline.Restart) bool { return stageOf(t.Profile.Order, r.Pod.Group) != noStage })
	// debts holds those at the end of a step, which all clusters share.
	debts := map[int][]timeline.Debt{}
	for _, inCluster := range groupBy(staged, restartCluster) {
		for _, inChange := range groupByChange(t, inCluster) {
			// Debts are read at the end of the step, when each workload has been given its new template.
			end := t.StepEnd(inChange[len(inChange)-1].Down)
			_, known := debts[end]
			if !known && t.StepFinished(end) {
				debts[end] = t.Owed(end)
			}
			orderCheck{t: t, inChange: inChange, inCluster: inCluster, debts: debts[end]}.judge(f)
		}
	}
}

func doubtTooFewStages(t *timeline.Timeline, f *findings) {
	stages := map[int]bool{}
	for _, m := range t.Members {
		stages[stageOf(t.Profile.Order, m.Group)] = true
	}
	delete(stages, noStage)
	if len(stages) < 2 {
		f.doubt("fewer than two stages of the profile's order have pods")
	}
}

// orderCheck judges the restarts of one change in one cluster.
type orderCheck struct {
	t *timeline.Timeline
	// inChange are the restarts to judge. inCluster has those of the cluster's other changes too.
	inChange, inCluster []*timeline.Restart
	debts               []timeline.Debt
}

// judge reports a violation only if the order is wrong in every direction that the change may have.
func (c orderCheck) judge(f *findings) {
	directions := possibleDirections(c.t, c.inChange)
	var violations []result.Violation
	for _, d := range directions {
		v, found := c.firstViolation(d)
		if found {
			violations = append(violations, v)
		}
	}
	if len(violations) == len(directions) {
		f.violate(violations[0])
	} else if violations != nil {
		cluster := restartCluster(c.inChange[0])
		f.doubt(fmt.Sprintf("%s: the image tags do not say whether this is an upgrade or a downgrade, and the order suits only one", cluster))
	}
}

// firstViolation describes the first restart that came before an earlier stage was done.
func (c orderCheck) firstViolation(d direction) (v result.Violation, found bool) {
	for _, r := range c.inChange {
		for _, other := range c.inCluster {
			if !c.mustWaitFor(r, other.Pod, d) || other.End < r.Down {
				continue
			}
			// What a later change restarts is no concern of this one.
			if c.t.ChangeStart(other.Down) <= c.t.ChangeStart(r.Down) {
				details := tooEarly(c.t, r, other.Pod, unfinishedState(other, r.Down))
				return restartViolation(c.t, orderMessage(r, other.Pod, d), details, r, other), true
			}
		}
		for _, debt := range c.debts {
			if c.mustWaitFor(r, debt.Pod, d) {
				return restartViolation(c.t, orderMessage(r, debt.Pod, d), tooEarly(c.t, r, debt.Pod, owingState), r), true
			}
		}
	}
	return result.Violation{}, false
}

// mustWaitFor reports whether a pod is in an earlier stage of the same cluster as a restart.
func (c orderCheck) mustWaitFor(r *timeline.Restart, pod *timeline.Pod, d direction) bool {
	stage := stageOf(c.t.Profile.Order, pod.Group)
	if stage == noStage || pod.Group.Whole() != restartCluster(r) {
		return false
	}
	return d.precedes(stage, stageOf(c.t.Profile.Order, r.Pod.Group))
}

func orderMessage(r *timeline.Restart, unfinished *timeline.Pod, d direction) string {
	message := fmt.Sprintf("%s: %s went down before %s had finished", restartCluster(r), r.Pod.Group.Component, unfinished.Group.Component)
	if d == backward {
		message += ", in a downgrade"
	}
	return message
}

// possibleDirections returns both directions if the tags give no order, or if some pods go up and others down.
func possibleDirections(t *timeline.Timeline, restarts []*timeline.Restart) []direction {
	var upgraded, downgraded bool
	for _, r := range restarts {
		h := hopOf(t, r)
		if !h.changed() {
			continue
		}
		up, upKnown := isNewer(h.after, h.before)
		down, downKnown := isNewer(h.before, h.after)
		// One end of a hop may be known not to be the newer, and the other not.
		upgraded = upgraded || up || !upKnown
		downgraded = downgraded || down || !downKnown
	}
	switch {
	case upgraded && downgraded:
		return []direction{forward, backward}
	case downgraded:
		return []direction{backward}
	}
	return []direction{forward}
}
