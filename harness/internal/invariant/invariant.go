// Package invariant judges a trace. Each invariant is a pure function in a file of its own.
package invariant

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// findings are what one invariant makes of a timeline. It passes only if both are empty.
type findings struct {
	violations []result.Violation
	doubts     []string
}

func (f *findings) violate(v result.Violation) { f.violations = append(f.violations, v) }

func (f *findings) doubt(reason string) {
	if !slices.Contains(f.doubts, reason) {
		f.doubts = append(f.doubts, reason)
	}
}

type definition struct {
	judge   func(*timeline.Timeline, trace.Invariant, *findings)
	options []string
	summary string
}

var definitions = map[string]definition{
	"no-restart":         {noRestart, []string{"allow"}, "no pod is restarted, or left owing a restart"},
	"restart-once":       {restartOnce, nil, "no member restarts twice for one change"},
	"quorum":             {quorum, nil, "live voters stay a majority of registered voters"},
	"max-unavailable":    {maxUnavailable, []string{"component", "max"}, "a component stays within its budget"},
	"no-overlap":         {noOverlap, []string{"across", "max"}, "rollouts of components, or of clusters, do not overlap"},
	"order":              {order, nil, "each stage recovers before the next goes down"},
	"spec-untouched":     {specUntouched, nil, "the operator changes neither spec nor annotations of a user's resource"},
	"converges":          {converges, nil, "the desired state is reached once faults are lifted"},
	"no-rejected-writes": {noRejectedWrites, nil, "no write is refused again and again"},
	"objects-survive":    {objectsSurvive, []string{"objects"}, "workloads, claims and named objects keep their UIDs"},
}

// Names lists the built-in invariants.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// Summary says in a line when a built-in invariant holds.
func Summary(name string) string { return definitions[name].summary }

// Judge gives the verdicts that a trace supports.
func Judge(tr *trace.Trace) result.Run {
	t := timeline.Build(tr)
	run := result.Run{
		Scenario: tr.Scenario, Releases: tr.Releases, Seed: tr.Seed, Again: tr.Again,
		Verdict: result.Pass, Invariants: []result.Invariant{}, Restarts: []result.Restart{},
		Doubts: missingEvidence(tr, t), Notes: notes(t),
	}
	for _, r := range t.Restarts {
		run.Restarts = append(run.Restarts, describe(t, r))
	}
	for _, spec := range tr.Invariants {
		var f findings
		if def, known := definitions[spec.Name]; spec.Custom {
			recorded(t, spec, &f)
		} else if known {
			def.judge(t, spec, &f)
		} else {
			f.doubt(fmt.Sprintf("this rolldrill does not know the invariant %q", spec.Name))
		}
		verdict := result.Pass
		if len(f.violations) > 0 {
			verdict = result.Fail
		} else if len(f.doubts)+len(run.Doubts) > 0 {
			verdict = result.Inconclusive
		}
		run.Verdict = run.Verdict.And(verdict)
		run.Invariants = append(run.Invariants, result.Invariant{
			Name: spec.Name, Options: optionText(spec), Verdict: verdict,
			Violations: append([]result.Violation{}, f.violations...), Doubts: f.doubts,
		})
	}
	if len(run.Doubts) > 0 {
		run.Verdict = run.Verdict.And(result.Inconclusive)
	}
	return run
}

// recorded replays the outcome of a user's own invariant.
func recorded(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	i := slices.IndexFunc(t.Events, func(e trace.Event) bool { return e.Outcome != nil && e.Outcome.Invariant == spec.Name })
	if i < 0 {
		f.doubt("the run ended before this function was called")
		return
	}
	for _, message := range t.Events[i].Outcome.Violations {
		f.violate(result.Violation{Message: message})
	}
	if reason := t.Events[i].Outcome.Inconclusive; reason != "" {
		f.doubt(reason)
	}
}
