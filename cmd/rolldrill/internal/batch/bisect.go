package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// ErrWrongEnd is in the error of a bisection whose good end fails, or whose bad end passes.
var ErrWrongEnd = errors.New("there is nothing to bisect")

// Bisection is a search for the first commit at which a scenario fails.
type Bisection struct {
	// Scenario has every release bound but the one called Varied.
	Scenario harness.Scenario
	Varied   string
	// Good and Bad are the ends. The commits between them are built with the options of Bad.
	Good, Bad bisect.Ref
	History   bisect.History
	// Command returns the command line that plays the scenario with a reference for Varied.
	Command func(ref string) string
}

// With returns the scenario with a reference for the release that is varied.
func (s Bisection) With(ref string) harness.Scenario {
	bound := s.Scenario
	bound.Releases = map[string]string{}
	maps.Copy(bound.Releases, s.Scenario.Releases)
	bound.Releases[s.Varied] = ref
	return bound
}

// VariedRelease returns the name of the release that a bisection binds to each commit: new, or else the only one that is started.
func VariedRelease(s harness.Scenario) (string, error) {
	names := slices.Sorted(maps.Keys(startedReleases(s)))
	switch {
	case slices.Contains(names, "new"):
		return "new", nil
	case len(names) == 1:
		return names[0], nil
	}
	return "", fmt.Errorf("scenario %q must start a release called new, or only one release; it starts: %s", s.Name, strings.Join(names, ", "))
}

// PlayBisection reports the run of the commit to blame. If it returns an error, the report has the run that shows why there is none.
func (b *Batch) PlayBisection(ctx context.Context, s Bisection) (reports.Report, error) {
	b.shareSetups()
	search := &bisector{Bisection: s, batch: b, runs: map[string]result.Run{}}
	halvings := bits.Len(uint(len(s.History.Suspects) - 1))
	b.meter.expect(roughly, len(s.History.Good)+1+halvings, 1)
	decisive, err := search.run(ctx)
	run := search.runs[decisive.Hash]
	b.Finished(run)
	report := reports.New([]result.Run{run}, search.remarks()...)
	report.Bisect = &search.outcome
	return report, err
}

// A bisector holds the state of one bisection.
type bisector struct {
	Bisection
	batch *Batch
	// runs are by commit.
	runs    map[string]result.Run
	outcome reports.Bisect
}

// run returns the commit whose run is to be shown.
func (s *bisector) run(ctx context.Context) (bisect.Commit, error) {
	for i, good := range s.History.Good {
		end := "the good end"
		if i > 0 {
			end = "the commit at which the two ends part"
		}
		if err := checkEnd(end, good, s.judge(ctx, s.Good, good), result.Pass); err != nil {
			return good, err
		}
	}
	bad := s.History.Suspects[0]
	if err := checkEnd("the bad end", bad, s.judge(ctx, s.Bad, bad), result.Fail); err != nil {
		return bad, err
	}
	left := bisect.Search(ctx, s.History, func(c bisect.Commit) result.Verdict { return s.judge(ctx, s.Bad, c) })
	if ctx.Err() != nil {
		return left[0], context.Cause(ctx)
	}
	if len(left) > 1 {
		for _, c := range left {
			s.outcome.Candidates = append(s.outcome.Candidates, reports.Commit{Commit: c.Hash, Subject: c.Subject})
		}
		return left[0], fmt.Errorf("any of %d commits may be the first that fails", len(left))
	}
	s.outcome.Commit, s.outcome.Subject = left[0].Hash, left[0].Subject
	s.outcome.Fields = changedFields(s.runs[left[0].Hash])
	return left[0], nil
}

func checkEnd(end string, c bisect.Commit, got, want result.Verdict) error {
	name := end + ", " + reports.Commit{Commit: c.Hash, Subject: c.Subject}.String()
	switch got {
	case want:
		return nil
	case result.Pass:
		return fmt.Errorf("%w: %s, passes", ErrWrongEnd, name)
	case result.Fail:
		return fmt.Errorf("%w: %s, fails", ErrWrongEnd, name)
	}
	return fmt.Errorf("cannot bisect: %s, is inconclusive", name)
}

// judge plays a commit, unless it has before. One that does not build is inconclusive.
func (s *bisector) judge(ctx context.Context, from bisect.Ref, c bisect.Commit) result.Verdict {
	if run, played := s.runs[c.Hash]; played {
		return run.Verdict
	}
	ref := from.At(c.Hash)
	scenario := s.With(ref)
	scenario.Name = fmt.Sprintf("%s at %.8s", scenario.Name, c.Hash)
	options := s.batch.Options
	options.Command = s.Command(ref)
	run := s.batch.playIn(ctx, c.Hash, scenario, options)
	s.runs[c.Hash] = run
	if run.Verdict == result.Inconclusive && ctx.Err() == nil {
		s.batch.meter.extend()
		s.outcome.Skipped = append(s.outcome.Skipped, reports.Commit{Commit: c.Hash, Subject: c.Subject, Reason: firstDoubt(run)})
	}
	return run.Verdict
}

func firstDoubt(run result.Run) string {
	doubts := run.AllDoubts()
	if len(doubts) == 0 {
		return "it is inconclusive"
	}
	return fmt.Sprintf("%.500s", doubts[0])
}

// changedFields returns the fields behind a run's violations.
func changedFields(run result.Run) []string {
	var fields []string
	for _, inv := range run.Invariants {
		for _, v := range inv.Violations {
			for _, change := range v.Changes {
				fields = append(fields, change.Path)
			}
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// remarks end with the answer.
func (s *bisector) remarks() []string {
	var remarks []string
	for _, c := range s.outcome.Skipped {
		remarks = append(remarks, fmt.Sprintf("Skipped %s: %s", c, c.Reason))
	}
	for _, c := range s.outcome.Candidates {
		remarks = append(remarks, "The first commit that fails may be "+c.String())
	}
	if s.outcome.Commit == "" {
		return remarks
	}
	remarks = append(remarks, fmt.Sprintf("The first commit that fails is %s %s", s.outcome.Commit, s.outcome.Subject))
	if s.outcome.Fields != nil {
		remarks = append(remarks, "It changes "+strings.Join(s.outcome.Fields, ", "))
	}
	return remarks
}
