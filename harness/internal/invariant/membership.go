package invariant

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func membership(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !membersWereRecorded(t, f) {
		return
	}
	clustersAtEnd := t.Objects.Clusters(t.Now())
	refounded := map[timeline.Group]bool{}
	for _, r := range refoundings(t) {
		f.violate(refoundingViolation(r))
		refounded[r.Group.Whole()] = true
	}
	for _, db := range t.Databases {
		for _, n := range db.Nodes {
			before := len(f.violations)
			judgeDrops(t, db, n, f)
			judgeScaleIns(t, db, n, f)
			// If a node left badly, or its cluster was replaced, its wrong state in the end would only repeat that.
			explained := len(f.violations) > before || refounded[db.Cluster]
			if t.Ended && !explained && clustersAtEnd[db.Cluster] != nil {
				judgeFinalRegistration(t, db, n, f)
			}
		}
	}
}

// judgeDrops covers the operator's statements that deregistered a node.
func judgeDrops(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, f *findings) {
	for _, s := range n.States {
		was := n.AsOf(s.At - 1)
		dropped := was.Registered && !s.Registered
		if !dropped || s.At < t.Start || !sentByRelease(s.By) {
			continue
		}
		if was.Replicas > 0 {
			f.violateAt(t, s.At, fmt.Sprintf("%s: %s dropped %s, which held %d replicas", db.Cluster, s.By, n.Name(), was.Replicas))
		} else if was.Alive && meantToStay(t, n.PodAt(s.At)) {
			f.violateAt(t, s.At, fmt.Sprintf("%s: %s dropped %s, which was live and meant to stay", db.Cluster, s.By, n.Name()))
		}
	}
}

// meantToStay reports whether a pod, which may be nil, is known not to have been scaled in. A member may be dropped
// before it is scaled in, so that is known only once the run, or the step that deleted the pod, is over.
func meantToStay(t *timeline.Timeline, pod *timeline.Pod) bool {
	return pod != nil && !pod.ScaledIn && t.StepFinished(pod.Deleted)
}

// judgeScaleIns covers the pods of a node that were scaled in while their cluster stayed.
func judgeScaleIns(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, f *findings) {
	for _, pod := range n.Pods {
		if !pod.ScaledIn || pod.Deleted < t.Start || t.Objects.Clusters(pod.Deleted)[db.Cluster] == nil {
			continue
		}
		was := n.AsOf(pod.Deleted - 1)
		if was.Registered && was.Replicas > 0 {
			f.violateAt(t, pod.Deleted, fmt.Sprintf("%s: %s was scaled in undrained, holding %d replicas", db.Cluster, pod.Name, was.Replicas))
		}
	}
}

func judgeFinalRegistration(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, f *findings) {
	end := n.AsOf(t.Now())
	pod := n.PodAt(t.Now())
	hasPod := pod != nil && pod.Deleted == timeline.Never
	switch {
	case end.Registered && !hasPod:
		f.violateAt(t, end.At, fmt.Sprintf("%s: %s is still registered, but has no pod", db.Cluster, n.Name()))
	case hasPod && !end.Registered:
		f.violateAt(t, end.At, fmt.Sprintf("%s: %s has a pod, but is not registered", db.Cluster, n.Name()))
	}
}
