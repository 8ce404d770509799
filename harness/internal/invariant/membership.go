package invariant

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func membership(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !witnessed(t, true, f) {
		return
	}
	for _, db := range t.Databases {
		for _, n := range db.Nodes {
			violate := func(moment int, format string, args ...any) {
				message := fmt.Sprintf("%s: %s (event %d)", db.Cluster, fmt.Sprintf(format, args...), t.Seq(moment))
				f.violate(result.Violation{Message: message, Events: []int{t.Seq(moment)}})
			}
			before := len(f.violations)
			judgeDepartures(t, db, n, violate)
			if !t.Ended || len(f.violations) > before || t.Objects.Clusters(t.Now())[db.Cluster] == nil {
				continue
			}
			end, pod := n.AsOf(t.Now()), n.PodAt(t.Now())
			if exists := pod != nil && pod.Deleted == timeline.Never; end.Registered && !exists {
				violate(end.At, "%s is still registered, but has no pod", n.Name())
			} else if exists && !end.Registered {
				violate(end.At, "%s has a pod, but is not registered", n.Name())
			}
		}
	}
}

func judgeDepartures(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, violate func(int, string, ...any)) {
	for _, s := range n.States {
		was := n.AsOf(s.At - 1)
		if s.At < t.Start || s.Registered || !was.Registered || !byOperator(s.By) {
			continue
		}
		// A member that is to be scaled in may be dropped first. Whether it is shows only later.
		pod := n.PodAt(s.At)
		if was.Replicas > 0 {
			violate(s.At, "%s dropped %s, which held %d replicas", s.By, n.Name(), was.Replicas)
		} else if was.Alive && pod != nil && !pod.ScaledIn && (t.Ended || t.StepEnd(pod.Deleted) < t.Now()) {
			violate(s.At, "%s dropped %s, which was live and meant to stay", s.By, n.Name())
		}
	}
	for _, pod := range n.Pods {
		if !pod.ScaledIn || pod.Deleted < t.Start || t.Objects.Clusters(pod.Deleted)[db.Cluster] == nil {
			continue
		}
		if was := n.AsOf(pod.Deleted - 1); was.Registered && was.Replicas > 0 {
			violate(pod.Deleted, "%s was scaled in undrained, holding %d replicas", pod.Name, was.Replicas)
		}
	}
}
