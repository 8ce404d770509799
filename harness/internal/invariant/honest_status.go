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

// honestStatus looks only where a step has come to rest: in between, every status lags.
func honestStatus(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtStrays(t, f)
	healthy := t.Profile.Healthy
	says := func(v timeline.Version) bool {
		return explain.Text(v.Status, strings.TrimPrefix(healthy.Field, "status.")) == healthy.Value
	}
	rests := t.SettledMoments()
	stuck := make([]map[timeline.Group]string, len(rests))
	for i, moment := range rests {
		stuck[i] = stuckAt(t, moment)
	}
	for _, o := range t.Objects.All {
		if !t.Objects.IsCluster(o) {
			continue
		}
		if !slices.ContainsFunc(o.Versions, says) {
			f.doubt(fmt.Sprintf("%s never had %s: %s, so that may not be how it reports health", o.Ref(), healthy.Field, healthy.Value))
		}
		cluster := timeline.Group{Namespace: o.Namespace, Cluster: o.Name}
		for i, moment := range rests {
			if v := o.AsOf(moment); o.Created() <= moment && moment < o.Deleted && stuck[i][cluster] != "" && says(v) && !t.Objects.Paused(o, moment) {
				f.violate(result.Violation{
					Message: fmt.Sprintf("%s: %s is %s while its rollout is stuck", cluster, healthy.Field, healthy.Value),
					Details: []string{fmt.Sprintf("%s when the step came to rest (event %d)", stuck[i][cluster], t.Seq(moment))},
					Events:  []int{t.Seq(v.At), t.Seq(moment)},
				})
				break
			}
		}
	}
}

// stuckAt says, by cluster, what keeps its rollout from being over.
func stuckAt(t *timeline.Timeline, moment int) map[timeline.Group]string {
	stuck := map[timeline.Group]string{}
	for _, debt := range t.Owed(moment) {
		stuck[debt.Pod.Group.Whole()] = debt.Pod.Name + " was owing a restart"
	}
	for _, r := range t.Unrecovered(moment) {
		stuck[r.Pod.Group.Whole()] = r.Pod.Name + " had not recovered"
	}
	return stuck
}
