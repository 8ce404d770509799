package pin

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// Target is a change that restarts pods, now or later, or that lies behind a finding that says stop.
type Target struct {
	timeline.Cause
	Group timeline.Group
	// before is the document in which the path lies, as it was before the judged steps.
	before json.RawMessage
}

func (t Target) sameField(other Target) bool { return t.Group == other.Group && t.Path == other.Path }

// Targets returns those of a run, each once. They are in the order of their components and objects,
// since a search favours the earlier of two, and which pod restarts first is a race.
func Targets(t *timeline.Timeline, findings []result.Finding) []Target {
	var targets []Target
	for _, r := range t.Restarts {
		targets = append(targets, podTargets(t, r.Pod, r.Causes)...)
	}
	for _, debt := range invariant.FinalDebts(t) {
		targets = append(targets, podTargets(t, debt.Pod, debt.Causes)...)
	}
	for _, f := range findings {
		// The causes of restarts are those above.
		if f.Severity == result.Stop && f.Kind != "restart" && f.Kind != "quorum" {
			targets = append(targets, findingTargets(t, f)...)
		}
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Or(a.Group.Compare(b.Group), cmp.Compare(a.Object, b.Object)) })
	type key struct {
		group        timeline.Group
		object, path string
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(targets, func(target Target) bool {
		k := key{target.Group, target.Object, target.Path}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

func podTargets(t *timeline.Timeline, pod *timeline.Pod, causes []timeline.Cause) []Target {
	var targets []Target
	for _, cause := range causes {
		targets = append(targets, newTarget(cause, pod.Group, pod.Unit().AsOf(t.Start)))
	}
	return targets
}

// newTarget takes the path for one in a workload's pod template, unless it is one in the object itself.
func newTarget(cause timeline.Cause, group timeline.Group, before timeline.Version) Target {
	target := Target{Cause: cause, Group: group, before: before.Rooted()}
	if len(locate(before.Template(), cause.Path)) > len(locate(target.before, cause.Path)) {
		target.before = before.Template()
	}
	return target
}

// findingTargets applies a finding's changes to each of its objects, since a group lists only those of its first.
func findingTargets(t *timeline.Timeline, f result.Finding) []Target {
	var targets []Target
	for _, o := range t.Objects.All {
		isSubject := o.Ref() == f.Object || slices.Contains(f.Objects, o.Ref())
		if !isSubject || !o.ExistsAt(t.Start) {
			continue
		}
		group, found := groupOf(t, o)
		if !found {
			continue
		}
		for _, c := range f.Changes {
			cause := timeline.Cause{Change: explain.Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New}, Object: o.Kind + " " + o.Name, Author: c.Author}
			if strings.HasPrefix(c.Object, o.Kind+" ") {
				targets = append(targets, newTarget(cause, group, o.AsOf(t.Start)))
			}
		}
	}
	return targets
}

// groupOf returns the component of a workload, and for any other object its cluster.
func groupOf(t *timeline.Timeline, o *timeline.Object) (group timeline.Group, found bool) {
	for _, pod := range t.Pods {
		if pod.Unit() == o {
			return pod.Group, true
		}
	}
	for _, owner := range t.Objects.Lineage(o.UID, "") {
		if t.Objects.IsCluster(owner) {
			return owner.AsCluster(), true
		}
	}
	return group, false
}
