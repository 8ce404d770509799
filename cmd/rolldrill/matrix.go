package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
)

// matrixRunner is the matrix command.
type matrixRunner struct {
	player
	shard     string
	mergeDirs []string
}

func matrixCommand() *cobra.Command {
	r := &matrixRunner{}
	cmd := &cobra.Command{
		Use:   "matrix FILE",
		Short: "Play scenarios over many hops and Kubernetes versions",
		Example: "  rolldrill matrix nightly.yaml --shard 1/2 --out shard-1\n" +
			"  rolldrill matrix nightly.yaml --merge shard-1 shard-2 --out all",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.mergeDirs == nil && len(args) > 1 {
				return errors.New("matrix takes one file")
			}
			// In "--merge a b", only a is the flag's value.
			r.mergeDirs = append(r.mergeDirs, args[1:]...)
			return r.run(cmd.Context(), args[0])
		},
	}
	r.addFlags(cmd.Flags())
	r.addJobsFlag()
	r.addBaselineFlag()
	r.flags.StringVar(&r.shard, "shard", "1/1", "play only part `I/N` of the cells, counting from 1")
	r.flags.StringArrayVar(&r.mergeDirs, "merge", nil, "play nothing, but gather the cells in these shards' `folders`")
	return cmd
}

func (r *matrixRunner) run(ctx context.Context, path string) error {
	file, err := matrix.Load(path)
	if err != nil {
		return err
	}
	flagsErr := r.applyFlags()
	shard, shardErr := parseShard(r.shard)
	m, expandErr := batch.ExpandMatrix(file, shard)
	mistakes := []error{flagsErr, expandErr, shardErr}
	if r.mergeDirs != nil {
		return r.merge(ctx, m, mistakes)
	}
	return r.checkAndPlay(ctx, m, mistakes)
}

func (r *matrixRunner) checkAndPlay(ctx context.Context, m *batch.Matrix, mistakes []error) error {
	// Checking the cells fetches and builds releases, so it waits until all else is right.
	if errors.Join(mistakes...) == nil {
		options := r.validationOptions()
		// A digest cannot see which FE or node image the options' functions would start. It does cover Command.
		options.Command = fmt.Sprint(r.fe, r.kind)
		mistakes = append(mistakes, m.Check(ctx, options, harness.Digest))
	}
	b, err := r.begin(ctx, mistakes)
	if err != nil {
		return err
	}
	report, err := b.PlayMatrix(ctx, m)
	return r.finish(report, err)
}

func (r *matrixRunner) merge(ctx context.Context, m *batch.Matrix, mistakes []error) error {
	for _, dir := range r.mergeDirs {
		_, err := os.ReadDir(dir)
		mistakes = append(mistakes, err)
	}
	b, err := r.begin(ctx, mistakes)
	if err != nil {
		return err
	}
	report, err := b.MergeMatrix(m, r.mergeDirs)
	return r.finish(report, err)
}

// parseShard reads a value such as 2/3. With an error it returns the whole matrix, so that other mistakes can still be found.
func parseShard(value string) (batch.Shard, error) {
	var shard batch.Shard
	_, err := fmt.Sscanf(value, "%d/%d", &shard.Index, &shard.Count)
	// Sscanf tolerates signs, leading zeros and trailing text.
	wellFormed := err == nil && value == fmt.Sprintf("%d/%d", shard.Index, shard.Count)
	if !wellFormed || shard.Index < 1 || shard.Index > shard.Count {
		return batch.Shard{Index: 1, Count: 1}, fmt.Errorf("--shard %q: want I/N, with I from 1 to N", value)
	}
	return shard, nil
}
