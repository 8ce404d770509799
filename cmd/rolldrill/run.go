package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/clusters/fecontainer"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
	"github.com/rolldrill/rolldrill/scenarios"
)

type runner struct {
	flags    *pflag.FlagSet
	options  harness.Options
	releases []string
	out, fe  string
	repeat   int
	timeout  time.Duration
}

func runCommand() *cobra.Command {
	r := &runner{}
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Play scenarios: files, folders or library names",
		Example: "  rolldrill run operator-upgrade --release new=builtin:starrocks@2+new-prestop\n" +
			"  rolldrill run upgrade.yaml --release old=./v1.10.2 --release new=./v1.11.0 --out results",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error { return r.run(cmd.Context(), names) },
	}
	r.flags = cmd.Flags()
	r.flags.StringArrayVar(&r.releases, "release", nil, "bind a release, as `NAME=REF`: REF is a folder or builtin:NAME@N[+FLAW]")
	r.flags.StringVar(&r.out, "out", "", "`folder` for result.json, traces and logs (default: a temporary one, kept unless all pass)")
	r.flags.IntVar(&r.repeat, "repeat", 1, "play each scenario `N` times")
	r.flags.DurationVar(&r.timeout, "timeout", 30*time.Minute, "limit for each run")
	r.flags.Int64Var(&r.options.Seed, "seed", 0, "pick another order in which pods come and go")
	r.flags.DurationVar(&r.options.Patience, "patience", time.Minute, "how long a step may go without progress")
	r.flags.BoolVar(&r.options.WaitTimers, "wait-timers", false, "wait out the profile's timer horizon even where no timer is evident")
	r.flags.StringVar(&r.fe, "fe", "simulator", "what answers SQL: simulator, or `container[=IMAGE]` (default image: "+fecontainer.DefaultImage+")")
	machineFlags(r.flags, &r.options)
	return cmd
}

func machineFlags(flags *pflag.FlagSet, options *harness.Options) {
	flags.StringVar(&options.Kubernetes, "kubernetes", "", "Kubernetes `version` (default: $ROLLDRILL_KUBERNETES, then 1.34.3)")
	flags.StringVar(&options.Binaries, "binaries", "", "`folder` with etcd, kube-apiserver and kube-controller-manager (default: $ROLLDRILL_BINARIES)")
	flags.BoolVar(&options.NoSandbox, "no-sandbox", false, "run the operator on the host's network")
}

func (r *runner) run(ctx context.Context, names []string) error {
	found, err := r.prepare(ctx, names)
	if err != nil {
		return err
	}
	temporary := r.out == ""
	if temporary {
		if r.out, err = os.MkdirTemp("", "rolldrill-out-"); err != nil {
			return exit{statusInconclusive, err}
		}
	}
	// An earlier result must not stand for this one if the program is killed.
	if err := makeOut(r.out); err != nil {
		return err
	}

	var runs []result.Run
	taken := map[string]bool{}
	for _, s := range found {
		for i := 0; i < r.repeat && ctx.Err() == nil; i++ {
			run := r.play(ctx, s, filepath.Join(r.out, folderName(s.Name, taken)))
			reports.Print(os.Stdout, run)
			runs = append(runs, run)
		}
	}
	if len(runs) > 1 {
		reports.Summarize(os.Stdout, runs)
	}
	if len(runs) < len(found)*r.repeat {
		err = fmt.Errorf("%d runs were not started: %w", len(found)*r.repeat-len(runs), context.Cause(ctx))
	}
	if err = exitFor(runs, errors.Join(err, reports.Write(r.out, runs))); err == nil && temporary {
		_ = os.RemoveAll(r.out)
	}
	return err
}

// prepare finds the scenarios, binds the releases, and reports every mistake in all of them.
func (r *runner) prepare(ctx context.Context, names []string) ([]scenarios.Found, error) {
	var errs []error
	if r.repeat < 1 {
		errs = append(errs, fmt.Errorf("--repeat %d: want 1 or more", r.repeat))
	}
	if r.timeout <= 0 {
		errs = append(errs, fmt.Errorf("--timeout %s: want a positive duration", r.timeout))
	}
	if kind, image, named := strings.Cut(r.fe, "="); kind == "container" && (!named || image != "") {
		r.options.FE = fecontainer.ForRun(image)
	} else if r.fe != "simulator" {
		errs = append(errs, fmt.Errorf("--fe %q: want simulator, container or container=IMAGE", r.fe))
	}
	var all []scenarios.Found
	for _, name := range names {
		found, err := scenarios.Find(name)
		all, errs = append(all, found...), append(errs, err)
	}
	for _, binding := range r.releases {
		errs = append(errs, bind(all, binding))
	}
	var problems []string
	for _, s := range all {
		options := r.options
		options.Progress = func(line string) { fmt.Fprintln(os.Stderr, line) }
		errs = append(errs, harness.Validate(ctx, s.Scenario, options))
	}
	if ctx.Err() != nil {
		return nil, exit{statusInconclusive, context.Cause(ctx)}
	}
	if err := errors.Join(errs...); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if !slices.Contains(problems, line) {
				problems = append(problems, line)
			}
		}
		return nil, &harness.InputError{Problems: problems}
	}
	return all, nil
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
			if used[step.Operator] = true; step.Operator == name {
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

func (r *runner) play(ctx context.Context, s scenarios.Found, dir string) result.Run {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("--timeout of %s passed", r.timeout))
	defer cancel()
	progress := startProgress(s.Name)
	defer progress.stop()
	options := r.options
	options.Dir, options.Progress, options.Command = dir, progress.show, r.again(s)
	// An error is also among the run's doubts, and keeps it from passing.
	run, _ := harness.Run(ctx, s.Scenario, options)
	return run
}

// again is the command that repeats one scenario's run.
func (r *runner) again(s scenarios.Found) string {
	words := []string{"rolldrill", "run", s.Source}
	for _, binding := range r.releases {
		if name, ref, _ := strings.Cut(binding, "="); s.Releases[name] == ref {
			words = append(words, "--release", binding)
		}
	}
	r.flags.Visit(func(f *pflag.Flag) {
		if !slices.Contains([]string{"release", "out", "repeat"}, f.Name) {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		}
	})
	return shellescape.QuoteCommand(words)
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

func folderName(scenario string, taken map[string]bool) string {
	base := fmt.Sprintf("%.100s", unsafeInName.ReplaceAllString(scenario, "-"))
	name := base
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	taken[strings.ToLower(name)] = true
	return name
}

// makeOut also proves that the folder can be written to.
func makeOut(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = reports.Write(dir, nil)
	}
	if err != nil {
		return fmt.Errorf("--out %q: %w", dir, err)
	}
	return os.Remove(filepath.Join(dir, "result.json"))
}
