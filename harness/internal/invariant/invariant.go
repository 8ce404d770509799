// Package invariant judges a trace. Each invariant is a pure function in a file of its own.
package invariant

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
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

// violateAt adds a violation that one event shows, and names that event at the end of the message.
func (f *findings) violateAt(t *timeline.Timeline, moment int, message string) {
	seq := t.Seq(moment)
	f.violate(result.Violation{Message: fmt.Sprintf("%s (event %d)", message, seq), Events: []int{seq}})
}

func (f *findings) doubt(reason string) {
	if !slices.Contains(f.doubts, reason) {
		f.doubts = append(f.doubts, reason)
	}
}

// definition is a built-in invariant.
type definition struct {
	// judge is nil for no-harm, which reads the run's findings and not its timeline.
	judge func(*timeline.Timeline, trace.Invariant, *findings)
	// options are those that a scenario may set.
	options []string
	// needs is what a profile must have for the invariant to be judged, or nil.
	needs   *requirement
	summary string
}

var definitions = map[string]definition{
	"no-restart":         {noRestart, []string{"allow"}, nil, "no pod is restarted, or left owing a restart"},
	"no-harm":            {nil, nil, nil, "no finding says stop"},
	"restart-once":       {restartOnce, nil, nil, "no member restarts twice for one change"},
	"quorum":             {quorum, nil, needsQuorum, "live voters stay a majority of registered voters"},
	"max-unavailable":    {maxUnavailable, []string{"component", "max"}, nil, "a component stays within its budget"},
	"no-overlap":         {noOverlap, []string{"across", "max"}, nil, "rollouts of components, or of clusters, do not overlap"},
	"order":              {order, nil, needsOrder, "each stage recovers before the next goes down"},
	"leader-last":        {leaderLast, nil, needsLeader, "the leader restarts after its followers"},
	"version-path":       {versionPath, nil, needsVersions, "the product's version hop is a permitted one"},
	"version-skew":       {versionSkew, nil, needsOrder, "no later stage ever runs a newer version than an earlier one"},
	"hooks":              {hooks, nil, needsHooks, "pre-hooks precede the first restart and stay in force, and post-hooks follow the last"},
	"settings-restored":  {settingsRestored, nil, needsDatabase, "the product's settings end at their earlier values"},
	"membership":         {membership, nil, needsDatabase, "the cluster stays the same one, its members end equal to its pods, and none leaves live or undrained"},
	"spec-untouched":     {specUntouched, nil, nil, "the operator changes neither spec nor annotations of a user's resource"},
	"paused-untouched":   {pausedUntouched, nil, needsPause, "nothing of a paused cluster is written, status aside"},
	"config-valid":       {configValid, nil, needsConfig, "the rendered config meets the profile's rules"},
	"crd-safe":           {crdSafe, nil, nil, "no stored version is dropped, no stored field lost, no CRD set left half applied"},
	"read-only":          {readOnly, []string{"of"}, nil, "an exec step writes nothing"},
	"idempotent":         {idempotent, []string{"of"}, nil, "an exec step's second run writes nothing"},
	"values-survive":     {valuesSurvive, []string{"values"}, nil, "named fields end with the values that they had"},
	"converges":          {converges, nil, nil, "the desired state is reached once faults are lifted"},
	"matches-fresh":      {matchesFresh, nil, nil, "pods and workloads end equal to what the operator makes from nothing"},
	"expect":             {expectations, nil, nil, "each expect step finds what it expects"},
	"honest-status":      {honestStatus, nil, needsHealthy, "no resource reports healthy while its rollout is under way or stuck"},
	"no-rejected-writes": {noRejectedWrites, nil, nil, "no write is refused again and again"},
	"objects-survive":    {objectsSurvive, []string{"objects"}, nil, "workloads, claims and named objects keep their UIDs"},
}

// Names lists the built-in invariants.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// Summary says in a line when a built-in invariant holds.
func Summary(name string) string { return definitions[name].summary }

// Judge gives the verdicts that a trace supports.
func Judge(tr *trace.Trace) result.Run {
	t := timeline.Judged(tr)
	run, report := judgeInvariants(tr, t)
	report.Advise(&run)
	qualify(&run)
	run.Timeline = layOut(t, run)
	return run
}

// judgeInvariants returns a run that has no advice yet, and the findings from which to give it.
func judgeInvariants(tr *trace.Trace, t *timeline.Timeline) (result.Run, finding.Report) {
	run := result.Run{
		Scenario:   tr.Scenario,
		Releases:   tr.Releases,
		Seed:       tr.Seed,
		Again:      tr.Again,
		Verdict:    result.Pass,
		Upgrade:    upgradeOf(tr, t),
		Rehearsal:  rehearsalOf(tr, t),
		Invariants: []result.Invariant{},
		Restarts:   []result.Restart{},
		Doubts:     missingEvidence(tr, t),
		DoubtKinds: doubtKinds(tr),
		Notes:      notes(t),
	}
	if len(run.Doubts) > 0 {
		run.Verdict = result.Inconclusive
	}
	for _, r := range t.Restarts {
		run.Restarts = append(run.Restarts, describeRestart(t, r))
	}
	if tr.Preflight != nil && tr.Ended() {
		run.Tenants = tenants(tr, t)
	}
	report := finding.Find(gather(tr, t))
	addVariations(&report, tr, run)
	if part := partOf(tr); part != nil {
		run.Coverage = coverageOf(part, t)
		report.StandFor(part.StandFor)
	}
	for _, spec := range tr.Invariants {
		f := judgeOne(tr, t, spec, report)
		verdict := f.verdict(run.Doubts)
		run.Verdict = run.Verdict.And(verdict)
		run.Notes = append(run.Notes, f.notes...)
		run.Invariants = append(run.Invariants, result.Invariant{
			Name:       spec.Name,
			Options:    optionText(spec),
			Verdict:    verdict,
			Violations: append([]result.Violation{}, f.violations...),
			Doubts:     f.doubts,
			Meaning:    Summary(spec.Name),
		})
	}
	return run, report
}

func judgeOne(tr *trace.Trace, t *timeline.Timeline, spec trace.Invariant, report finding.Report) *findings {
	f := &findings{}
	def, known := definitions[spec.Name]
	switch {
	case spec.Custom:
		readCustomOutcome(tr, spec, f)
	case !known:
		f.doubt(fmt.Sprintf("this rolldrill does not know the invariant %q", spec.Name))
	case !def.needs.metBy(t.Profile):
		f.doubt(def.needs.explain(spec.Name))
	case spec.Name == "no-harm":
		noHarm(report, f)
	default:
		def.judge(t, spec, f)
	}
	return f
}

// verdict weighs the findings with the doubts about the whole run. A violation stands whatever is in doubt.
func (f *findings) verdict(runDoubts []string) result.Verdict {
	switch {
	case len(f.violations) > 0:
		return result.Fail
	case len(f.doubts) > 0 || len(runDoubts) > 0:
		return result.Inconclusive
	}
	return result.Pass
}

// readCustomOutcome takes the findings of a user's own invariant from the trace, where the run recorded them.
func readCustomOutcome(tr *trace.Trace, spec trace.Invariant, f *findings) {
	i := slices.IndexFunc(tr.Events, func(e trace.Event) bool { return e.Outcome != nil && e.Outcome.Invariant == spec.Name })
	if i < 0 {
		f.doubt("the run ended before this function was called")
		return
	}
	outcome := tr.Events[i].Outcome
	for _, message := range outcome.Violations {
		f.violate(result.Violation{Message: message})
	}
	if outcome.Inconclusive != "" {
		f.doubt(outcome.Inconclusive)
	}
}
