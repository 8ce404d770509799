package invariant

import (
	"fmt"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxListedWrites is how many writes a violation describes. Its events name all of them.
const maxListedWrites = 10

// readOnly counts every attempt to write. One that was refused here, or changed nothing, may take effect on another cluster.
func readOnly(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	for _, run := range coveredToolRuns(t, spec, f) {
		reportWrites(t, run.command+" wrote", run.writes, f)
	}
}

// idempotent counts only the writes that changed something, leases and Events aside.
func idempotent(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	changedState := func(at int) bool {
		w := t.Events[at].Write
		return w.Changed() && w.Resource != "leases" && w.Resource != "events"
	}
	for _, runs := range groupBy(coveredToolRuns(t, spec, f), func(run toolRun) string { return run.command }) {
		if len(runs) == 1 {
			f.doubt(runs[0].command + " ran only once")
		}
		for _, run := range runs[1:] {
			reportWrites(t, run.command+" wrote on its second run", filter(run.writes, changedState), f)
		}
	}
}

// toolRun is one judged exec step.
type toolRun struct {
	command string
	// writes holds the moments of the tool's writes.
	writes []int
	// exit is nil if the trace ends before the tool does.
	exit *trace.Exit
}

// coveredToolRuns returns the runs whose command contains the invariant's "of". It adds a doubt if they prove nothing.
func coveredToolRuns(t *timeline.Timeline, spec trace.Invariant, f *findings) []toolRun {
	var runs []toolRun
	for at, e := range t.Events {
		isJudgedExec := at >= t.Start && e.Step != nil && e.Step.Action == "exec"
		if isJudgedExec && matchedUnmasked(e.Step.Unmasked, spec.Of, strings.Contains(e.Step.Target, spec.Of)) {
			runs = append(runs, readToolRun(t, at))
		}
	}
	if runs == nil {
		f.doubt(fmt.Sprintf("no judged exec step has a command with %q in it", spec.Of))
	}
	for _, run := range runs {
		if run.exit != nil && !run.exit.SawCluster {
			f.doubt(run.command + " saw nothing of any cluster, so it had nothing to write to")
		}
	}
	return runs
}

// readToolRun reads the exec step that starts at a moment.
func readToolRun(t *timeline.Timeline, start int) toolRun {
	run := toolRun{command: t.Events[start].Step.Target}
	end := t.StepEnd(start)
	for at := start; at <= end; at++ {
		e := t.Events[at]
		if e.Write != nil && trace.RoleOf(e.Write.By) == trace.RoleTool {
			run.writes = append(run.writes, at)
		}
		if e.Exit != nil {
			run.exit = e.Exit
		}
	}
	return run
}

// reportWrites adds one violation for the writes at some moments, if there are any.
func reportWrites(t *timeline.Timeline, message string, writes []int, f *findings) {
	if len(writes) == 0 {
		return
	}
	v := result.Violation{Message: message}
	for _, at := range writes {
		v.Events = append(v.Events, t.Seq(at))
		if len(v.Details) < maxListedWrites {
			w := t.Events[at].Write
			v.Details = append(v.Details, fmt.Sprintf("%s %s (event %d)", w.Verb, writeTarget(w), t.Seq(at)))
		}
	}
	f.violate(v)
}
