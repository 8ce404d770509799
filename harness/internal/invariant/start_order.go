package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// startOrder is the part of order that judges clusters made in the judged steps.
func startOrder(t *timeline.Timeline, f *findings) {
	for _, members := range groupBy(t.Members, memberCluster) {
		if members[0].Pods[0].Created() >= t.Start {
			judgeClusterStart(t, members, f)
		}
	}
}

// judgeClusterStart reports the first member that was created before a component of an earlier stage had a pod up.
func judgeClusterStart(t *timeline.Timeline, members []*timeline.Member, f *findings) {
	firstUp := map[string]int{}
	for _, m := range members {
		at, seen := firstUp[m.Group.Component]
		if !seen || m.Joined < at {
			firstUp[m.Group.Component] = m.Joined
		}
	}
	for _, m := range members {
		stage := stageOf(t.Profile.StartOrder, m.Group)
		if stage == noStage {
			continue
		}
		pod := m.Pods[0]
		for _, earlier := range slices.Concat(t.Profile.StartOrder[:stage]...) {
			at, hasPods := firstUp[earlier]
			if hasPods && at > pod.Created() {
				f.violate(result.Violation{
					Message: fmt.Sprintf("%s: %s was started before %s was up", m.Group.Whole(), m.Group.Component, earlier),
					Details: []string{fmt.Sprintf("%s was created (event %d) when no pod of %s was ready", pod.Name, t.Seq(pod.Created()), earlier)},
					Events:  []int{t.Seq(pod.Created())},
				})
				return
			}
		}
	}
}
