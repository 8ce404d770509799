package invariant

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A rolloutWatch judges what resources say of their health while their pods restart.
//
// Every status lags, so it looks only at the moments at which all was idle and the kubelet held the pods as they were.
// By then the operator has had its chance, however slow the machine is.
type rolloutWatch struct {
	t *timeline.Timeline
	// idle and settled are the moments at which the system was idle with pods held back, and at which a step came to rest.
	idle, settled []int
	restarts      map[timeline.Group][]*timeline.Restart
	// writes has the moments at which an operator wrote to a cluster or to something that it owns, also to no effect.
	writes map[timeline.Group][]int
}

func newRolloutWatch(t *timeline.Timeline) rolloutWatch {
	w := rolloutWatch{t: t, settled: t.SettledMoments(), restarts: map[timeline.Group][]*timeline.Restart{}, writes: map[timeline.Group][]int{}}
	for at, e := range t.Events {
		if e.Idle {
			w.idle = append(w.idle, at)
		}
		if e.Write != nil && at >= t.Start && trace.RoleOf(e.Write.By) == trace.RoleOperator {
			cluster := t.Objects.ClusterOf(e.Write)
			w.writes[cluster] = append(w.writes[cluster], at)
		}
	}
	for _, r := range t.Restarts {
		if !r.Injected && r.Next != nil {
			cluster := r.Pod.Group.Whole()
			w.restarts[cluster] = append(w.restarts[cluster], r)
		}
	}
	return w
}

// firstViolation returns the first restart during which a cluster says that it is healthy, or false if there is none.
func (w rolloutWatch) firstViolation(cluster *timeline.Object) (result.Violation, bool) {
	t, healthy := w.t, w.t.Profile.Healthy
	for _, r := range w.restarts[cluster.AsCluster()] {
		for _, moment := range momentsBetween(w.idle, r.Down, r.End) {
			if !w.claimsHealth(cluster, r, moment) {
				continue
			}
			return result.Violation{
				Message: fmt.Sprintf("%s: %s is %s in the middle of its rollout", cluster.AsCluster(), healthy.Field, healthy.Value),
				Details: []string{fmt.Sprintf("%s was restarting, and the operator had seen the change and was idle (event %d)", r.Pod.Name, t.Seq(moment))},
				Events:  []int{t.Seq(cluster.AsOf(moment).At), t.Seq(r.Down), t.Seq(moment)},
			}, true
		}
	}
	return result.Violation{}, false
}

// momentsBetween returns those of some ordered moments that lie after from and before to.
func momentsBetween(moments []int, from, to int) []int {
	first, _ := slices.BinarySearch(moments, from+1)
	end, _ := slices.BinarySearch(moments, to)
	return moments[first:max(first, end)]
}

// claimsHealth reports whether a cluster's status is healthy at an idle moment of a restart, and is the operator's word on that change.
func (w rolloutWatch) claimsHealth(cluster *timeline.Object, r *timeline.Restart, moment int) bool {
	t, state := w.t, cluster.AsOf(moment)
	if !cluster.ExistsAt(moment) || !reportsHealthy(t, state) || t.Objects.Paused(cluster, moment) || isOfOlderGeneration(t, state) {
		return false
	}
	writes := momentsBetween(w.writes[cluster.AsCluster()], t.ChangeStart(r.Down), moment)
	// An operator that has written nothing may not have seen the change.
	if len(writes) == 0 {
		return false
	}
	// The operator's own writes are in order among themselves, whereas the pod's deletion races with them.
	lineage := t.Objects.Lineage(r.Pod.UID, r.Pod.Owner)
	var beganRestart, wroteSince, wasRefused bool
	for _, at := range writes {
		write := t.Events[at].Write
		switch {
		case write.UID == cluster.UID:
			wroteSince, wasRefused = beganRestart, isRefusal(write)
		case write.Changed() && slices.ContainsFunc(lineage, func(o *timeline.Object) bool { return o.UID == write.UID }):
			beganRestart = true
		}
	}
	return !wasRefused && (wroteSince || !w.mayOnlyLag(cluster, r, moment))
}

// isOfOlderGeneration reports whether a status says that it describes an earlier spec, at its top or beside the field of its health.
func isOfOlderGeneration(t *timeline.Timeline, state timeline.Version) bool {
	field := strings.TrimPrefix(t.Profile.Healthy.Field, "status.")
	beside := field[:strings.LastIndex(field, ".")+1] + "observedGeneration"
	return slices.ContainsFunc([]string{beside, "observedGeneration"}, func(path string) bool {
		var observed int64
		return json.Unmarshal(explain.Field(state.Status, path), &observed) == nil && observed > 0 && observed < state.Generation
	})
}

// mayOnlyLag reports whether a healthy status is left from before the change, and is taken back before the step
// comes to rest. That is how an operator looks which polls. A trace that ends earlier cannot rule it out.
func (w rolloutWatch) mayOnlyLag(cluster *timeline.Object, r *timeline.Restart, moment int) bool {
	unhealthyBetween := func(from, to int) bool {
		return slices.ContainsFunc(cluster.Versions, func(v timeline.Version) bool {
			return from < v.At && v.At <= to && !reportsHealthy(w.t, v)
		})
	}
	if unhealthyBetween(w.t.ChangeStart(r.Down), moment) {
		return false
	}
	next, _ := slices.BinarySearch(w.settled, moment)
	return next == len(w.settled) || unhealthyBetween(moment, w.settled[next])
}
