package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
	"github.com/rolldrill/rolldrill/scenarios"
)

// Suite is a list of scenarios that are played one after another.
type Suite struct {
	Scenarios []scenarios.Found
	// Bindings have already been applied to the scenarios. They are needed again for the commands that repeat the runs.
	Bindings []Binding
	// Repeat is how many times each scenario is played.
	Repeat int
	// AdvanceSeed gives each repeat the next seed. Without it, all repeats have the same one.
	AdvanceSeed bool
	// ExploreBudget is the number of trials that follow each run. With 0, nothing is explored.
	ExploreBudget int
}

// PlaySuite plays a suite. Once ctx ends it starts no further run, and its error counts those that are missing.
func (b *Batch) PlaySuite(ctx context.Context, suite Suite) (reports.Report, error) {
	var runs []result.Run
	var remarks []string
	var errs []error
	notStarted := 0
	// later counts the runs after the one at hand, each with all the trials that it may have.
	later := len(suite.Scenarios) * suite.Repeat * (1 + suite.ExploreBudget)
	for _, s := range suite.Scenarios {
		for repeat := range suite.Repeat {
			if ctx.Err() != nil {
				notStarted++
				continue
			}
			if suite.ExploreBudget > 0 {
				b.shareSetups()
				b.meter.expect(roughly, later, b.Jobs)
			} else {
				b.meter.expect(exactly, later, 1)
			}
			later -= 1 + suite.ExploreBudget
			run := b.playRepeat(ctx, suite, s, repeat)
			b.Finished(run)
			runs = append(runs, run)

			if suite.ExploreBudget > 0 {
				explored, err := b.explore(ctx, s.Scenario, run, suite.ExploreBudget, later)
				runs = append(runs, explored.runs...)
				remarks = append(remarks, explored.remarks...)
				errs = append(errs, err)
			}
		}
	}
	if notStarted > 0 {
		errs = append(errs, fmt.Errorf("%d runs were not started: %w", notStarted, context.Cause(ctx)))
	}
	return reports.New(runs, remarks...), errors.Join(errs...)
}

// playRepeat plays a scenario of the suite once. Repeats count from 0.
func (b *Batch) playRepeat(ctx context.Context, suite Suite, s scenarios.Found, repeat int) result.Run {
	options := b.Options
	options.Seed = cmp.Or(options.Seed, s.Seed)
	if suite.AdvanceSeed {
		options.Seed += int64(repeat)
	}
	options.Command = b.Command(Rerun{Source: s.Source, Bindings: InEffect(suite.Bindings, s.Scenario), Seed: options.Seed})
	return b.playIn(ctx, b.names.claim(s.Name), s.Scenario, options)
}
