package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// startOrder is the part of order that judges clusters made in the judged steps.
func startOrder(t *timeline.Timeline, f *findings) {
	for _, members := range groupBy(t.Members, func(m *timeline.Member) timeline.Group { return m.Group.Whole() }) {
		if members[0].Pods[0].Created() < t.Start {
			continue
		}
		firstUp := map[string]int{}
		for _, m := range members {
			if at, seen := firstUp[m.Group.Component]; !seen || m.Joined < at {
				firstUp[m.Group.Component] = m.Joined
			}
		}
		for _, late := range members {
			pod := late.Pods[0]
			earlier := slices.Concat(t.Profile.StartOrder[:max(0, stageIn(t.Profile.StartOrder, late.Group)-1)]...)
			if i := slices.IndexFunc(earlier, func(c string) bool { return firstUp[c] > pod.Created() }); i >= 0 {
				f.violate(result.Violation{
					Message: fmt.Sprintf("%s: %s was started before %s was up", late.Group.Whole(), late.Group.Component, earlier[i]),
					Details: []string{fmt.Sprintf("%s was created (event %d) when no pod of %s was ready", pod.Name, t.Seq(pod.Created()), earlier[i])},
					Events:  []int{t.Seq(pod.Created())},
				})
				break
			}
		}
	}
}
