package batch

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// digestFile lies in the folder of a cell that has been played. It holds the hash of what went into the run.
const digestFile = "digest"

// PlayMatrix plays the cells of a matrix. A cell keeps the verdict that an earlier attempt left in Out,
// if nothing that went into it has changed.
func (b *Batch) PlayMatrix(ctx context.Context, m *Matrix) (reports.Report, error) {
	b.meter.expect(exactly, len(m.cells), b.Jobs)
	b.shareSetups()
	dropErr := b.dropChangedCells(m)
	report, err := b.reportCells(m, func(c cell) (result.Run, error) { return b.playCell(ctx, c) })
	return report, errors.Join(dropErr, err)
}

// reportCells gets a run for each cell from runOf, marks the accepted findings, and gives each cell reports of its own.
func (b *Batch) reportCells(m *Matrix, runOf func(cell) (result.Run, error)) (reports.Report, error) {
	runs := make([]result.Run, len(m.cells))
	var group errgroup.Group
	group.SetLimit(b.Jobs)
	for i, c := range m.cells {
		group.Go(func() error {
			run, err := runOf(c)
			run.Cell = &c.Cell.Cell
			runs[i] = run
			return err
		})
	}
	errs := []error{group.Wait()}

	remarks := m.file.Accept(runs, m.all)
	// A shard lacks some hops, and so cannot tell which path is the cheapest.
	if len(m.cells) == len(m.all) {
		remarks = append(remarks, describePaths(runs, len(m.file.Releases))...)
	}
	for _, run := range runs {
		b.Finished(run)
		errs = append(errs, b.writeCellReports(run))
	}
	return reports.New(runs, remarks...), errors.Join(errs...)
}

func (b *Batch) writeCellReports(run result.Run) error {
	dir := filepath.Join(b.Out, run.Cell.Dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Without a folder to link to, the HTML report shows the run itself and not a grid.
	position := *run.Cell
	position.Dir = ""
	run.Cell = &position
	return reports.New([]result.Run{run}).Write(dir)
}

func (b *Batch) playCell(ctx context.Context, c cell) (result.Run, error) {
	dir := filepath.Join(b.Out, c.Dir)
	if run, ok := earlierRun(c, dir); ok {
		b.Reused(c.Dir)
		b.meter.skip()
		return run, nil
	}
	// The folder goes even if the cell cannot be played. A later merge would take an old trace for this attempt's.
	removeErr := os.RemoveAll(dir)
	if err := errors.Join(c.broken, context.Cause(ctx), removeErr); err != nil {
		b.meter.skip()
		return c.unplayed(err), nil
	}

	// A cell is worth playing even if the file that repeats it cannot be saved.
	rerun, saveErr := prepareRerun(c, dir)
	options := c.options(b.Options)
	options.Command = b.Command(rerun)
	run := b.playIn(ctx, c.Dir, c.Scenario, options)
	if run.Trace == "" {
		return run, saveErr
	}
	digestErr := os.WriteFile(filepath.Join(dir, digestFile), []byte(c.digest), 0o644)
	return run, errors.Join(saveErr, digestErr)
}

// earlierRun returns the run in dir, if it had the same inputs as the cell has now and is free of doubts.
func earlierRun(c cell, dir string) (result.Run, bool) {
	if !hasSameInputs(c, dir) {
		return result.Run{}, false
	}
	run, err := Judge(dir)
	if err != nil || len(run.Doubts) > 0 {
		return result.Run{}, false
	}
	return run, true
}

// hasSameInputs reports whether dir has a run of the cell as it is now.
func hasSameInputs(c cell, dir string) bool {
	digest, err := os.ReadFile(filepath.Join(dir, digestFile))
	return c.broken == nil && err == nil && string(digest) == c.digest
}

// prepareRerun says how to repeat a cell. A cell with more releases than old and new may have steps
// that its source lacks, so its scenario is saved in dir.
func prepareRerun(c cell, dir string) (Rerun, error) {
	rerun := Rerun{Source: c.source, Seed: c.Seed, Kubernetes: c.Kubernetes}
	releases := c.Scenario.Releases
	if len(releases) > 2 {
		rerun.Source = filepath.Join(dir, "scenario.yaml")
		return rerun, c.Scenario.Save(rerun.Source)
	}
	// The reverse of the alphabet puts old before new.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(releases))) {
		rerun.Bindings = append(rerun.Bindings, Binding{Name: name, Ref: releases[name]})
	}
	return rerun, nil
}
