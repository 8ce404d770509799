package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
	"github.com/rolldrill/rolldrill/scenarios"
)

type runner struct {
	player
	releases       []string
	repeat, budget int
	explore        bool
}

func runCommand() *cobra.Command {
	r := &runner{}
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Play scenarios: files, folders or library names",
		Example: "  rolldrill run operator-upgrade --release new=builtin:starrocks@2+new-prestop\n" +
			"  rolldrill run upgrade.yaml --release old=./v1.10.2 --release new=./v1.11.0 --out results\n" +
			"  rolldrill run upgrade.yaml --explore --budget 20",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return r.run(cmd.Context(), names) },
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, s := range scenarios.Library() {
				names = append(names, cobra.CompletionWithDesc(s.Name, s.Description))
			}
			return names, cobra.ShellCompDirectiveDefault
		},
	}
	r.addFlags(cmd.Flags())
	r.addJobsFlag()
	r.addKeepFlag()
	r.flags.StringArrayVar(&r.releases, "release", nil, "bind a release, as `NAME=REF`: a folder, or builtin:, go:, git:, image: or helm:")
	r.flags.IntVar(&r.repeat, "repeat", 1, "play each scenario `N` times; with --seed, each with the next seed")
	r.flags.Int64Var(&r.options.Seed, "seed", 0, "pick another order in which pods come and go")
	r.flags.BoolVar(&r.explore, "explore", false, "look for faults under which an invariant that passes fails")
	r.flags.IntVar(&r.budget, "budget", 30, "number of trials for --explore")
	return cmd
}

func (r *runner) run(ctx context.Context, names []string) (err error) {
	found, errs := r.prepare(ctx, names)
	if err := r.begin(ctx, errs); err != nil {
		return err
	}
	var runs []result.Run
	var remarks []string
	played := 0
	for _, s := range found {
		for i := 0; i < r.repeat && ctx.Err() == nil; i++ {
			options := r.options
			if options.Seed = cmp.Or(options.Seed, s.Seed); r.flags.Changed("seed") {
				options.Seed += int64(i)
			}
			options.Command = r.again(rerun(s.Source, r.bound(s), options.Seed)...)
			run := r.play(ctx, s.Scenario, options, r.folder(s.Name))
			r.show(run)
			if runs, played = append(runs, run), played+1; r.explore {
				more, said, exploreErr := r.exploreFrom(ctx, s.Scenario, run)
				runs, remarks, err = append(runs, more...), append(remarks, said...), errors.Join(err, exploreErr)
			}
		}
	}
	if played < len(found)*r.repeat {
		err = errors.Join(err, fmt.Errorf("%d runs were not started: %w", len(found)*r.repeat-played, context.Cause(ctx)))
	}
	return r.finish(reports.New(runs, remarks...), err)
}

// prepare finds the scenarios, binds the releases, and returns every mistake in all of them.
func (r *runner) prepare(ctx context.Context, names []string) (all []scenarios.Found, errs []error) {
	if errs = r.checkFlags(); !r.explore {
		r.jobs = 1
	}
	if r.repeat < 1 {
		errs = append(errs, fmt.Errorf("--repeat %d: want 1 or more", r.repeat))
	}
	if r.budget < 1 {
		errs = append(errs, fmt.Errorf("--budget %d: want 1 or more", r.budget))
	}
	for _, name := range names {
		found, err := scenarios.Find(name)
		all, errs = append(all, found...), append(errs, err)
	}
	if r.keep && (len(all)*r.repeat > 1 || r.explore) {
		errs = append(errs, errors.New("--keep is for a single run"))
	}
	for _, binding := range r.releases {
		errs = append(errs, bind(all, binding))
	}
	for _, s := range all {
		errs = append(errs, harness.Validate(ctx, s.Scenario, r.checking()))
	}
	return all, errs
}

// bind refuses a name that no scenario uses: the run would pass on the default releases instead.
func bind(all []scenarios.Found, binding string) error {
	name, ref, _ := strings.Cut(binding, "=")
	if name == "" || ref == "" {
		return fmt.Errorf("--release %q: want NAME=REF", binding)
	}
	used := map[string]bool{}
	for i := range all {
		s := &all[i]
		for _, step := range slices.Concat(s.Setup, s.Steps) {
			named := cmp.Or(step.Operator, step.Install, cmp.Or(step.Exec, &harness.Exec{}).Release)
			if used[named] = true; named == name {
				if s.Releases == nil {
					s.Releases = map[string]string{}
				}
				s.Releases[name] = ref
			}
		}
	}
	if delete(used, ""); !used[name] && len(all) > 0 {
		return fmt.Errorf("--release %q: no step starts a release %q; they start: %s", binding, name, strings.Join(slices.Sorted(maps.Keys(used)), ", "))
	}
	return nil
}

// bound returns the bindings that a scenario took.
func (r *runner) bound(s scenarios.Found) []string {
	return slices.DeleteFunc(slices.Clone(r.releases), func(binding string) bool {
		name, ref, _ := strings.Cut(binding, "=")
		return s.Releases[name] != ref
	})
}

func rerun(source string, bindings []string, seed int64) []string {
	words := []string{"run", source}
	for _, binding := range bindings {
		words = append(words, "--release", binding)
	}
	if seed != 0 {
		words = append(words, fmt.Sprint("--seed=", seed))
	}
	return words
}
