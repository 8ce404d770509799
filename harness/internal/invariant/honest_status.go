package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// honestStatus looks only at the moments at which a step has come to rest, because every status lags in between.
func honestStatus(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	healthy := t.Profile.Healthy
	reportsHealthy := func(v timeline.Version) bool {
		return explain.Text(v.Status, strings.TrimPrefix(healthy.Field, "status.")) == healthy.Value
	}
	moments := t.SettledMoments()
	stuck := map[int]map[timeline.Group]string{}
	for _, moment := range moments {
		stuck[moment] = stuckClusters(t, moment)
	}
	for _, cluster := range filter(t.Objects.All, t.Objects.IsCluster) {
		if !slices.ContainsFunc(cluster.Versions, reportsHealthy) {
			f.doubt(fmt.Sprintf("%s never had %s: %s, so that may not be how it reports health", cluster.Ref(), healthy.Field, healthy.Value))
		}
		for _, moment := range moments {
			reason := stuck[moment][cluster.AsCluster()]
			if reason == "" || !cluster.ExistsAt(moment) || t.Objects.Paused(cluster, moment) {
				continue
			}
			state := cluster.AsOf(moment)
			if reportsHealthy(state) {
				f.violate(result.Violation{
					Message: fmt.Sprintf("%s: %s is %s while its rollout is stuck", cluster.AsCluster(), healthy.Field, healthy.Value),
					Details: []string{fmt.Sprintf("%s when the step came to rest (event %d)", reason, t.Seq(moment))},
					Events:  []int{t.Seq(state.At), t.Seq(moment)},
				})
				break
			}
		}
	}
}

// stuckClusters says, by cluster, what keeps its rollout from being over at a moment.
func stuckClusters(t *timeline.Timeline, moment int) map[timeline.Group]string {
	stuck := map[timeline.Group]string{}
	for _, debt := range t.Owed(moment) {
		stuck[debt.Pod.Group.Whole()] = debt.Pod.Name + " was owing a restart"
	}
	for _, r := range t.Unrecovered(moment) {
		stuck[r.Pod.Group.Whole()] = r.Pod.Name + " had not recovered"
	}
	return stuck
}
