package batch

import (
	"context"
	"errors"
	"fmt"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/scenarios"
)

// Shard is one of Count equal parts of a matrix. Index counts from 1.
type Shard struct{ Index, Count int }

// Matrix is a matrix file that has been expanded into cells.
type Matrix struct {
	file *matrix.Matrix
	// all has the cells of every shard, and cells has those of this one.
	all   []matrix.Cell
	cells []cell
}

// A cell is one run of a matrix, with what is known about it before it is played.
type cell struct {
	matrix.Cell
	// source is the file or the library name of the cell's scenario.
	source string
	// Matrix.Check sets one of these two: the hash of all that goes into the run, or why it cannot be played.
	digest string
	broken error
}

// ExpandMatrix finds the scenarios of a matrix file, and picks one shard of their cells. Its error lists every mistake.
func ExpandMatrix(file *matrix.Matrix, shard Shard) (*Matrix, error) {
	m := &Matrix{file: file}
	sources := map[string]string{}
	var errs []error
	for _, name := range file.Scenarios {
		found, err := scenarios.Find(name)
		errs = append(errs, err)
		for _, s := range found {
			cells, err := file.Cells(s.Scenario)
			if other, taken := sources[s.Name]; taken {
				err = fmt.Errorf("%s and %s are both called %q", other, s.Source, s.Name)
			}
			errs = append(errs, err)
			sources[s.Name] = s.Source
			m.all = append(m.all, cells...)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	for i := shard.Index - 1; i < len(m.all); i += shard.Count {
		c := m.all[i]
		m.cells = append(m.cells, cell{Cell: c, source: sources[c.Scenario.Name]})
	}
	return m, nil
}

// DigestFunc validates a scenario and hashes all that goes into its run, as harness.Digest does.
type DigestFunc func(context.Context, harness.Scenario, harness.Options) (string, error)

// Check validates each cell of the shard, and must come before Batch.PlayMatrix.
//
// It returns an error for a release folder that is missing, and for a scenario that is wrong in every cell.
// Any other mistake, such as a release that does not build, only makes its own cells inconclusive.
func (m *Matrix) Check(ctx context.Context, options harness.Options, digest DigestFunc) error {
	if missing := m.file.MissingFolders(); missing != nil {
		return &harness.InputError{Problems: missing}
	}
	playable := map[string]bool{}
	for i := range m.cells {
		c := &m.cells[i]
		c.digest, c.broken = digest(ctx, c.Scenario, c.options(options))
		if c.broken == nil {
			playable[c.Scenario.Name] = true
		}
	}
	var errs []error
	for _, c := range m.cells {
		if !playable[c.Scenario.Name] {
			errs = append(errs, c.broken)
		}
	}
	return errors.Join(errs...)
}

// options returns the base options with the cell's seed and Kubernetes version.
func (c cell) options(base harness.Options) harness.Options {
	base.Seed = c.Seed
	if c.Kubernetes != "" {
		base.Kubernetes = c.Kubernetes
	}
	return base
}

// unplayed returns the inconclusive result of a cell that has no trace.
func (c cell) unplayed(cause error) result.Run {
	run := result.Unplayed(c.Scenario.Name, c.Scenario.Releases, cause)
	run.Seed = c.Seed
	return run
}
