package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// preflightRunner is the preflight command.
type preflightRunner struct {
	player
	fleet      fleetFlags
	startTimes []string
	fix        bool
	budget     int
	// played counts the runs that have begun. They come one after another.
	played int
}

func preflightCommand() *cobra.Command {
	r := &preflightRunner{}
	cmd := &cobra.Command{
		Use:   "preflight --from REF --to REF [-f FILE_OR_DIR]...",
		Short: "Say what an upgrade would restart in a fleet, with no scenario file",
		Example: "  kubectl get starrocksclusters,sts,svc,cm,secrets,pods -A -o yaml > fleet.yaml\n" +
			"  rolldrill preflight --from ./v1.10.2 --to ./v1.11.0 -f fleet.yaml --start-time fe=2m --start-time 5m\n" +
			"  rolldrill preflight --from 'helm:./db-1.0.0.tgz?values=shop.yaml' --to 'helm:./db-1.1.0.tgz?values=shop.yaml'",
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) },
	}
	r.addFlags(cmd.Flags())
	r.addKeepFlag()
	r.addBaselineFlag()
	r.fleet.addFlags(r.flags)
	r.fleet.addLiveClusterFlags(r.flags)
	r.flags.StringArrayVar(&r.startTimes, "start-time", nil, "how long a pod takes to restart in production, as `[COMPONENT=]DURATION`")
	r.flags.BoolVar(&r.fix, "fix", false, "look for an edit under which the upgrade restarts nothing, and play it")
	r.flags.IntVar(&r.budget, "budget", 12, "play `N` runs at most to find a fix, and as many to find a staged plan")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return cmd
}

func (r *preflightRunner) run(ctx context.Context, args []string) error {
	startTimes, timesErr := parseStartTimes(r.startTimes)
	upgrade, fleetErr := r.fleet.load(ctx, args)
	if _, unreadable := errors.AsType[exitError](fleetErr); unreadable {
		return fleetErr
	}
	flagsErr := r.applyFlags()
	mistakes := []error{timesErr, fleetErr, flagsErr}
	if r.budget < 0 {
		mistakes = append(mistakes, fmt.Errorf("--budget %d: want 0 or more", r.budget))
	}
	if r.keep && r.fix {
		mistakes = append(mistakes, errors.New("--keep is for a single run, and --fix plays several"))
	}
	if fleetErr == nil {
		mistakes = append(mistakes, harness.Validate(ctx, upgrade.Preflight(startTimes), r.validationOptions()))
	}
	b, err := r.begin(ctx, mistakes)
	if err != nil {
		return err
	}
	b.Play = r.announcingRemedies
	command := commandLine(append([]string{"preflight"}, args...), flagsToRepeat(r.flags))
	report, err := b.PlayPreflight(ctx, batch.Preflight{
		Upgrade: upgrade, StartTimes: startTimes, Command: command, Fix: r.fix, Budget: r.budget, KubeContext: r.fleet.Context,
	})
	return r.finish(report, err)
}

// announcingRemedies is play. Before the second run it gives the advice of the first, since the remedies of a large fleet take long.
func (r *preflightRunner) announcingRemedies(ctx context.Context, s harness.Scenario, options harness.Options) result.Run {
	r.played++
	if r.played == 2 && len(r.unprinted) > 0 {
		advice, headline := r.unprinted[0].Conclusion()
		printProgress(advice.Word() + "  " + headline)
		printProgress("Remedies are tried next. Ctrl-C ends that and keeps this result; --budget 0 leaves them out.")
	}
	return r.play(ctx, s, options)
}

// parseStartTimes reads values such as "fe=2m,90s". A time for all components has the key "".
// A component with a bad time is still returned, so that a mistake in its name is reported too.
func parseStartTimes(values []string) (map[string]time.Duration, error) {
	times := map[string]time.Duration{}
	var errs []error
	for value := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if value == "" {
			continue
		}
		component, text, named := strings.Cut(value, "=")
		if !named {
			component = ""
			text = value
		}
		duration, err := time.ParseDuration(text)
		if err != nil || duration < time.Second {
			errs = append(errs, fmt.Errorf("--start-time %q: want a duration of a second or more, as in 90s or fe=2m", value))
		}
		times[component] = duration
	}
	return times, errors.Join(errs...)
}
