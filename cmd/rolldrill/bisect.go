package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/scenarios"
)

// bisectRunner is the bisect command.
type bisectRunner struct {
	player
	good, bad string
	fleet     fleetFlags
	releases  []string
}

func bisectCommand() *cobra.Command {
	r := &bisectRunner{}
	cmd := &cobra.Command{
		Use:   "bisect --good git:REPO@REV --bad git:REPO@REV (SCENARIO | -f FILE...)",
		Short: "Find the first commit at which a scenario or a preflight fails",
		Example: "  rolldrill bisect --good git:.@v1.10.2 --bad git:.@v1.11.0 -f cluster.yaml\n" +
			"  rolldrill bisect --good git:.@v1.10.2 --bad git:.@HEAD upgrade.yaml --release old=./v1.9.0",
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) },
	}
	r.addFlags(cmd.Flags())
	r.fleet.addFileFlags(r.flags)
	r.flags.StringVar(&r.good, "good", "", "a revision that passes, as `git:REPO@REV`; it is also the old release")
	r.flags.StringVar(&r.bad, "bad", "", "a later revision that fails, as `git:REPO@REV`")
	r.flags.StringArrayVar(&r.releases, "release", nil, "bind a release that stays the same, as `NAME=REF`")
	r.flags.Int64Var(&r.options.Seed, "seed", 0, "pick another order in which pods come and go")
	cobra.CheckErr(cmd.MarkFlagRequired("good"))
	cobra.CheckErr(cmd.MarkFlagRequired("bad"))
	return cmd
}

func (r *bisectRunner) run(ctx context.Context, args []string) error {
	flagsErr := r.applyFlags()
	search, searchErr := r.prepare(ctx, args)
	b, err := r.begin(ctx, []error{flagsErr, searchErr})
	if err != nil {
		return err
	}
	report, err := b.PlayBisection(ctx, search)
	err = errors.Join(err, r.publish(report))
	r.pointToReport()
	switch {
	case errors.Is(err, batch.ErrWrongEnd):
		return err
	case err != nil:
		return exitError{statusInconclusive, err}
	}
	return nil
}

// prepare checks the input, which builds both ends, and reads the commits between them.
func (r *bisectRunner) prepare(ctx context.Context, args []string) (search batch.Bisection, err error) {
	var goodErr, badErr error
	search.Good, goodErr = parseEnd("good", r.good)
	search.Bad, badErr = parseEnd("bad", r.bad)
	found, scenarioErr := r.loadScenario(ctx, args)
	if err := errors.Join(goodErr, badErr, scenarioErr); err != nil {
		return search, err
	}
	search.Varied, err = batch.VariedRelease(found.Scenario)
	if err != nil {
		return search, err
	}
	suite := batch.Suite{Scenarios: []scenarios.Found{found}}
	// A scenario need not have an old release.
	_ = bindRelease(&suite, "old="+r.good)
	for _, value := range r.releases {
		if strings.HasPrefix(value, search.Varied+"=") {
			return search, fmt.Errorf("--release %q: bisect binds %s to each commit", value, search.Varied)
		}
		if err := bindRelease(&suite, value); err != nil {
			return search, fmt.Errorf("--release %q: %w", value, err)
		}
	}
	search.Scenario = suite.Scenarios[0].Scenario
	search.Command = r.commandFor(suite, search.Varied, args)

	search.History, err = bisect.ReadHistory(ctx, search.Good, search.Bad)
	if err != nil {
		return search, err
	}
	options := r.validationOptions()
	return search, errors.Join(harness.Validate(ctx, search.With(r.good), options), harness.Validate(ctx, search.With(r.bad), options))
}

func parseEnd(flag, value string) (bisect.Ref, error) {
	ref, err := bisect.ParseRef(value)
	if err != nil {
		return ref, fmt.Errorf("--%s %q: %w", flag, value, err)
	}
	return ref, nil
}

// loadScenario returns the one that is named, or else the preflight of the files. That has no Source.
func (r *bisectRunner) loadScenario(ctx context.Context, args []string) (scenarios.Found, error) {
	if r.fleet.Paths != nil {
		upgrade, err := r.fleet.load(ctx, args)
		return scenarios.Found{Scenario: upgrade.Preflight(nil)}, err
	}
	if len(args) != 1 || r.fleet.Profile != "" || r.fleet.KeepValues != nil {
		return scenarios.Found{}, errors.New("give one scenario, or else resources with -f and perhaps --profile and --keep-value")
	}
	found, err := scenarios.Find(args[0])
	if err != nil {
		return scenarios.Found{}, err
	}
	if len(found) != 1 {
		return scenarios.Found{}, fmt.Errorf("%s has %d scenarios; bisect takes one", args[0], len(found))
	}
	return found[0], nil
}

// commandFor returns a function that gives the run or preflight command for one commit.
func (r *bisectRunner) commandFor(suite batch.Suite, varied string, args []string) func(ref string) string {
	found, flags := suite.Scenarios[0], flagsToRepeat(r.flags)
	return func(ref string) string {
		if found.Source == "" {
			return commandLine(slices.Concat([]string{"preflight", "--from", found.Releases["old"], "--to", ref}, args), flags)
		}
		bindings := append(batch.InEffect(suite.Bindings, found.Scenario), batch.Binding{Name: varied, Ref: ref})
		return commandLine(runArguments(batch.Rerun{Source: found.Source, Bindings: bindings, Seed: r.options.Seed}), flags)
	}
}
