package invariant

import (
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// rehearsalOf says what stood in for production in a run. It returns nil if no step began.
func rehearsalOf(tr *trace.Trace, t *timeline.Timeline) *result.Rehearsal {
	if !slices.ContainsFunc(tr.Events, func(e trace.Event) bool { return e.Step != nil }) {
		return nil
	}
	r := &result.Rehearsal{Nodes: nodesOf(tr.Header), Database: tr.Database, Answers: tr.Calls, Rollback: rollbackOf(tr)}
	for at, e := range t.Events {
		if e.Rest != nil && at >= t.Start && (r.LookAheadSeconds == 0 || e.Rest.Seconds < r.LookAheadSeconds) {
			r.LookAheadSeconds = e.Rest.Seconds
		}
		if startsRelease(e.Step) && strings.HasPrefix(tr.Releases[e.Step.Target], "builtin:") {
			r.StandIns = append(r.StandIns, tr.Releases[e.Step.Target])
		}
	}
	for _, o := range t.Objects.All {
		if o.Kind == "Job" && !o.Custom && r.Nodes == result.NodesSimulated {
			r.JobsNotRun = append(r.JobsNotRun, o.Ref())
		}
	}
	slices.Sort(r.StandIns)
	slices.Sort(r.JobsNotRun)
	r.StandIns, r.JobsNotRun = slices.Compact(r.StandIns), slices.Compact(r.JobsNotRun)
	return r
}

func startsRelease(step *trace.Step) bool {
	return step != nil && (step.Action == "operator" || step.Action == "helm")
}

// nodesOf takes AllKinds for the sign of a header that would have said so if the nodes were real.
func nodesOf(header trace.Header) result.Nodes {
	switch {
	case header.RealNodes, header.Database == trace.InPods:
		return result.NodesReal
	case header.AllKinds:
		return result.NodesSimulated
	}
	return ""
}

// rollbackOf counts a rollback only in a run that reached its end.
func rollbackOf(tr *trace.Trace) result.Rollback {
	var old string
	var upgraded bool
	var found result.Rollback
	for _, e := range tr.Events {
		switch {
		case !startsRelease(e.Step):
		case e.Step.For == trace.ForRollback:
			found = result.RollbackAfterwards
		case e.Step.Setup:
			old = e.Step.Target
		case e.Step.Target != old:
			upgraded = true
		case upgraded:
			found = result.RollbackInSteps
		}
	}
	if !tr.Ended() {
		return ""
	}
	return found
}
