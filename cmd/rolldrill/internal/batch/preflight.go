package batch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// Preflight is the upgrade of a user's fleet.
type Preflight struct {
	// Upgrade is the scenario that harness.Fleet made.
	Upgrade harness.Scenario
	// StartTimes are those of harness.Scenario.Preflight.
	StartTimes map[string]time.Duration
	// Command is the command line that repeats the preflight.
	Command string
}

// PlayPreflight plays a preflight. If clusters roll at once, it also saves a plan that upgrades them one by one.
func (b *Batch) PlayPreflight(ctx context.Context, p Preflight) (reports.Report, error) {
	options := b.Options
	options.Command = p.Command
	run := b.playIn(ctx, "preflight", p.Upgrade.Preflight(p.StartTimes), options)
	b.Finished(run)

	var remarks []string
	hasEstimate := slices.ContainsFunc(run.Tenants, func(t result.Tenant) bool { return t.WindowSeconds > 0 })
	if len(run.Restarts) > 0 && !hasEstimate {
		remarks = append(remarks, "For an estimate of the maintenance window, give --start-time for each component that rolls.")
	}
	rollTogether := slices.ContainsFunc(run.Tenants, func(t result.Tenant) bool { return t.RollsWith != nil })
	if !rollTogether {
		return reports.New([]result.Run{run}, remarks...), nil
	}
	remark, err := b.saveStagedPlan(p.Upgrade, run)
	remarks = append(remarks, remark)
	return reports.New([]result.Run{run}, remarks...), err
}

// saveStagedPlan returns a remark that describes the plan, or that says why there is none.
func (b *Batch) saveStagedPlan(upgrade harness.Scenario, run result.Run) (remark string, err error) {
	staged, possible := upgrade.Staged(run)
	if !possible {
		return "Clusters roll at once, and the profile has no pause switch with which to stage them.", nil
	}
	var order []string
	for _, step := range staged.Steps {
		if step.Resume != "" {
			order = append(order, step.Resume)
		}
	}
	const maxNamed = 5
	if len(order) > maxNamed {
		order = append(order[:maxNamed], fmt.Sprintf("and the %d more that the plan lists", len(order)-maxNamed))
	}
	file := filepath.Join(b.Out, "plan", "staged-upgrade.yaml")
	remark = fmt.Sprintf("Staged plan: pause %s; upgrade; resume them in that order. Rehearse it: rolldrill run %s",
		strings.Join(order, ", "), shellescape.Quote(file))
	return remark, staged.Save(file)
}
