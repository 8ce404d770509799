package invariant

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func noOverlap(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	budget := 1
	if spec.Max != nil {
		budget = *spec.Max
	}
	restarts := rolloutRestarts(t)
	slices.SortFunc(restarts, byBegin)
	if spec.Across == "clusters" {
		judgeClusterOverlap(t, restarts, budget, f)
		return
	}
	for _, inCluster := range groupBy(restarts, restartCluster) {
		judgeComponentOverlap(t, inCluster, budget, f)
	}
}

func byBegin(a, b *timeline.Restart) int { return cmp.Compare(a.Begin, b.Begin) }

func judgeClusterOverlap(t *timeline.Timeline, restarts []*timeline.Restart, budget int, f *findings) {
	rolling := peakOverlap(restarts, restartCluster)
	if len(rolling) <= budget {
		return
	}
	names := joinNames(rolling, func(r *timeline.Restart) string { return restartCluster(r).String() })
	reportOverlap(t, fmt.Sprintf("%d clusters roll at once, the budget is %d: %s", len(rolling), budget, names), rolling, f)
}

// judgeComponentOverlap takes the restarts of one cluster.
func judgeComponentOverlap(t *timeline.Timeline, restarts []*timeline.Restart, budget int, f *findings) {
	rolling := peakOverlap(restarts, restartGroup)
	if len(rolling) <= budget {
		return
	}
	names := joinNames(rolling, func(r *timeline.Restart) string { return r.Pod.Group.Component })
	message := fmt.Sprintf("%s: %d components roll at once, the budget is %d: %s", restartCluster(restarts[0]), len(rolling), budget, names)
	reportOverlap(t, message, rolling, f)
}

// peakOverlap returns one restart of each unit, at the first moment at which the most units are rolling.
// The restarts must be in order of Begin.
func peakOverlap(restarts []*timeline.Restart, unit func(*timeline.Restart) timeline.Group) []*timeline.Restart {
	var underWay, peak []*timeline.Restart
	for _, r := range restarts {
		underWay = filter(underWay, func(earlier *timeline.Restart) bool { return earlier.End >= r.Begin })
		underWay = append(underWay, r)
		units := groupBy(underWay, unit)
		if len(units) <= len(peak) {
			continue
		}
		peak = nil
		for _, rolling := range units {
			peak = append(peak, rolling[0])
		}
	}
	return peak
}

func reportOverlap(t *timeline.Timeline, message string, rolling []*timeline.Restart, f *findings) {
	last := slices.MaxFunc(rolling, byBegin)
	others := filter(rolling, func(r *timeline.Restart) bool { return r != last })
	names := joinNames(others, func(r *timeline.Restart) string { return r.Pod.Name })
	detail := fmt.Sprintf("%s began to restart (event %d) before the recovery of %s", last.Pod.Name, t.Seq(last.Begin), names)
	f.violate(restartViolation(t, message, []string{detail}, rolling...))
}
