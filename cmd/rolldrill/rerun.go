package main

import (
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
)

// batchFlags are left out of the command that repeats one run. They either describe the batch as a whole,
// or have a value for each run that runArguments gives.
var batchFlags = []string{"release", "out", "repeat", "seed", "explore", "budget", "jobs", "keep", "shard", "merge", "good", "bad", "baseline", "fix"}

// flagsToRepeat returns the flags that the user gave and that apply to each run alike.
func flagsToRepeat(flags *pflag.FlagSet) []string {
	var words []string
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains(batchFlags, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name+"="+value)
		}
	})
	return words
}

// runArguments returns the arguments that single out one run of a batch.
func runArguments(rerun batch.Rerun) []string {
	words := []string{"run", rerun.Source}
	for _, binding := range rerun.Bindings {
		words = append(words, "--release", binding.Name+"="+binding.Ref)
	}
	if rerun.Seed != 0 {
		words = append(words, fmt.Sprint("--seed=", rerun.Seed))
	}
	if rerun.Kubernetes != "" {
		words = append(words, "--kubernetes="+rerun.Kubernetes)
	}
	return words
}

// commandLine returns a rolldrill command that can be pasted into a shell.
func commandLine(arguments, flags []string) string {
	return shellescape.QuoteCommand(slices.Concat([]string{"rolldrill"}, arguments, flags))
}
