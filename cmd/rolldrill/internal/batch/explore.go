package batch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/explore"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// An exploration is what exploring one scenario adds to the report.
type exploration struct {
	// runs has the run of each distinct failure, and then each trial that reached no verdict.
	runs    []result.Run
	remarks []string
}

// explore plays variations of a scenario whose unchanged run is base. It saves a scenario file for each distinct failure.
// later is the number of runs that are expected after it.
func (b *Batch) explore(ctx context.Context, s harness.Scenario, base result.Run, budget, later int) (exploration, error) {
	passing := passingInvariants(s, base)
	if len(passing) == 0 {
		return exploration{remarks: []string{s.Name + " was not explored, as none of its invariants passes"}}, nil
	}
	recorded, err := readTrace(base.Trace)
	if err != nil {
		return exploration{}, err
	}
	explorer := explore.Explorer{
		Base: base, Trace: recorded, Budget: budget, Jobs: b.Jobs, RealNodes: b.RealNodes,
		Play: func(trial explore.Trial) result.Run { return b.playTrial(ctx, s, trial) },
		Left: func(trials int) { b.meter.expect(roughly, trials+later, b.Jobs) },
	}
	outcome := explorer.Explore(ctx)

	var explored exploration
	var errs []error
	for _, finding := range outcome.Findings {
		file, err := b.saveFinding(s, passing, finding)
		errs = append(errs, err)
		remark := fmt.Sprintf("found: %s fails with %s; saved as %s", finding.Invariant, finding.Describe(), file)
		explored.remarks = append(explored.remarks, remark)

		// One run may break several invariants. It is reported once.
		listed := slices.ContainsFunc(explored.runs, func(run result.Run) bool { return run.Trace == finding.Run.Trace })
		if !listed {
			finding.Run.Again = b.Command(Rerun{Source: file})
			explored.runs = append(explored.runs, finding.Run)
		}
	}
	explored.runs = append(explored.runs, outcome.Inconclusive...)
	explored.remarks = append(explored.remarks, summarize(s.Name, outcome))
	for _, run := range explored.runs {
		b.Finished(run)
	}
	errs = append(errs, context.Cause(ctx))
	return explored, errors.Join(errs...)
}

func passingInvariants(s harness.Scenario, run result.Run) []harness.Invariant {
	var passing []harness.Invariant
	for i, inv := range run.Invariants {
		switch {
		case inv.Verdict != result.Pass:
		case i < len(s.Invariants):
			passing = append(passing, s.Invariants[i])
		default:
			// A step has brought this one, and the scenario does not list it.
			passing = append(passing, harness.Invariant{Name: inv.Name})
		}
	}
	return passing
}

func (b *Batch) playTrial(ctx context.Context, s harness.Scenario, trial explore.Trial) result.Run {
	varied := trial.Apply(s)
	varied.Name = s.Name + " with " + trial.Describe()
	options := b.Options
	if trial.Seed != 0 {
		options.Seed = trial.Seed
	}
	return b.playIn(ctx, filepath.Join("trials", b.names.claim(varied.Name)), varied, options)
}

// saveFinding writes a scenario that reproduces a finding, and returns its path. The scenario has only the
// invariants that passed without the trial, so that it passes once the failure is fixed.
func (b *Batch) saveFinding(s harness.Scenario, passing []harness.Invariant, finding explore.Finding) (string, error) {
	saved := finding.Judging(finding.Apply(s), passing)
	saved.Name = b.names.claim(s.Name + "-breaks-" + finding.Invariant)
	saved.Description = fmt.Sprintf("%s fails with %s.", finding.Invariant, finding.Describe())
	saved.Seed = finding.Run.Seed
	file := filepath.Join(b.Out, "found", saved.Name+".yaml")
	return file, saved.Save(file)
}

func summarize(scenario string, outcome explore.Outcome) string {
	summary := fmt.Sprintf("%s: %d trials found %d distinct failures", scenario, outcome.Tried, len(outcome.Findings))
	if outcome.Untried > 0 {
		summary += fmt.Sprintf("; %d single faults are beyond --budget", outcome.Untried)
	}
	return summary
}
