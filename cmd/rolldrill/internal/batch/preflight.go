package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/remedy"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// Preflight is the upgrade of a user's fleet.
type Preflight struct {
	// Upgrade is the scenario that harness.Fleet made.
	Upgrade harness.Scenario
	// StartTimes are those of harness.Scenario.Preflight.
	StartTimes map[string]time.Duration
	// Part, if set, is the preflight of some of the fleet, and is played in place of the whole.
	Part *harness.Scenario
	// Command is the command line that repeats the preflight.
	Command string
	// Fix, Budget and KubeContext are those of a remedy.Request.
	Fix         bool
	Budget      int
	KubeContext string
}

// PlayPreflight plays a preflight, and then the remedies that it calls for.
func (b *Batch) PlayPreflight(ctx context.Context, p Preflight) (reports.Report, error) {
	if p.Fix {
		b.shareSetups()
	}
	return b.followUp(ctx, p, b.playFleet(ctx, p))
}

func (b *Batch) playFleet(ctx context.Context, p Preflight) result.Run {
	s := p.Upgrade.Preflight(p.StartTimes)
	if p.Part != nil {
		s = *p.Part
	}
	options := b.Options
	options.Command = p.Command
	run := b.playIn(ctx, shard.RunDir, s, options)
	b.Finished(run)
	return run
}

// followUp reports the run of a preflight, with its remedies.
func (b *Batch) followUp(ctx context.Context, p Preflight, run result.Run) (reports.Report, error) {
	var remarks []string
	hasEstimate := slices.ContainsFunc(run.Tenants, func(t result.Tenant) bool { return t.WindowSeconds > 0 })
	if len(run.Restarts) > 0 && !hasEstimate {
		remarks = append(remarks, "For an estimate of the maintenance window, give --start-time for each component that rolls.")
	}
	switch {
	case p.Fix || run.Coverage.Partial() || !slices.ContainsFunc(run.Findings, mayBeAvoidable):
	case run.Coverage != nil:
		remarks = append(remarks, "To look for an edit that avoids this, play the fleet with --fix, and without --shard or --by-shape.")
	default:
		remarks = append(remarks, "To look for an edit that avoids this: "+p.Command+" --fix")
	}
	// The remedies may take far longer than the preflight, whose result must not be lost if they are killed.
	report := reports.New([]result.Run{run}, remarks...)
	if err := report.Write(b.Out); err != nil {
		return report, err
	}
	b.meter.expect(atMost, remedyRuns(p, run), 1)
	first := sync.OnceFunc(func() { b.showProgress(ctx) })
	play := func(ctx context.Context, s harness.Scenario, options harness.Options) result.Run {
		first()
		return b.playMetered(ctx, s, options)
	}
	offered, err := remedy.Offer(ctx, remedy.Request{
		Upgrade: p.Upgrade, Run: run, Options: b.Options, Play: play, Out: b.Out, Fix: p.Fix, Budget: p.Budget, KubeContext: p.KubeContext,
	})
	report.Remarks = append(report.Remarks, offered...)
	return report, err
}

// remedyRuns is the most that the remedies may play: a budget for the fix, and one for the staged plan.
func remedyRuns(p Preflight, run result.Run) int {
	runs := 0
	if p.Fix {
		runs += p.Budget
	}
	if slices.ContainsFunc(run.Tenants, func(t result.Tenant) bool { return t.RollsWith != nil }) {
		runs += p.Budget
	}
	return runs
}

func mayBeAvoidable(f result.Finding) bool {
	return f.Changes != nil && (f.Severity == result.Stop || f.Kind == "restart" || f.Kind == "latent")
}
