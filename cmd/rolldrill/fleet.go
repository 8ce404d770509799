package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// fleetFlags say where a user's resources are.
type fleetFlags struct{ harness.Fleet }

func (f *fleetFlags) add(flags *pflag.FlagSet, live bool) {
	flags.StringArrayVarP(&f.Paths, "filename", "f", nil, "`file` or folder of resources, or - for standard input; may be repeated")
	flags.StringVar(&f.Profile, "profile", "", "a built-in profile or a file (default: detected from the kinds)")
	flags.StringVar(&f.From, "from", "", "the old release's `REF`")
	flags.StringVar(&f.To, "to", "", "the new release's `REF`")
	if live {
		flags.StringVar(&f.Context, "context", "", "read a live cluster through this kubeconfig `context`; nothing is written to it")
		flags.StringVar(&f.Kubeconfig, "kubeconfig", "", "`file` that has the context (default: as for kubectl)")
		flags.StringVarP(&f.Namespace, "namespace", "n", "", "read only this namespace of the live cluster")
	}
}

// scenario takes further paths, as a shell's "-f *.yaml" gives them.
func (f *fleetFlags) scenario(ctx context.Context, more []string) (harness.Scenario, error) {
	switch f.Paths = append(f.Paths, more...); {
	case (len(f.Paths) == 0) == (f.Context == ""):
		return harness.Scenario{}, errors.New("give the resources with -f, or else a live cluster with --context")
	case f.Context == "" && f.Kubeconfig+f.Namespace != "":
		return harness.Scenario{}, errors.New("--kubeconfig and --namespace need --context: no cluster is read unless it is named")
	}
	s, err := f.Scenario(ctx)
	if _, bad := errors.AsType[*harness.InputError](err); err != nil && !bad {
		err = exit{statusInconclusive, err}
	}
	return s, err
}

func preflightCommand() *cobra.Command {
	var p player
	var fleet fleetFlags
	var startTimes []string
	cmd := &cobra.Command{
		Use:   "preflight --from REF --to REF -f FILE_OR_DIR...",
		Short: "Say what an upgrade would restart in a fleet, with no scenario file",
		Example: "  kubectl get starrocksclusters,sts,svc,cm,secrets,pods -A -o yaml > fleet.yaml\n" +
			"  rolldrill preflight --from ./v1.10.2 --to ./v1.11.0 -f fleet.yaml --start-time fe=2m --start-time 5m",
		RunE: func(cmd *cobra.Command, more []string) error {
			ctx := cmd.Context()
			times, errs := parseStartTimes(startTimes)
			s, err := fleet.scenario(ctx, more)
			if _, cannotRun := errors.AsType[exit](err); cannotRun {
				return err
			}
			if errs = append(append(errs, err), p.checkFlags()...); err == nil {
				errs = append(errs, harness.Validate(ctx, s.Preflight(times), p.checking()))
			}
			if err := p.begin(ctx, errs); err != nil {
				return err
			}
			p.options.Command = p.again(append([]string{"preflight"}, more...)...)
			run := p.play(ctx, s.Preflight(times), p.options, "preflight")
			p.show(run)
			remarks, err := p.propose(s, run)
			return p.finish(reports.New([]result.Run{run}, remarks...), err)
		},
	}
	p.addFlags(cmd.Flags())
	p.addKeepFlag()
	fleet.add(cmd.Flags(), true)
	cmd.Flags().StringArrayVar(&startTimes, "start-time", nil, "how long a pod takes to restart in production, as `[COMPONENT=]DURATION`")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))
	return cmd
}

func parseStartTimes(values []string) (times map[string]time.Duration, errs []error) {
	times = map[string]time.Duration{}
	for _, value := range strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' }) {
		i := strings.Index(value, "=")
		length, err := time.ParseDuration(value[i+1:])
		if times[value[:max(i, 0)]] = length; err != nil || length < time.Second {
			errs = append(errs, fmt.Errorf("--start-time %q: want a duration of a second or more, as in 90s or fe=2m", value))
		}
	}
	return times, errs
}

