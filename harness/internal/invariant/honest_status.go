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

// honestStatus gives each cluster at most one violation. A stuck rollout goes before one that is only under way.
func honestStatus(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	healthy := t.Profile.Healthy
	rollouts := newRolloutWatch(t)
	var rests []restingState
	for _, moment := range t.SettledMoments() {
		rests = append(rests, restingState{moment, stuckClusters(t, moment)})
	}
	for _, cluster := range filter(t.Objects.All, t.Objects.IsCluster) {
		if !slices.ContainsFunc(cluster.Versions, func(v timeline.Version) bool { return reportsHealthy(t, v) }) {
			f.doubt(fmt.Sprintf("%s never had %s: %s, so that may not be how it reports health", cluster.Ref(), healthy.Field, healthy.Value))
		}
		violation, found := healthyWhileStuck(t, cluster, rests)
		if !found {
			violation, found = rollouts.firstViolation(cluster)
		}
		if found {
			f.violate(violation)
		}
	}
}

func reportsHealthy(t *timeline.Timeline, state timeline.Version) bool {
	healthy := t.Profile.Healthy
	return explain.Text(state.Status, strings.TrimPrefix(healthy.Field, "status.")) == healthy.Value
}

// A restingState is the moment at which a step came to rest, and the clusters that were stuck then.
type restingState struct {
	moment int
	stuck  map[timeline.Group]string
}

// healthyWhileStuck returns the first rest at which a stuck cluster says that it is healthy, or false if there is none.
func healthyWhileStuck(t *timeline.Timeline, cluster *timeline.Object, rests []restingState) (result.Violation, bool) {
	healthy := t.Profile.Healthy
	for _, rest := range rests {
		reason := rest.stuck[cluster.AsCluster()]
		if reason == "" || !cluster.ExistsAt(rest.moment) || t.Objects.Paused(cluster, rest.moment) {
			continue
		}
		state := cluster.AsOf(rest.moment)
		if reportsHealthy(t, state) {
			return result.Violation{
				Message: fmt.Sprintf("%s: %s is %s while its rollout is stuck", cluster.AsCluster(), healthy.Field, healthy.Value),
				Details: []string{fmt.Sprintf("%s when the step came to rest (event %d)", reason, t.Seq(rest.moment))},
				Events:  []int{t.Seq(state.At), t.Seq(rest.moment)},
			}, true
		}
	}
	return result.Violation{}, false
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
