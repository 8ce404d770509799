package finding

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func findLostMetadata(s *survey) {
	for _, r := range s.Refoundings {
		d := s.aboutGroup("metadata", result.Stop, r.Group)
		d.say("loses its metadata: %s", r.How)
		d.harm = "cost " + possessive(r.Group.Whole()) + " its metadata, and with it every table"
		d.Events = []int{r.Event}
		d.Next = "Keep the metadata on a claim that stays, and back it up. Until then, never let a majority of these pods go down together."
	}
}

// findEphemeralMetadata reports the components that roll, or are left to, with metadata that goes with each pod.
func findEphemeralMetadata(s *survey) {
	var rolling []*timeline.Pod
	for _, r := range s.Restarts {
		rolling = append(rolling, r.Pod)
	}
	for _, debt := range s.Debts {
		rolling = append(rolling, debt.Pod)
	}
	order, _ := byGroup(rolling, func(pod *timeline.Pod) *timeline.Pod { return pod })
	for _, g := range order {
		lost := slices.ContainsFunc(s.Refoundings, func(r Refounding) bool { return r.Group == g })
		if lost || !hasEphemeralMetadata(s, g) {
			continue
		}
		d := s.aboutGroup("metadata", result.Caution, g)
		d.say("keeps its metadata on emptyDir, or elsewhere off a claim, so each pod that restarts must copy it from a leader")
		d.harm = "put the metadata of " + possessive(g.Whole()) + " at risk"
		d.Next = "Back the metadata up, and have every voter up before the roll. If a majority goes down, the cluster may stay down or start again empty."
	}
}

// hasEphemeralMetadata reports whether a member of a component has such metadata at the start or in the end.
func hasEphemeralMetadata(s *survey, g timeline.Group) bool {
	db := s.t.DatabaseOf(g.Whole())
	return db != nil && slices.ContainsFunc(db.Nodes, func(n *timeline.Node) bool {
		return len(n.Pods) > 0 && n.Pods[0].Group == g && (n.AsOf(s.t.Start).Ephemeral || n.AsOf(s.end).Ephemeral)
	})
}
