package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// witnessed reports whether the operator's SQL could be seen, and doubts whatever was not.
// If members is set, the database must also have known the pods.
func witnessed(t *timeline.Timeline, members bool, f *findings) bool {
	if t.Database == "" {
		f.doubt("without the sandbox, the operator cannot reach the database")
		return false
	}
	if t.Database == trace.InPods {
		f.doubt("the state of FEs in pods is not recorded, so they cannot witness this")
		return false
	}
	if members && t.Database == trace.SingleFE {
		f.doubt("a single FE knows nothing of the pods, so it cannot witness this")
		return false
	}
	doubtStrays(t, f)
	for _, pods := range groupBy(t.Pods, func(p *timeline.Pod) timeline.Group { return p.Group.Whole() }) {
		known := slices.ContainsFunc(pods, func(p *timeline.Pod) bool { return p.Group.Component != "" })
		if cluster := pods[0].Group.Whole(); known && t.DatabaseOf(cluster) == nil {
			f.doubt(fmt.Sprintf("no pod of %s joined a database", cluster))
		}
	}
	for _, d := range t.Databases {
		if i := slices.IndexFunc(d.Statements, func(s timeline.Statement) bool { return s.Unsupported && s.At >= t.Start }); i >= 0 {
			f.doubt(fmt.Sprintf("a real FE might have acted on the statement of event %d, which the simulator does not know", t.Seq(d.Statements[i].At)))
		}
	}
	return true
}

// byOperator reports whether a sender is a release. Entrypoints and the database itself have no name.
func byOperator(sender string) bool { return sender != "" && sender != trace.ByScenario }

// votersRestarted reports whether a voter of a database's cluster was being restarted at some time between two moments.
func votersRestarted(t *timeline.Timeline, d *timeline.Database, from, to int) bool {
	return slices.ContainsFunc(t.Restarts, func(r *timeline.Restart) bool {
		return r.Pod.Group.Whole() == d.Cluster && t.Profile.Component(r.Pod.Group.Component).Quorum != "" && r.End > from && r.Down < to
	})
}

const neverRestarts = "%s: FE pods restarted after %s was last set, and a single FE that never restarts cannot witness what they kept"
