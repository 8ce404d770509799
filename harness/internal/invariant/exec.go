package invariant

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A toolRun is one judged exec step.
type toolRun struct {
	command string
	// writes are moments.
	writes []int
	exit   *trace.Exit
}

// toolRuns returns those whose command contains the invariant's "of".
func toolRuns(t *timeline.Timeline, spec trace.Invariant, f *findings) (runs []*toolRun) {
	var current *toolRun
	for at, e := range t.Events {
		switch {
		case e.Step != nil:
			if current = nil; e.Step.Action == "exec" && at >= t.Start && strings.Contains(e.Step.Target, spec.Of) {
				current = &toolRun{command: e.Step.Target}
				runs = append(runs, current)
			}
		case current == nil:
		case e.Write != nil && strings.HasPrefix(e.Write.By, "tool "):
			current.writes = append(current.writes, at)
		case e.Exit != nil:
			current.exit = e.Exit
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

func reportWrites(t *timeline.Timeline, message string, writes []int, f *findings) {
	if len(writes) == 0 {
		return
	}
	v := result.Violation{Message: message}
	for _, at := range writes {
		w := t.Events[at].Write
		if v.Events = append(v.Events, t.Seq(at)); len(v.Details) < 10 {
			v.Details = append(v.Details, fmt.Sprintf("%s %s (event %d)", w.Verb, path.Join(w.Resource, w.Namespace, w.Name, w.Subresource), t.Seq(at)))
		}
	}
	f.violate(v)
}

// readOnly counts every attempt: one that was refused, or changed nothing, need not be so elsewhere.
func readOnly(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	for _, run := range toolRuns(t, spec, f) {
		reportWrites(t, run.command+" wrote", run.writes, f)
	}
}

func idempotent(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	runs := toolRuns(t, spec, f)
	for _, same := range groupBy(runs, func(run *toolRun) string { return run.command }) {
		if len(same) == 1 {
			f.doubt(same[0].command + " ran only once")
		}
		for _, run := range same[1:] {
			reportWrites(t, run.command+" wrote on its second run", slices.DeleteFunc(run.writes, func(at int) bool {
				w := t.Events[at].Write
				return w.Code >= http.StatusMultipleChoices || w.Resource == "leases" || w.Resource == "events" || !w.Changed()
			}), f)
		}
	}
}
