package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// accessDenied is MySQL's code for a wrong password.
const accessDenied = 1045

// podMakers are the resources whose refused writes may have kept pods from restarting.
var podMakers = []string{"pods", "statefulsets", "deployments", "daemonsets", "replicasets", "clonesets"}

// missingEvidence returns the reasons for which no invariant can pass.
func missingEvidence(tr *trace.Trace, t *timeline.Timeline) []string {
	var f findings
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
		case e.Relisted != "" && tr.Ended() && unseenWrite(tr, e.Relisted):
			f.doubt(fmt.Sprintf("the watch on %s had to start over, and missed a change", e.Relisted))
		}
	}
	if !tr.Ended() {
		if f.doubts == nil {
			f.doubt("the trace stops before the end of the run")
		}
		return f.doubts
	}
	if t.Start == timeline.Never || len(tr.Invariants) == 0 {
		f.doubt("the trace has no judged step, or no invariant")
	}
	if !slices.ContainsFunc(t.Pods, func(p *timeline.Pod) bool { return p.Group.Component != "" }) {
		f.doubt("no pod matches a component of the profile")
	}
	if !slices.ContainsFunc(t.Objects.All, t.Objects.IsCluster) {
		f.doubt("there was no resource of kind " + strings.Join(t.Profile.Resources, " or "))
	}
	for _, cluster := range t.ClustersWithoutPods() {
		f.doubt(cluster.Ref() + " never had a pod (pods with no owner reference need the profile's clusterLabel)")
	}
	for _, r := range refusals(t) {
		if !r.overcome && slices.Contains(podMakers, r.Resource) {
			f.doubt(fmt.Sprintf("what would have followed is unknown, because %s", r))
		}
	}
	return f.doubts
}

// doubtKinds returns the kind of each doubt that was recorded with one, by its text.
func doubtKinds(tr *trace.Trace) map[string]trace.DoubtKind {
	kinds := map[string]trace.DoubtKind{}
	for _, e := range tr.Events {
		if e.DoubtKind != "" {
			kinds[e.Doubt] = e.DoubtKind
		}
	}
	return kinds
}

// unseenWrite reports whether a write to a resource, its status aside, made a revision that no event shows.
func unseenWrite(tr *trace.Trace, resource string) bool {
	seen := map[int64]bool{}
	for _, e := range tr.Events {
		seen[e.Rev] = seen[e.Rev] || e.Object != nil
	}
	return slices.ContainsFunc(tr.Events, func(e trace.Event) bool {
		w := e.Write
		return w != nil && w.Resource == resource && w.Subresource == "" && w.Verb != "delete" && w.Made != 0 && !seen[w.Made]
	})
}

// doubtStrays is for invariants that reason about components: a restart outside them goes unjudged.
func doubtStrays(t *timeline.Timeline, f *findings) {
	for _, r := range t.Restarts {
		if g := r.Pod.Group; !r.Injected && (g.Component == "" || g.Cluster == "") {
			f.doubt(fmt.Sprintf("%s/%s restarted, but the profile puts it in no component of a cluster", g.Namespace, r.Pod.Name))
		}
	}
}

func notes(t *timeline.Timeline) []string {
	var found []string
	for _, e := range t.Events {
		note := e.Note
		if w := e.Write; w != nil && w.Resource == "events" && w.Code == 403 {
			note = w.By + " may not write Events in namespace " + w.Namespace
		}
		if s := e.SQL; s != nil && s.Unsupported {
			note = fmt.Sprintf("%s sent a statement that the simulator does not know: %.200s", s.By, s.Text)
		} else if s != nil && s.Code == accessDenied {
			note = s.By + " was refused a login to " + s.Database
		}
		if note != "" && !slices.Contains(found, note) {
			found = append(found, note)
		}
	}
	if note := importNote(t); note != "" {
		found = append(found, note)
	}
	return found
}
