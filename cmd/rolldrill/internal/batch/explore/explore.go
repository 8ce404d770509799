// Package explore searches for faults and seeds under which an invariant that normally passes fails.
package explore

import (
	"context"
	"regexp"
	"slices"
	"sync"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Explorer explores one scenario.
type Explorer struct {
	// Base is the result of the unchanged scenario, and Trace is the trace of that run.
	Base  result.Run
	Trace *trace.Trace
	// Budget is the number of trials to play. Shrinking a failure costs a few more, which are not counted.
	Budget int
	// Jobs is the number of trials that are played at once.
	Jobs int
	// RealNodes leaves out the faults that only simulated nodes can play.
	RealNodes bool
	// Play plays one trial. It may be called from several goroutines.
	Play func(Trial) result.Run
	// Left, if set, is told before each round how many trials have not been played yet.
	Left func(trials int)
}

// Finding is a failure, with the smallest trial that was seen to cause it.
type Finding struct {
	Trial
	Invariant string
	Run       result.Run
}

// Outcome is what an exploration found, and how far it got.
type Outcome struct {
	Findings []Finding
	// Tried counts the trials, and Untried the single variations that the budget did not reach.
	Tried, Untried int
	// Inconclusive holds the runs that are in doubt for some other reason than a fault that never fired.
	Inconclusive []result.Run
}

// Explore tries every single variation and then pairs of them, until the budget is spent or ctx ends.
// The outcome does not depend on Jobs.
func (e Explorer) Explore(ctx context.Context) Outcome {
	singles := e.singles()
	trials := slices.Concat(singles, pairs(singles))
	trials = trials[:min(len(trials), e.Budget)]

	outcome := Outcome{Untried: max(0, len(singles)-e.Budget)}
	seen := map[string]bool{}
	for group := range slices.Chunk(trials, e.Jobs) {
		if ctx.Err() != nil {
			break
		}
		if e.Left != nil {
			e.Left(len(trials) - outcome.Tried)
		}
		for i, run := range e.playAtOnce(group) {
			outcome.Tried++
			failures := e.failures(group[i], run)
			if len(failures) == 0 && hasUnexpectedDoubt(run) {
				outcome.Inconclusive = append(outcome.Inconclusive, run)
			}
			for _, f := range failures {
				if seen[f.signature] {
					continue
				}
				seen[f.signature] = true
				finding := Finding{Trial: group[i], Invariant: f.invariant, Run: run}
				outcome.Findings = append(outcome.Findings, e.shrink(finding, f))
			}
		}
	}
	return outcome
}

func (e Explorer) playAtOnce(trials []Trial) []result.Run {
	runs := make([]result.Run, len(trials))
	var playing sync.WaitGroup
	for i, trial := range trials {
		playing.Go(func() { runs[i] = e.Play(trial) })
	}
	playing.Wait()
	return runs
}

// hasUnexpectedDoubt ignores faults that never fired. Trials are guesses, so some of them are bound to miss.
func hasUnexpectedDoubt(run result.Run) bool {
	return slices.ContainsFunc(run.Doubts, func(doubt string) bool {
		return run.DoubtKinds[doubt] != trace.DoubtUnfiredFault
	})
}

// A failure is an invariant that passed in the base run and failed in a trial.
type failure struct {
	invariant string
	// signature is the same for two failures that differ only in numbers and pod names.
	signature string
}

var numbersAndPodNames = regexp.MustCompile(`\d+|\S+-[a-z0-9]{5}\b`)

func (e Explorer) failures(trial Trial, run result.Run) []failure {
	var found []failure
	for i, inv := range run.Invariants {
		if inv.Verdict != result.Fail || e.Base.Invariants[i].Verdict != result.Pass || trial.excuses(inv.Name) {
			continue
		}
		message := numbersAndPodNames.ReplaceAllString(inv.Violations[0].Message, "")
		found = append(found, failure{invariant: inv.Title(), signature: inv.Title() + message})
	}
	return found
}

// shrink drops parts of a finding's trial for as long as the same failure remains.
func (e Explorer) shrink(finding Finding, want failure) Finding {
	for _, trial := range finding.smaller() {
		run := e.Play(trial)
		if slices.Contains(e.failures(trial, run), want) {
			return e.shrink(Finding{Trial: trial, Invariant: finding.Invariant, Run: run}, want)
		}
	}
	return finding
}
