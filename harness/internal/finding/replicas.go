package finding

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func findReplicas(s *survey) {
	order, restarts := byGroup(s.Restarts, restartedPod)
	for _, g := range order {
		if s.pods[g] == nil {
			reportOutsiders(s, restarts[g])
		}
	}
	for _, g := range s.groups {
		var removed []*timeline.Pod
		for _, r := range restarts[g] {
			if s.isRemoval(r) {
				removed = append(removed, r.Pod)
			}
		}
		before, after := s.size(g, s.t.Start), s.size(g, s.end)
		switch {
		case removed != nil:
			reportRemoval(s, g, removed)
		case after != before:
			reportResize(s, g, before, after)
		}
	}
}

// reportOutsiders reports the pods that go for good and belong to no cluster, such as those of a chart's own workloads.
func reportOutsiders(s *survey, restarts []*timeline.Restart) {
	byUnit := map[*timeline.Object]*draft{}
	for _, r := range filter(restarts, s.isRemoval) {
		unit := r.Pod.Unit()
		if byUnit[unit] == nil {
			d := s.about("replicas", result.Caution, unit.Ref(), timeline.Group{})
			d.say("loses " + podCount + " for good, outside the clusters")
			d.harm = "remove " + podCount + " that no cluster owns"
			d.Next = "Check that no cluster depends on these pods."
			blameSize(s, d, unit, s.t.StepStart(r.Pod.Deleted))
			byUnit[unit], s.covered[unit.Ref()] = d, true
		}
		byUnit[unit].pods++
	}
}

// isRemoval reports whether a restart is really a member that went for good, though the scenario had not asked for fewer.
// A pod that was made and removed within one step, as in a surge, was never a member.
func (s *survey) isRemoval(r *timeline.Restart) bool {
	pod := r.Pod
	if r.Next != nil || r.Injected || pod.Deleted > s.end || lastPodOf(pod, s.t.Now()) != pod {
		return false
	}
	wasMember := pod.Member.Pods[0].Created() < s.t.StepStart(pod.Deleted)
	return wasMember && !s.t.StillWanted(pod, s.pods[pod.Group])
}

// size counts the members of a component that have a pod at a moment, or whose workload wants one.
func (s *survey) size(g timeline.Group, moment int) int {
	members := map[*timeline.Member]bool{}
	for _, pod := range s.pods[g] {
		isLast := pod.Created() <= moment && lastPodOf(pod, moment) == pod
		isAwaited := isLast && s.t.Start <= pod.Deleted && pod.Deleted <= moment && s.t.StillWanted(pod, s.pods[g])
		if pod.ExistsAt(moment) || isAwaited {
			members[pod.Member] = true
		}
	}
	return len(members)
}

func reportRemoval(s *survey, g timeline.Group, removed []*timeline.Pod) {
	d := s.aboutGroup("replicas", result.Stop, g)
	var units []*timeline.Object
	for _, pod := range removed {
		if !slices.Contains(units, pod.Unit()) {
			units = append(units, pod.Unit())
		}
	}
	start := s.t.StepStart(removed[0].Deleted)
	before, after := s.size(g, start), s.size(g, s.end)
	d.harm = fmt.Sprintf("cut %s from %s to %d", possessive(g), count(before, "node"), after)
	d.Details = []string{"removed for good: " + podNames(removed)}
	d.Next = "Before the upgrade, state the number of replicas that you want in the resource, and rehearse again."
	if after >= before {
		d.say("loses %s for good, and gets others in their place", count(len(removed), "member"))
		d.harm = fmt.Sprintf("remove %s of %s for good", count(len(removed), "node"), possessive(g))
		d.Next = "Check that the members that go hold no data, or move it first."
	}
	for _, unit := range units {
		blameSize(s, d, unit, start)
	}
	if after >= before {
		return
	}
	minimum := 0
	if len(units) == 1 && units[0].Workload != nil {
		d.Object = units[0].Ref()
		before, after = units[0].AsOf(start).Workload.Replicas, s.replicas(units[0])
		minimum = autoscalerMinimum(s, units[0], g, start)
	}
	if after < minimum {
		d.say("goes from %s to %d, below its autoscaler's minimum of %d", count(before, "replica"), after, minimum)
		return
	}
	d.say("goes from %s to %d", count(before, "replica"), after)
}

