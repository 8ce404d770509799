package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/scenarios"
)

// suiteRunner is the run command.
type suiteRunner struct {
	player
	releases []string
	repeat   int
	explore  bool
	budget   int
}

func runCommand() *cobra.Command {
	r := &suiteRunner{}
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Play scenarios: files, folders or library names",
		Example: "  rolldrill run operator-upgrade --release new=builtin:starrocks@2+new-prestop\n" +
			"  rolldrill run upgrade.yaml --release old=./v1.10.2 --release new=./v1.11.0 --out results\n" +
			"  rolldrill run upgrade.yaml --explore --budget 20",
		Args:              cobra.MinimumNArgs(1),
		RunE:              func(cmd *cobra.Command, names []string) error { return r.run(cmd.Context(), names) },
		ValidArgsFunction: completeScenarioNames,
	}
	r.addFlags(cmd.Flags())
	r.addJobsFlag()
	r.addKeepFlag()
	r.addBaselineFlag()
	r.flags.StringArrayVar(&r.releases, "release", nil, "bind a release, as `NAME=REF`: a folder, or builtin:, go:, git:, image: or helm:")
	r.flags.IntVar(&r.repeat, "repeat", 1, "play each scenario `N` times; with --seed, each with the next seed")
	r.flags.Int64Var(&r.options.Seed, "seed", 0, "pick another order in which pods come and go")
	r.flags.BoolVar(&r.explore, "explore", false, "look for faults under which an invariant that passes fails")
	r.flags.IntVar(&r.budget, "budget", 30, "number of trials for --explore")
	return cmd
}

func completeScenarioNames(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, s := range scenarios.Library() {
		names = append(names, cobra.CompletionWithDesc(s.Name, s.Description))
	}
	return names, cobra.ShellCompDirectiveDefault
}

func (r *suiteRunner) run(ctx context.Context, names []string) error {
	flagsErr := r.applyFlags()
	if !r.explore {
		// Only trials are played side by side.
		r.jobs = 1
	}
	suite, suiteErr := r.loadSuite(ctx, names)
	b, err := r.begin(ctx, []error{flagsErr, suiteErr})
	if err != nil {
		return err
	}
	report, err := b.PlaySuite(ctx, suite)
	return r.finish(report, err)
}

// loadSuite finds the scenarios and binds their releases. Its error lists every mistake in all of them.
func (r *suiteRunner) loadSuite(ctx context.Context, names []string) (batch.Suite, error) {
	suite := batch.Suite{Repeat: r.repeat, AdvanceSeed: r.flags.Changed("seed")}
	if r.explore {
		suite.ExploreBudget = r.budget
	}
	var errs []error
	if r.repeat < 1 {
		errs = append(errs, fmt.Errorf("--repeat %d: want 1 or more", r.repeat))
	}
	if r.budget < 1 {
		errs = append(errs, fmt.Errorf("--budget %d: want 1 or more", r.budget))
	}
	for _, name := range names {
		found, err := scenarios.Find(name)
		suite.Scenarios = append(suite.Scenarios, found...)
		errs = append(errs, err)
	}
	severalRuns := len(suite.Scenarios)*r.repeat > 1 || r.explore
	if r.keep && severalRuns {
		errs = append(errs, errors.New("--keep is for a single run"))
	}
	for _, value := range r.releases {
		if err := bindRelease(&suite, value); err != nil {
			errs = append(errs, fmt.Errorf("--release %q: %w", value, err))
		}
	}
	for _, s := range suite.Scenarios {
		errs = append(errs, harness.Validate(ctx, s.Scenario, r.validationOptions()))
	}
	return suite, errors.Join(errs...)
}

// bindRelease applies one value of --release to a suite.
func bindRelease(suite *batch.Suite, value string) error {
	name, ref, _ := strings.Cut(value, "=")
	if name == "" || ref == "" {
		return errors.New("want NAME=REF")
	}
	binding := batch.Binding{Name: name, Ref: ref}
	suite.Bindings = append(suite.Bindings, binding)
	return binding.Apply(suite.Scenarios)
}