// propose saves a staged plan, if clusters roll together.
func (p *player) propose(s harness.Scenario, run result.Run) (remarks []string, err error) {
	together, estimated := false, false
	for _, tenant := range run.Tenants {
		together, estimated = together || tenant.RollsWith != nil, estimated || tenant.WindowSeconds > 0
	}
	if len(run.Restarts) > 0 && !estimated {
		remarks = append(remarks, "For an estimate of the maintenance window, give --start-time for each component that rolls.")
	}
	staged, possible := s.Staged(run)
	if !together {
		return remarks, nil
	} else if !possible {
		return append(remarks, "Clusters roll at once, and the profile has no pause switch with which to stage them."), nil
	}
	var order []string
	for _, step := range staged.Steps {
		if step.Resume != "" {
			order = append(order, step.Resume)
		}
	}
	file := filepath.Join(p.out, "plan", "staged-upgrade.yaml")
	return append(remarks, fmt.Sprintf("Staged plan: pause %s; upgrade; resume them in that order. Rehearse it: rolldrill run %s",
		strings.Join(order, ", "), shellescape.Quote(file))), staged.Save(file)
}

func importCommand() *cobra.Command {
	var fleet fleetFlags
	var out string
	cmd := &cobra.Command{
		Use:   "import -f DUMP --out DIR",
		Short: "Turn a dump into a scenario folder that holds no secret",
		Example: "  kubectl get starrocksclusters,sts,svc,cm,secrets,pods -o yaml | rolldrill import -f - --out incident\n" +
			"  rolldrill import --context production -n analytics --out incident",
		RunE: func(cmd *cobra.Command, more []string) error {
			s, err := fleet.scenario(cmd.Context(), more)
			if err != nil {
				return err
			}
			s.Name = "incident"
			return saveNew(s, out, "scenario.yaml", "objects.yaml", "profile.yaml")
		},
	}
	fleet.add(cmd.Flags(), true)
	cmd.Flags().StringVar(&out, "out", "", "`folder` to write")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return cmd
}

func initCommand() *cobra.Command {
	var fleet fleetFlags
	var out string
	cmd := &cobra.Command{
		Use:     "init -f FILE...",
		Short:   "Write a starting scenario, and a profile if none is built in, for your resources",
		Example: "  rolldrill init -f config/samples/cache.yaml --from git:.@v1.0.0 --to git:.@HEAD",
		RunE: func(cmd *cobra.Command, more []string) error {
			s, err := fleet.scenario(cmd.Context(), more)
			if err != nil {
				return err
			}
			s.Setup, s.Steps = []harness.Step{{Operator: "old"}}, []harness.Step{{Operator: "new"}}
			for _, path := range fleet.Paths {
				if s.Setup = append(s.Setup, harness.Step{Apply: path}); path == "-" {
					return errors.New("a scenario cannot name standard input; give a file, or use import")
				}
			}
			return saveNew(s, out, "scenario.yaml", "profile.yaml")
		},
	}
	fleet.add(cmd.Flags(), false)
	cmd.Flags().StringVar(&out, "out", ".", "`folder` to write")
	return cmd
}

// saveNew saves a scenario as the first of the files, if none of them exists.
func saveNew(s harness.Scenario, dir string, files ...string) error {
	for _, name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && (name != "profile.yaml" || s.Profile == name) {
			return fmt.Errorf("%s exists; move it, or choose another --out", filepath.Join(dir, name))
		}
	}
	file := filepath.Join(dir, files[0])
	if err := s.Save(file); err != nil {
		return err
	}
	for _, note := range s.Notes() {
		fmt.Println("note:", result.Plain(note))
	}
	command := "rolldrill run " + shellescape.Quote(file)
	for _, name := range []string{"old", "new"} {
		if s.Releases[name] == "" {
			command += " --release " + name + "=REF"
		}
	}
	fmt.Printf("wrote %s; play it with:\n  %s\n", file, command)
	return nil
}
