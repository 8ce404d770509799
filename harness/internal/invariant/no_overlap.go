package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func noOverlap(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	doubtStrays(t, f)
	budget := 1
	if spec.Max != nil {
		budget = *spec.Max
	}
	restarts := rollouts(t)
	slices.SortFunc(restarts, func(a, b *timeline.Restart) int { return a.Begin - b.Begin })
	cluster := func(r *timeline.Restart) timeline.Group { return r.Pod.Group.Whole() }

	if spec.Across == "clusters" {
		if rolling := peak(restarts, cluster); len(rolling) > budget {
			names := list(rolling, func(r *timeline.Restart) string { return cluster(r).String() })
			reportOverlap(t, fmt.Sprintf("%d clusters roll at once, the budget is %d: %s", len(rolling), budget, names), rolling, f)
		}
		return
	}
	for _, within := range groupBy(restarts, cluster) {
		if rolling := peak(within, func(r *timeline.Restart) timeline.Group { return r.Pod.Group }); len(rolling) > budget {
			names := list(rolling, func(r *timeline.Restart) string { return r.Pod.Group.Component })
			reportOverlap(t, fmt.Sprintf("%s: %d components roll at once, the budget is %d: %s", cluster(within[0]), len(rolling), budget, names), rolling, f)
		}
	}
}

// peak returns one restart of each unit, at the first moment at which the most units are rolling.
// The restarts are in order of Begin.
func peak(restarts []*timeline.Restart, unit func(*timeline.Restart) timeline.Group) []*timeline.Restart {
	var open, most []*timeline.Restart
	for _, r := range restarts {
		open = append(slices.DeleteFunc(open, func(o *timeline.Restart) bool { return o.End < r.Begin }), r)
		if units := groupBy(open, unit); len(units) > len(most) {
			most = nil
			for _, rolling := range units {
				most = append(most, rolling[0])
			}
		}
	}
	return most
}

func reportOverlap(t *timeline.Timeline, message string, rolling []*timeline.Restart, f *findings) {
	last := slices.MaxFunc(rolling, func(a, b *timeline.Restart) int { return a.Begin - b.Begin })
	others := slices.DeleteFunc(slices.Clone(rolling), func(r *timeline.Restart) bool { return r == last })
	detail := fmt.Sprintf("%s began to restart (event %d) before the recovery of %s",
		last.Pod.Name, t.Seq(last.Begin), list(others, func(r *timeline.Restart) string { return r.Pod.Name }))
	f.violate(witness(t, message, []string{detail}, rolling...))
}
