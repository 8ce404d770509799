// Package variation finds the other ways in which Helm could have carried out an upgrade, and weighs what came of them.
package variation

import (
	"bytes"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Races returns the judged operator steps in which Helm changed something that the old operator would have acted on.
// It counts those steps from 0.
func Races(tr *trace.Trace, t *timeline.Timeline) []int {
	var races []int
	var previous trace.Step
	count := 0
	for at, e := range t.Events {
		step := e.Step
		if step == nil || (step.Action != "operator" && step.Action != "helm") {
			continue
		}
		if step.Action == "operator" && !step.Setup {
			// After a helm step for the same release, the scenario has chosen the moment itself.
			upgrades := step.Target != previous.Target && tr.Loaded[step.Target].Chart && tr.Loaded[previous.Target].Chart
			if upgrades && changesInputs(t, at, t.StepEnd(at)) {
				races = append(races, count)
			}
			count++
		}
		previous = *step
	}
	return races
}

// changesInputs reports whether, between two moments, a resource or something that it names changed by no program's doing.
func changesInputs(t *timeline.Timeline, from, to int) bool {
	var specs [][]byte
	for _, o := range t.Objects.All {
		if o.Custom && o.ExistsAt(from) {
			specs = append(specs, o.AsOf(from).Spec)
		}
	}
	return slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool {
		if !o.ExistsAt(from) || o.Owner != "" || !changedForUser(o, from, to) {
			return false
		}
		quoted := []byte(`"` + o.Name + `"`)
		isNamed := slices.ContainsFunc(specs, func(spec []byte) bool { return bytes.Contains(spec, quoted) })
		return isNamed || slices.Contains(t.Profile.Resources, o.Kind)
	})
}

// changedForUser reports whether Helm or a CRD's default changed an object between two moments.
func changedForUser(o *timeline.Object, from, to int) bool {
	for i, v := range o.Versions[1:] {
		before := o.Versions[i]
		if v.At < from || v.At > to || trace.RoleOf(v.By).IsProgram() {
			continue
		}
		sameFiles := maps.EqualFunc(before.Files, v.Files, func(a, b trace.File) bool { return a.Digest == b.Digest })
		sameMetadata := maps.Equal(before.Labels, v.Labels) && maps.Equal(before.Annotations, v.Annotations)
		if v.Gone || !sameFiles || !sameMetadata || !bytes.Equal(before.Spec, v.Spec) {
			return true
		}
	}
	return false
}

// Moments takes a run that ends with a helm step, played to its end, and the start of the new operator. It returns
// the numbers of restarts after which that operator could have started instead, one for each moment that differs.
//
// There is none unless both steps restart pods. Moments differ in the components that have a pod down, and in
// whether that pod is the first of its component to restart, the last, or one in between.
func Moments(t *timeline.Timeline) []int {
	start := timeline.Never
	for at, e := range t.Events {
		if e.Step != nil && e.Step.Action == "helm" {
			start = at
		}
	}
	end := t.StepEnd(start)
	var restarts []*timeline.Restart
	operatorRestarts := false
	for _, r := range t.Restarts {
		operatorRestarts = operatorRestarts || r.Down > end
		if start <= r.Down && r.Down <= end {
			restarts = append(restarts, r)
		}
	}
	if !operatorRestarts {
		return nil
	}
	places := placesOf(restarts)
	var moments []int
	var seen []map[place]bool
	count := 0
	for _, wave := range waves(restarts) {
		shape := map[place]bool{}
		for _, r := range wave {
			shape[places[r]] = true
		}
		if !slices.ContainsFunc(seen, func(other map[place]bool) bool { return maps.Equal(other, shape) }) {
			seen = append(seen, shape)
			moments = append(moments, count+1)
		}
		count += len(wave)
	}
	return moments
}

// A place says where a restart stands in the rollout of its component.
type place struct {
	component   string
	first, last bool
}

func placesOf(restarts []*timeline.Restart) map[*timeline.Restart]place {
	byGroup := map[timeline.Group][]*timeline.Restart{}
	for _, r := range restarts {
		byGroup[r.Pod.Group] = append(byGroup[r.Pod.Group], r)
	}
	places := map[*timeline.Restart]place{}
	for group, rollout := range byGroup {
		for i, r := range rollout {
			places[r] = place{component: group.Component, first: i == 0, last: i == len(rollout)-1}
		}
	}
	return places
}

// waves splits restarts, which are in order, wherever one began after another of its wave had ended.
func waves(restarts []*timeline.Restart) [][]*timeline.Restart {
	var all [][]*timeline.Restart
	firstEnd := -1
	for _, r := range restarts {
		if r.Down > firstEnd {
			all = append(all, nil)
			firstEnd = timeline.Never
		}
		all[len(all)-1] = append(all[len(all)-1], r)
		firstEnd = min(firstEnd, r.End)
	}
	return all
}
