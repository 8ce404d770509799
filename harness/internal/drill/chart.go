package drill

import (
	"context"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/helm"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// hookPoll is how often the pods of Helm's hooks move on.
const hookPoll = 100 * time.Millisecond

// HelmUpgrade upgrades the running operator's chart, and leaves that operator running. It then sees all changes at once.
func HelmUpgrade(next *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		d.evidence.CRDsReplaced()
		thaw := d.programs.Find(trace.RoleOperator).Supersede()
		defer thaw()
		if err := upgradeChart(ctx, d, next); err != nil {
			return err
		}
		return d.followCRDs(ctx, true)
	}
}

// upgradeChart has Helm install or upgrade a chart, unless it is the one that Helm has.
func upgradeChart(ctx context.Context, d *Drill, next *release.Release) error {
	if d.helm.Has(next) {
		return nil
	}
	if d.helm.Current() != nil && !d.helm.Upgrades(next) {
		if err := withHooks(ctx, d, func() error { return d.helm.Uninstall(ctx, next) }); err != nil {
			return err
		}
	}
	// A kind with a conversion webhook cannot be read before its program runs.
	if next.Converts() {
		d.watcher.SuspendCustom()
	}
	if err := d.installer.PrepareForChart(ctx, next); err != nil {
		return err
	}
	if err := ensureControllers(ctx, d); err != nil {
		return err
	}
	if d.helm.Upgrades(next) {
		if err := readUnderNewCRDs(ctx, d, next); err != nil {
			return err
		}
	}
	d.config.Progress("  helm upgrade --install " + next.Label)
	return withHooks(ctx, d, func() error { return d.helm.Upgrade(ctx, next) })
}

// readUnderNewCRDs records what a chart's CRDs prune and default, so that this is not taken for part of the chart's own edits.
func readUnderNewCRDs(ctx context.Context, d *Drill, next *release.Release) error {
	if err := d.settler.AwaitThreads(ctx); err != nil {
		return err
	}
	if !next.Converts() {
		return d.followCRDs(ctx, false)
	}
	return d.watcher.RereadWhatItCan(ctx)
}

// withHooks runs a command of Helm's, and meanwhile plays the kubelet for its hooks.
func withHooks(ctx context.Context, d *Drill, command func() error) error {
	done := make(chan error)
	go func() { done <- command() }()
	var hookErr error
	for {
		select {
		case err := <-done:
			if err != nil && hookErr != nil {
				return hookErr
			}
			return err
		case <-time.After(hookPoll):
			hookErr = moveHooks(ctx, d)
		}
	}
}

func moveHooks(ctx context.Context, d *Drill) error {
	transitions, err := helm.HookTransitions(ctx, d.clients.Admin, d.backend.Held)
	if err != nil {
		return err
	}
	for _, transition := range transitions {
		if err := transition.Apply(ctx); err != nil {
			return err
		}
	}
	return nil
}
