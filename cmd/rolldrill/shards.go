package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness"
)

// divisionFlags say which part of a fleet a preflight plays, or from which folders it gathers the parts.
type divisionFlags struct {
	shard     string
	byShape   bool
	mergeDirs []string
}

func (f *divisionFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.shard, "shard", "1/1", "play only part `I/N` of the fleet, counting from 1")
	flags.BoolVar(&f.byShape, "by-shape", false, "play only one of the clusters that are the same but for name and namespace")
	flags.StringArrayVar(&f.mergeDirs, "merge", nil, "play nothing, but judge the shards in these `folders` as one fleet")
}

// mergesOnly reports whether the command is a merge that takes the fleet and the releases on the shards' word.
func (r *preflightRunner) mergesOnly() bool {
	only := r.division.mergeDirs != nil
	r.flags.Visit(func(flag *pflag.Flag) {
		only = only && slices.Contains([]string{"merge", "out", "baseline"}, flag.Name)
	})
	return only
}

// divides reports whether the fleet must be divided, to play a part of it or to check a merge against it.
func (r *preflightRunner) divides() bool {
	return r.flags.Changed("shard") || r.division.byShape || r.division.mergeDirs != nil
}

// checkDivision returns the shard. Its error lists the flags that do not go together.
func (r *preflightRunner) checkDivision() (batch.Shard, error) {
	which, err := parseShard(r.division.shard)
	errs := []error{err}
	merges := r.division.mergeDirs != nil
	if r.fix && (which.Count > 1 || r.division.byShape || merges) {
		errs = append(errs, errors.New("--fix must play the whole fleet, so it does not go with --shard, --by-shape or --merge"))
	}
	if merges && (r.keep || r.flags.Changed("shard")) {
		errs = append(errs, errors.New("--merge plays nothing, so it does not go with --shard or --keep"))
	}
	return which, errors.Join(errs...)
}

// inputs returns what the shards of one preflight must have in common. Limits on time, and places on the machine, may differ.
func (r *preflightRunner) inputs(part harness.Part, startTimes map[string]time.Duration) map[string]string {
	backend := r.backend
	if strings.HasPrefix(backend, "attach=") {
		backend = "attach"
	}
	inputs := map[string]string{
		"rolldrill's version": version(),
		"--kubernetes":        binaries.Request{Version: r.options.Kubernetes}.Wanted(),
		"--backend":           backend,
		"--start-time":        fmt.Sprint(startTimes),
	}
	for _, name := range []string{"by-shape", "fe", "nodes", "load", "wait-timers", "no-sandbox"} {
		inputs["--"+name] = r.flags.Lookup(name).Value.String()
	}
	maps.Copy(inputs, part.Digests)
	return inputs
}

// merge takes the command's arguments for further folders, since in "--merge a b" only a is the flag's value.
func (r *preflightRunner) merge(ctx context.Context, args []string) error {
	dirs := slices.Concat(r.division.mergeDirs, args)
	shards, err := shard.Open(dirs)
	mistakes := []error{err}
	if !r.mergesOnly() {
		job, err := r.prepare(ctx, nil)
		if _, unreadable := errors.AsType[exitError](err); unreadable {
			return err
		}
		if err == nil && shards != nil {
			err = shards.Match("this command", job.record.Inputs)
		}
		mistakes = append(mistakes, err)
	}
	b, err := r.begin(ctx, mistakes)
	if err != nil {
		return err
	}
	report, err := b.MergePreflight(ctx, shards, commandLine(append([]string{"preflight", "--merge"}, dirs...), nil))
	return r.finish(report, err)
}

// playShard plays a preflight for which --shard was given.
func (r *preflightRunner) playShard(ctx context.Context, b *batch.Batch, job preflightJob) error {
	report, err := b.PlayShard(ctx, job.Preflight, job.record)
	if err != nil || !job.record.Empty {
		return r.finish(report, err)
	}
	// An empty shard has no advice to give, and nothing to compare with a baseline.
	terminal().Summarize(report)
	return exitFor(nil, report.Write(r.out))
}
