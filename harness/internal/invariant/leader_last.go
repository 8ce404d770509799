package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func leaderLast(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !witnessed(t, true, f) {
		return
	}
	type key struct {
		group  timeline.Group
		change int
	}
	voters := slices.DeleteFunc(rollouts(t), func(r *timeline.Restart) bool { return t.Profile.Component(r.Pod.Group.Component).Quorum == "" })
	for _, change := range groupBy(voters, func(r *timeline.Restart) key { return key{r.Pod.Group, t.ChangeStart(r.Down)} }) {
		group := change[0].Pod.Group
		db := t.DatabaseOf(group.Whole())
		if db == nil {
			continue
		}
		for _, r := range change {
			leader := db.Leader(r.Down - 1)
			if leader == nil && len(change) > 1 {
				f.doubt(fmt.Sprintf("%s had no leader when %s went down", group, r.Pod.Name))
			}
			if leader == nil || leader.Name() != r.Pod.Name {
				continue
			}
			if follower, state := unfinishedFollower(t, change, r); follower != nil {
				detail := fmt.Sprintf("%s %s when %s went down (event %d)", follower.Name, state, r.Pod.Name, t.Seq(r.Down))
				f.violate(witness(t, fmt.Sprintf("%s: the leader %s restarted before its followers", group, r.Pod.Name), []string{detail}, r))
				break
			}
		}
	}
}

func unfinishedFollower(t *timeline.Timeline, change []*timeline.Restart, leader *timeline.Restart) (pod *timeline.Pod, state string) {
	for _, r := range change {
		if r.Pod.Member == leader.Pod.Member || r.End < leader.Down {
			continue
		}
		if r.Down > leader.Down {
			return r.Pod, "had yet to restart"
		}
		return r.Pod, "was still down"
	}
	for _, debt := range t.Owed(leader.Down) {
		if debt.Pod.Group == leader.Pod.Group && debt.Pod.Member != leader.Pod.Member {
			return debt.Pod, "was owing a restart"
		}
	}
	return nil, ""
}
