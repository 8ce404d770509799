package finding

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// findLostData reports the claims that are deleted under members which stay. Such a member comes back empty.
func findLostData(s *survey) {
	left := func(pod *timeline.Pod) bool {
		return slices.ContainsFunc(pod.Member.Pods, func(p *timeline.Pod) bool { return p.ScaledIn && p.Deleted >= s.t.Start })
	}
	for _, g := range s.groups {
		// A member that is scaled in and out again may start afresh, unless its whole component was stopped.
		stays := slices.ContainsFunc(s.pods[g], func(pod *timeline.Pod) bool { return pod.ExistsAt(s.t.Start) && !left(pod) })
		for _, pod := range s.pods[g] {
			if (stays && left(pod)) || !pod.ExistsAt(s.t.Start) || !lastPodOf(pod, s.end).ExistsAt(s.end) {
				continue
			}
			for _, ref := range s.referencesOf(pod.Object, s.t.Start) {
				if ref.Kind == "PersistentVolumeClaim" {
					reportLostClaim(s, g, s.t.Objects.At(ref.Kind, pod.Namespace, ref.Name, s.t.Start))
				}
			}
		}
	}
}

// reportLostClaim does nothing for nil, or for a claim that is still there.
func reportLostClaim(s *survey, g timeline.Group, claim *timeline.Object) {
	if claim == nil || claim.Deleted > s.end || s.covered[claim.Ref()] || s.askedToGo(claim, g) {
		return
	}
	s.covered[claim.Ref()] = true
	d := s.about("data", result.Stop, claim.Ref(), g)
	d.say("is deleted, so its member loses the data on it")
	d.harm = "delete a volume of " + possessive(g) + ", with its data"
	d.Next = "Back it up, and check that the product can rebuild a member from nothing."
	s.blameDeletion(d, claim)
}
