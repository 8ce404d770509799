package finding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func restartedPod(r *timeline.Restart) *timeline.Pod { return r.Pod }

func findRestarts(s *survey) {
	order, restarts := byGroup(s.Restarts, restartedPod)
	if s.t.Ended {
		for _, g := range s.groups {
			findStuck(s, g, restarts[g])
		}
	}
	for _, b := range s.Outages {
		d := s.aboutGroup("restart", result.Stop, b.Group)
		d.say("has no member up for a time: %d of %d are down", b.Members, b.Members)
		d.harm = "leave " + possessive(b.Group) + " with no member up"
		d.Details, d.Changes, d.Events = b.Witness.Details, b.Witness.Changes, b.Witness.Events
		d.Next = "Plan for downtime, or see to it that its members restart one at a time."
		if b.Members == 1 {
			d.Next = "Plan for downtime, or add a second member before the upgrade."
		}
	}
	for _, g := range order {
		rolled := filter(restarts[g], func(r *timeline.Restart) bool { return !s.isRemoval(r) })
		if rolled != nil && !s.stuck[g] {
			reportRoll(s, g, rolled)
		}
	}
}

func reportRoll(s *survey, g timeline.Group, restarts []*timeline.Restart) {
	d := s.aboutGroup("restart", result.Caution, g)
	if s.pods[g] == nil {
		d.Object = restarts[0].Pod.Unit().Ref()
	}
	var causes []timeline.Cause
	members := map[*timeline.Member]bool{}
	for _, r := range restarts {
		causes = append(causes, r.Causes...)
		members[r.Pod.Member] = true
		d.Events = append(d.Events, s.t.Seq(r.Down))
	}
	d.pods, d.Changes = len(members), timeline.Describe(causes)
	how := ""
	if !slices.ContainsFunc(restarts, func(r *timeline.Restart) bool { return !r.InPlace }) {
		how = " in place"
	}
	if len(restarts) > len(members) {
		how += ", some more than once"
	}
	d.harm = "restart " + podCount
	d.Next = "Ship it in a maintenance window. To avoid the restart, pin these fields to their old values in the resource first, if it lets you."
	if causes != nil {
		d.say("restarts "+podCount+"%s: %s changed", how, fieldsOf(causes))
		return
	}
	d.say("restarts "+podCount+"%s, with no change to the template", how)
	if by := restarts[0].Pod.DeletedBy; by != "" {
		d.Details = []string{restarts[0].Pod.Name + " was deleted by " + by}
	}
	d.Next = "Ship it in a maintenance window. The operator's log may say why it restarts them."
}

// findStuck reports a component that ends with a pod that is not up, or without one that is wanted. By then all faults have been lifted.
func findStuck(s *survey, g timeline.Group, restarts []*timeline.Restart) {
	var reasons []string
	var events []int
	for _, pod := range s.pods[g] {
		switch {
		case pod.Gone, pod.Deleting && pod.ScaledIn, wasStuck(s, pod):
			continue
		case pod.Deleting:
			reasons = append(reasons, pod.Name+" never finishes terminating")
		case !pod.Pod.Ready:
			reasons = append(reasons, pod.Name+" never becomes ready: "+cmp.Or(pod.Pod.Reason, "it has not started"))
		default:
			continue
		}
		events = append(events, s.t.Seq(pod.AsOf(s.end).At))
	}
	var causes []timeline.Cause
	for _, r := range restarts {
		if r.End != timeline.Never || s.isRemoval(r) || lastPodOf(r.Pod, s.end).ScaledIn {
			continue
		}
		causes = append(causes, r.Causes...)
		if r.Next == nil && r.Pod.Gone {
			reasons = append(reasons, r.Pod.Name+" is never made again"+whyNoPod(s, r.Pod))
			events = append(events, s.t.Seq(r.Down))
		}
	}
	if reasons == nil {
		return
	}
	s.stuck[g] = true
	waiting := filter(s.Debts, func(debt timeline.Debt) bool { return debt.Pod.Group == g })
	for _, debt := range waiting {
		causes = append(causes, debt.Causes...)
	}
	d := s.aboutGroup("restart", result.Stop, g)
	d.say("is stuck: %s", reasons[0])
	d.harm = fmt.Sprintf("leave %s stuck, because %s", possessive(g), reasons[0])
	d.Details, d.Changes, d.Events = reasons[1:], timeline.Describe(causes), events
	if waiting != nil {
		d.Details = append(d.Details, "the rollout has not reached "+count(len(waiting), "more pod"))
	}
	d.Next = "Supply what the pod waits for before the upgrade, or stay on the old release. Then rehearse again."
}

// wasStuck reports whether a pod ends waiting for what it was waiting for before the judged steps.
func wasStuck(s *survey, pod *timeline.Pod) bool {
	return pod.ExistsAt(s.t.Start) && !pod.Deleting && pod.Pod.Reason != "" && *pod.AsOf(s.t.Start).Pod == *pod.Pod
}

// whyNoPod returns, as the end of a sentence, why a pod's workload could not replace it, or "".
func whyNoPod(s *survey, pod *timeline.Pod) string {
	for _, r := range s.Refusals {
		if r.Resource == "pods" && r.UID == pod.Versions[0].Owner {
			return ": " + r.Message
		}
	}
	return ""
}
