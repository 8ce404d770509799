package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// preflightRunner is the preflight command.
type preflightRunner struct {
	player
	fleet      fleetFlags
	division   divisionFlags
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
			"  rolldrill preflight --from 'helm:./db-1.0.0.tgz?values=shop.yaml' --to 'helm:./db-1.1.0.tgz?values=shop.yaml'\n" +
			"  rolldrill preflight --from ./v1.10.2 --to ./v1.11.0 -f fleet.yaml --by-shape --shard 1/2 --out shard-1\n" +
			"  rolldrill preflight --merge shard-1 shard-2 --out all",
		PreRunE: r.requireReleases,
		RunE:    func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) },
	}
	r.addFlags(cmd.Flags())
	r.addKeepFlag()
	r.addBaselineFlag()
	r.fleet.addFlags(r.flags)
	r.fleet.addLiveClusterFlags(r.flags)
	r.flags.StringArrayVar(&r.startTimes, "start-time", nil, "how long a pod takes to restart in production, as `[COMPONENT=]DURATION`")
	r.flags.BoolVar(&r.fix, "fix", false, "look for an edit under which the upgrade restarts nothing, and play it")
	r.flags.IntVar(&r.budget, "budget", 12, "play `N` runs at most to find a fix, and as many to find a staged plan")
	r.division.addFlags(r.flags)
	return cmd
}

// requireReleases comes after the flags have been parsed, since a merge needs no release.
func (r *preflightRunner) requireReleases(cmd *cobra.Command, _ []string) error {
	if r.mergesOnly() {
		return nil
	}
	return errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to"))
}

func (r *preflightRunner) run(ctx context.Context, args []string) error {
	if r.division.mergeDirs != nil {
		return r.merge(ctx, args)
	}
	job, err := r.prepare(ctx, args)
	if _, unreadable := errors.AsType[exitError](err); unreadable {
		return err
	}
	b, err := r.begin(ctx, []error{err})
	if err != nil {
		return err
	}
	b.Play = r.announcingRemedies
	if r.flags.Changed("shard") {
		return r.playShard(ctx, b, job)
	}
	report, err := b.PlayPreflight(ctx, job.Preflight)
	return r.finish(report, err)
}

// A preflightJob is what there is to play. It has a record only if the fleet was divided.
type preflightJob struct {
	batch.Preflight
	record shard.Record
}

// prepare reads and checks the input. An exitError means that the fleet could not be read, and any other error lists the mistakes.
func (r *preflightRunner) prepare(ctx context.Context, args []string) (preflightJob, error) {
	startTimes, timesErr := parseStartTimes(r.startTimes)
	upgrade, fleetErr := r.fleet.load(ctx, args)
	if _, unreadable := errors.AsType[exitError](fleetErr); unreadable {
		return preflightJob{}, fleetErr
	}
	flagsErr := r.applyFlags()
	which, divisionErr := r.checkDivision()
	mistakes := []error{timesErr, fleetErr, flagsErr, divisionErr}
	if r.budget < 0 {
		mistakes = append(mistakes, fmt.Errorf("--budget %d: want 0 or more", r.budget))
	}
	if r.keep && r.fix {
		mistakes = append(mistakes, errors.New("--keep is for a single run, and --fix plays several"))
	}
	flags := flagsToRepeat(r.flags)
	if which.Count > 1 {
		flags = append(flags, "--shard="+r.division.shard)
	}
	job := preflightJob{Preflight: batch.Preflight{
		Upgrade: upgrade, StartTimes: startTimes, Fix: r.fix, Budget: r.budget, KubeContext: r.fleet.Context,
		Command: commandLine(append([]string{"preflight"}, args...), flags),
	}}
	switch {
	case fleetErr != nil:
	case r.divides():
		division := harness.Division{Shard: which.Index, Shards: which.Count, ByShape: r.division.byShape}
		part, err := upgrade.Preflight(startTimes).Divide(ctx, division, r.validationOptions())
		mistakes = append(mistakes, err)
		job.Part = part.Scenario
		job.record = shard.Record{Shard: which.Index, Shards: which.Count, Inputs: r.inputs(part, startTimes), Empty: part.Scenario == nil}
	default:
		mistakes = append(mistakes, harness.Validate(ctx, upgrade.Preflight(startTimes), r.validationOptions()))
	}
	return job, errors.Join(mistakes...)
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
