package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/explore"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// exploreFrom returns a run for each distinct failure, whose scenario it saves, and for each trial that had no verdict.
func (r *runner) exploreFrom(ctx context.Context, s harness.Scenario, base result.Run) (runs []result.Run, remarks []string, err error) {
	if !slices.ContainsFunc(base.Invariants, func(inv result.Invariant) bool { return inv.Verdict == result.Pass }) {
		return nil, []string{s.Name + " was not explored, as none of its invariants passes"}, nil
	}
	recorded, err := readTrace(base.Trace)
	if err != nil {
		return nil, nil, err
	}
	outcome := explore.Explorer{Base: base, Trace: recorded, Budget: r.budget, Jobs: r.jobs, RealNodes: r.backend != "envtest", Play: func(t explore.Trial) result.Run {
		varied, options := t.Apply(s), r.options
		varied.Name = s.Name + " with " + describe(t)
		if t.Seed != 0 {
			options.Seed = t.Seed
		}
		return r.play(ctx, varied, options, filepath.Join("trials", r.folder(varied.Name)))
	}}.Explore(ctx)
	for _, f := range outcome.Findings {
		found := f.Apply(s)
		found.Name, found.Seed = r.folder(s.Name+"-breaks-"+f.Invariant), f.Run.Seed
		found.Description = fmt.Sprintf("%s fails with %s.", f.Invariant, describe(f.Trial))
		found.Invariants = nil
		for i, inv := range base.Invariants {
			if inv.Verdict == result.Pass {
				found.Invariants = append(found.Invariants, s.Invariants[i])
			}
		}
		file := filepath.Join(r.out, "found", found.Name+".yaml")
		f.Run.Again, err = r.again("run", file), errors.Join(err, found.Save(file))
		remarks = append(remarks, fmt.Sprintf("found: %s fails with %s; saved as %s", f.Invariant, describe(f.Trial), file))
		if !slices.ContainsFunc(runs, func(run result.Run) bool { return run.Trace == f.Run.Trace }) {
			runs = append(runs, f.Run)
		}
	}
	runs = append(runs, outcome.Inconclusive...)
	for _, run := range runs {
		r.show(run)
	}
	remark := fmt.Sprintf("%s: %d trials found %d distinct failures", s.Name, outcome.Tried, len(outcome.Findings))
	if outcome.Untried > 0 {
		remark += fmt.Sprintf("; %d single faults are beyond --budget", outcome.Untried)
	}
	return runs, append(remarks, remark), errors.Join(err, context.Cause(ctx))
}

func describe(t explore.Trial) string {
	var words []string
	for _, fault := range t.Faults {
		words = append(words, fault.String())
	}
	if t.Seed != 0 {
		words = append(words, fmt.Sprint("seed ", t.Seed))
	}
	return strings.Join(words, " and ")
}
