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

// findings are what one invariant makes of a timeline. It passes only with no violation and no doubt.
type findings struct {
	violations    []result.Violation
	doubts, notes []string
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
	// needs is the field of a profile without which it cannot be judged.
	needs   string
	summary string
}

var definitions = map[string]definition{
	"no-restart":         {noRestart, []string{"allow"}, "", "no pod is restarted, or left owing a restart"},
	"restart-once":       {restartOnce, nil, "", "no member restarts twice for one change"},
	"quorum":             {quorum, nil, "quorum", "live voters stay a majority of registered voters"},
	"max-unavailable":    {maxUnavailable, []string{"component", "max"}, "", "a component stays within its budget"},
	"no-overlap":         {noOverlap, []string{"across", "max"}, "", "rollouts of components, or of clusters, do not overlap"},
	"order":              {order, nil, "order", "each stage recovers before the next goes down"},
	"leader-last":        {leaderLast, nil, "database", "the leader restarts after its followers"},
	"version-path":       {versionPath, nil, "versions", "the product's version hop is a permitted one"},
	"hooks":              {hooks, nil, "hooks", "pre-hooks precede the first restart and stay in force, and post-hooks follow the last"},
	"settings-restored":  {settingsRestored, nil, "database", "the product's settings end at their earlier values"},
	"membership":         {membership, nil, "database", "registered members end equal to pods, and none leaves live or undrained"},
	"spec-untouched":     {specUntouched, nil, "", "the operator changes neither spec nor annotations of a user's resource"},
	"paused-untouched":   {pausedUntouched, nil, "pause", "nothing of a paused cluster is written, status aside"},
	"config-valid":       {configValid, nil, "config", "the rendered config meets the profile's rules"},
	"crd-safe":           {crdSafe, nil, "", "no stored version is dropped, no stored field lost, no CRD set left half applied"},
	"read-only":          {readOnly, []string{"of"}, "", "an exec step writes nothing"},
	"idempotent":         {idempotent, []string{"of"}, "", "an exec step's second run writes nothing"},
	"values-survive":     {valuesSurvive, []string{"values"}, "", "named fields end with the values that they had"},
	"converges":          {converges, nil, "", "the desired state is reached once faults are lifted"},
	"honest-status":      {honestStatus, nil, "healthy", "no resource reports healthy while its rollout is stuck"},
	"no-rejected-writes": {noRejectedWrites, nil, "", "no write is refused again and again"},
	"objects-survive":    {objectsSurvive, []string{"objects"}, "", "workloads, claims and named objects keep their UIDs"},
}

// Names lists the built-in invariants.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// Summary says in a line when a built-in invariant holds.
func Summary(name string) string { return definitions[name].summary }

// Judge gives the verdicts that a trace supports.
func Judge(tr *trace.Trace) result.Run {
	t := timeline.Judged(tr)
	run := result.Run{
		Scenario: tr.Scenario, Releases: tr.Releases, Seed: tr.Seed, Again: tr.Again,
		Verdict: result.Pass, Invariants: []result.Invariant{}, Restarts: []result.Restart{},
		Doubts: missingEvidence(tr, t), DoubtKinds: doubtKinds(tr), Notes: notes(t),
	}
	for _, r := range t.Restarts {
		run.Restarts = append(run.Restarts, describe(t, r))
	}
	if tr.Preflight != nil && tr.Ended() {
		run.Tenants = tenants(tr, t)
	}
	for _, spec := range tr.Invariants {
		var f findings
		if def, known := definitions[spec.Name]; spec.Custom {
			recorded(tr, spec, &f)
		} else if !known {
			f.doubt(fmt.Sprintf("this rolldrill does not know the invariant %q", spec.Name))
		} else if lack := lacks(t.Profile, def.needs); lack != "" {
			f.doubt(spec.Name + lack)
		} else {
			def.judge(t, spec, &f)
		}
		run.Notes = append(run.Notes, f.notes...)
		verdict := result.Pass
		if len(f.violations) > 0 {
			verdict = result.Fail
		} else if len(f.doubts)+len(run.Doubts) > 0 {
			verdict = result.Inconclusive
		}
		run.Verdict = run.Verdict.And(verdict)
		run.Invariants = append(run.Invariants, result.Invariant{
			Name: spec.Name, Options: optionText(spec), Verdict: verdict,
			Violations: append([]result.Violation{}, f.violations...), Doubts: f.doubts, Meaning: Summary(spec.Name),
		})
	}
	if len(run.Doubts) > 0 {
		run.Verdict = run.Verdict.And(result.Inconclusive)
	}
	run.Timeline = layOut(t, run)
	return run
}

// recorded replays the outcome of a user's own invariant.
func recorded(t *trace.Trace, spec trace.Invariant, f *findings) {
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