// replicas returns how many pods a workload, or its successor, wants in the end.
func (s *survey) replicas(workload *timeline.Object) int {
	last := s.successor(workload, s.end)
	if last == nil || last.Workload == nil {
		return 0
	}
	return last.AsOf(s.end).Workload.Replicas
}

// reportResize is for members that were added, or that went as the scenario had asked.
func reportResize(s *survey, g timeline.Group, before, after int) {
	resource := s.resourceOf(g)
	if resource != nil && (resource.Created() > s.t.Start || resource.Deleted <= s.end) {
		return
	}
	d := s.aboutGroup("replicas", result.Info, g)
	d.say("goes from %s to %d", count(before, "replica"), after)
	if after > before {
		d.Severity = result.Caution
		d.harm = fmt.Sprintf("grow %s from %s to %d", possessive(g), count(before, "node"), after)
		d.Next = "Check that there is room and quota for the new members, or state the old number in the resource."
	}
	var units []*timeline.Object
	for _, pod := range s.pods[g] {
		if pod.ExistsAt(s.t.Start) != pod.ExistsAt(s.end) && !slices.Contains(units, pod.Unit()) {
			units = append(units, pod.Unit())
			blameSize(s, d, pod.Unit(), s.t.Start)
		}
	}
}

// blameSize gives a finding the write by which a workload or a bare pod has come to have another number of pods since a moment.
func blameSize(s *survey, d *draft, unit *timeline.Object, since int) {
	last := s.successor(unit, s.end)
	switch {
	case last == nil && unit.ExistsAt(since):
		s.blameDeletion(d, unit)
	case last == nil:
	case s.successor(unit, since) == nil:
		s.blameCreation(d, last)
	case unit.Workload != nil:
		change := timeline.ReplicasChange(s.successor(unit, since).AsOf(since), last.AsOf(s.end))
		if change.Old != change.New {
			s.blame(d, last.LastResize(s.end), []explain.Change{change})
		}
	}
}

// autoscalerMinimum returns the minimum of the autoscaler that a workload has in the end or had at a moment, or 0.
// One that scales a custom resource counts if its name tells that it is meant for this workload.
func autoscalerMinimum(s *survey, workload *timeline.Object, g timeline.Group, moment int) int {
	lineage := s.t.Objects.Lineage(workload.UID, "")
	for _, at := range []int{s.end, moment} {
		for _, autoscaler := range s.byKind["HorizontalPodAutoscaler"] {
			if autoscaler.Namespace != workload.Namespace || !autoscaler.ExistsAt(at) {
				continue
			}
			state := autoscaler.AsOf(at)
			kind, name := scaleTarget(state)
			i := slices.IndexFunc(lineage, func(o *timeline.Object) bool { return o.Kind == kind && o.Name == name })
			isNamedForIt := strings.HasPrefix(state.Name, workload.Name) || withoutName(state.Name, g.Component) != state.Name
			if i == 0 || (i > 0 && (isNamedForIt || !s.t.Objects.IsCluster(lineage[i]) || isOnlyComponent(s, g))) {
				// The server sets a minimum if none is given.
				minimum, _ := strconv.Atoi(explain.Text(state.Spec, "minReplicas"))
				return minimum
			}
		}
	}
	return 0
}

func isOnlyComponent(s *survey, g timeline.Group) bool {
	return !slices.ContainsFunc(s.groups, func(other timeline.Group) bool { return other != g && other.Whole() == g.Whole() })
}

func scaleTarget(autoscaler timeline.Version) (kind, name string) {
	return explain.Text(autoscaler.Spec, "scaleTargetRef.kind"), explain.Text(autoscaler.Spec, "scaleTargetRef.name")
}
