package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
	"github.com/rolldrill/rolldrill/scenarios"
)

// digestFile marks a cell that has a verdict, with the hash of what went into it.
const digestFile = "digest"

type matrixRunner struct {
	player
	shard  string
	merged []string
	// sources finds each scenario again, by name.
	sources map[string]string
}

func matrixCommand() *cobra.Command {
	r := &matrixRunner{sources: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Play scenarios over many hops and Kubernetes versions",
		Example: "  rolldrill matrix nightly.yaml --shard 1/2 --out shard-1\n" +
			"  rolldrill matrix nightly.yaml --merge shard-1 shard-2 --out all",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.merged == nil && len(args) > 1 {
				return errors.New("matrix takes one file")
			}
			r.merged = append(r.merged, args[1:]...)
			return r.run(cmd.Context(), args[0])
		},
	}
	r.addFlags(cmd.Flags())
	r.addJobsFlag()
	r.flags.StringVar(&r.shard, "shard", "1/1", "play only part `I/N` of the cells, counting from 1")
	r.flags.StringArrayVar(&r.merged, "merge", nil, "play nothing, but gather the cells in these shards' `folders`")
	return cmd
}

func (r *matrixRunner) run(ctx context.Context, file string) error {
	m, err := matrix.Load(file)
	if err != nil {
		return err
	}
	all, errs := r.expand(m)
	var shard, shards int
	if _, err := fmt.Sscanf(r.shard, "%d/%d", &shard, &shards); err != nil || shard < 1 || shard > shards || r.shard != fmt.Sprint(shard, "/", shards) {
		errs, shard, shards = append(errs, fmt.Errorf("--shard %q: want I/N, with I from 1 to N", r.shard)), 1, 1
	}
	var cells []matrix.Cell
	for i := shard - 1; i < len(all); i += shards {
		cells = append(cells, all[i])
	}
	for _, dir := range r.merged {
		_, err := os.ReadDir(dir)
		errs = append(errs, err)
	}
	digests, broken := make([]string, len(cells)), make([]error, len(cells))
	if r.merged == nil && errors.Join(errs...) == nil {
		errs = r.check(ctx, m, cells, digests, broken)
	}
	if err := r.begin(ctx, errs); err != nil {
		return err
	}

	runs := make([]result.Run, len(cells))
	// The flags sort themselves on first use, which is not safe among goroutines.
	r.again()
	var playing errgroup.Group
	playing.SetLimit(r.jobs)
	for i, c := range cells {
		playing.Go(func() (err error) {
			if r.merged != nil {
				runs[i], err = r.gather(c)
			} else {
				runs[i], err = r.playCell(ctx, c, digests[i], broken[i])
			}
			runs[i].Cell = &c.Cell
			return err
		})
	}
	err = playing.Wait()
	remarks := m.Accept(runs, all)
	for _, run := range runs {
		dir := filepath.Join(r.out, run.Cell.Dir)
		r.show(run)
		run.Cell = new(*run.Cell)
		run.Cell.Dir = ""
		err = errors.Join(err, os.MkdirAll(dir, 0o755), reports.New([]result.Run{run}).Write(dir))
	}
	return r.finish(reports.New(runs, remarks...), err)
}

func (r *matrixRunner) expand(m *matrix.Matrix) (all []matrix.Cell, errs []error) {
	errs = r.checkFlags()
	for _, name := range m.Scenarios {
		found, err := scenarios.Find(name)
		errs = append(errs, err)
		for _, s := range found {
			cells, err := m.Cells(s.Scenario)
			if other, taken := r.sources[s.Name]; taken {
				err = fmt.Errorf("%s and %s are both called %q", other, s.Source, s.Name)
			}
			r.sources[s.Name], all, errs = s.Source, append(all, cells...), append(errs, err)
		}
	}
	return all, errs
}

// check counts as bad input a missing folder, and a scenario that is wrong in every cell. A release that
// is wrong otherwise, as one that does not build, costs only its own cells.
func (r *matrixRunner) check(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, digests []string, broken []error) (errs []error) {
	if missing := m.MissingFolders(); missing != nil {
		return []error{&harness.InputError{Problems: missing}}
	}
	sound := map[string]bool{}
	for i, c := range cells {
		digests[i], broken[i] = harness.Digest(ctx, c.Scenario, r.optionsFor(c))
		sound[c.Scenario.Name] = sound[c.Scenario.Name] || broken[i] == nil
	}
	for i, c := range cells {
		if !sound[c.Scenario.Name] {
			errs = append(errs, broken[i])
		}
	}
	return errs
}

func (r *matrixRunner) optionsFor(c matrix.Cell) harness.Options {
	options := r.checking()
	// Until the cell is played, this only tells one FE or node image from another in its digest.
	options.Command = fmt.Sprint(r.fe, r.kind)
	if options.Seed = c.Seed; c.Kubernetes != "" {
		options.Kubernetes = c.Kubernetes
	}
	return options
}

// playCell keeps the verdict of an earlier attempt if nothing that went into it has changed.
func (r *matrixRunner) playCell(ctx context.Context, c matrix.Cell, digest string, broken error) (result.Run, error) {
	dir := filepath.Join(r.out, c.Dir)
	if done, _ := os.ReadFile(filepath.Join(dir, digestFile)); broken == nil && string(done) == digest {
		if run, err := judge(dir); err == nil && len(run.Doubts) == 0 {
			fmt.Fprintln(os.Stderr, "kept from an earlier attempt:", c.Dir)
			return run, nil
		}
	}
	if err := errors.Join(broken, context.Cause(ctx), os.RemoveAll(dir)); err != nil {
		return unplayed(c, err), nil
	}
	source, options := r.sources[c.Scenario.Name], r.optionsFor(c)
	var bindings []string
	var err error
	if len(c.Scenario.Releases) > 2 {
		source = filepath.Join(dir, "scenario.yaml")
		err = c.Scenario.Save(source)
	} else {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(c.Scenario.Releases))) {
			bindings = append(bindings, name+"="+c.Scenario.Releases[name])
		}
	}
	words := rerun(source, bindings, c.Seed)
	if c.Kubernetes != "" {
		words = append(words, "--kubernetes="+c.Kubernetes)
	}
	options.Command = r.again(words...)
	run := r.play(ctx, c.Scenario, options, c.Dir)
	if run.Trace != "" {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, digestFile), []byte(digest), 0o644))
	}
	return run, err
}

// gather copies a cell from the last shard that has it, and judges its trace.
func (r *matrixRunner) gather(c matrix.Cell) (result.Run, error) {
	dir := filepath.Join(r.out, c.Dir)
	for _, shard := range slices.Backward(r.merged) {
		from := filepath.Join(shard, c.Dir)
		if _, err := os.Stat(filepath.Join(from, "trace.jsonl")); err != nil {
			continue
		}
		source, _ := os.Stat(from)
		if target, err := os.Stat(dir); err != nil || !os.SameFile(source, target) {
			if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(from))); err != nil {
				return unplayed(c, err), err
			}
		}
		run, err := judge(dir)
		if err != nil {
			run = unplayed(c, err)
		}
		return run, nil
	}
	return unplayed(c, errors.New("no shard has a trace of this cell")), nil
}

func unplayed(c matrix.Cell, cause error) result.Run {
	run := result.Unplayed(c.Scenario.Name, c.Scenario.Releases, cause)
	run.Seed = c.Seed
	return run
}
