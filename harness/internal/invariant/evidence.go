package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// podResources are the resources whose refused writes may have kept pods from restarting.
var podResources = []string{"pods", "statefulsets", "deployments", "daemonsets", "replicasets", "clonesets"}

// missingEvidence returns the reasons for which no invariant can pass. Attempts come first, as the likely cause of the others.
func missingEvidence(tr *trace.Trace, t *timeline.Timeline) []string {
	f := &findings{}
	doubtRecording(tr, f)
	if tr.Ended() {
		doubtCoverage(tr, t, f)
		doubtTwins(t, f)
		doubtAbsentClusters(partOf(tr), t, f)
	} else if f.doubts == nil {
		f.doubt("the trace stops before the end of the run")
	}
	doubtImports(t, f)
	return slices.Concat(attemptDoubts(tr), f.doubts)
}

// doubtRecording adds the doubts that the run itself recorded, and those about events that may be missing.
func doubtRecording(tr *trace.Trace, f *findings) {
	for i, e := range tr.Events {
		if e.Seq != i+1 {
			f.doubt(fmt.Sprintf("the trace has been altered: event %d stands where event %d belongs", e.Seq, i+1))
			break
		}
	}
	for _, e := range tr.Events {
		switch {
		case e.Doubt != "":
			f.doubt(e.Doubt)
		case e.Gap != "":
			f.doubt(fmt.Sprintf("the watch on %s had to start over, so changes may be missing", e.Gap))
		case e.Relisted != "" && tr.Ended() && hasUnseenWrite(tr, e.Relisted):
			f.doubt(fmt.Sprintf("the watch on %s had to start over, and missed a change", e.Relisted))
		}
	}
}

// doubtCoverage adds doubts if a finished run did not exercise what the invariants are about.
func doubtCoverage(tr *trace.Trace, t *timeline.Timeline, f *findings) {
	if t.Start == timeline.Never || len(tr.Invariants) == 0 {
		f.doubt("the trace has no judged step, or no invariant")
	}
	if !slices.ContainsFunc(t.Pods, hasComponent) {
		f.doubt("no pod matches a component of the profile")
	}
	if !slices.ContainsFunc(t.Objects.All, t.Objects.IsCluster) {
		f.doubt("there was no resource of kind " + strings.Join(t.Profile.Resources, " or "))
	}
	for _, cluster := range t.ClustersWithoutPods() {
		f.doubt(cluster.Ref() + " never had a pod (pods with no owner reference need the profile's clusterLabel)")
	}
	for _, loss := range t.UnclearLosses {
		f.doubt(fmt.Sprintf("%s lost pods, and it cannot be told whether the scenario's write to %s (event %d) asked for that; "+
			"if a field sets their number, name it as the component's replicas in the profile, and give it a value",
			loss.Pod.Group, loss.Written.Ref(), t.Seq(loss.At)))
	}
	for _, r := range refusals(t) {
		if !r.succeededLater && slices.Contains(podResources, r.Resource) {
			f.doubt(fmt.Sprintf("what would have followed is unknown, because %s", r))
		}
	}
}

func hasComponent(pod *timeline.Pod) bool { return pod.Group.Component != "" }

// doubtKinds returns the kind of each doubt that has one, by its text.
func doubtKinds(tr *trace.Trace) map[string]trace.DoubtKind {
	kinds := map[string]trace.DoubtKind{}
	for _, e := range tr.Events {
		if e.DoubtKind != "" {
			kinds[e.Doubt] = e.DoubtKind
		}
	}
	for _, doubt := range attemptDoubts(tr) {
		kinds[doubt] = trace.DoubtAttempt
	}
	return kinds
}

// hasUnseenWrite reports whether a write to a resource, its status aside, made a revision that no event shows.
func hasUnseenWrite(tr *trace.Trace, resource string) bool {
	seen := map[int64]bool{}
	for _, e := range tr.Events {
		if e.Object != nil {
			seen[e.Rev] = true
		}
	}
	for _, e := range tr.Events {
		w := e.Write
		if w == nil || w.Resource != resource || w.Subresource != "" || w.Verb == "delete" {
			continue
		}
		if w.Made != 0 && !seen[w.Made] {
			return true
		}
	}
	return false
}

// doubtUnassignedRestarts is for invariants that reason about components, and so cannot judge a restart outside them.
func doubtUnassignedRestarts(t *timeline.Timeline, f *findings) {
	for _, r := range rolloutRestarts(t) {
		g := r.Pod.Group
		if g.Component == "" || g.Cluster == "" {
			f.doubt(fmt.Sprintf("%s/%s restarted, but the profile puts it in no component of a cluster", r.Pod.Namespace, r.Pod.Name))
		}
	}
}
