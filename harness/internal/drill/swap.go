package drill

import (
	"context"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Install installs the CRDs of a release and its companions, and starts nothing.
func Install(r *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		d.evidence.CRDsReplaced()
		return d.installer.InstallCRDs(ctx, r)
	}
}

// Swap stops the running operator, if any, and then installs and starts a release. A companion that both have keeps running.
//
// From one version of a chart to another, Helm goes first: it may need the old operator's webhooks. That operator
// sees nothing of it.
func Swap(loaded *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		old, byHelm := d.programs.Find(trace.RoleOperator), d.helm.Upgrades(loaded)
		next := loaded
		if byHelm {
			old.Supersede()
			if err := upgradeChart(ctx, d, loaded); err != nil {
				return err
			}
			next = d.helm.Current()
		}
		if err := makeRoom(ctx, d, next, byHelm); err != nil {
			return err
		}
		if loaded.Chart == nil {
			d.helm.Forget()
			return d.launch(ctx, next)
		}
		if err := upgradeChart(ctx, d, loaded); err != nil {
			return err
		}
		return d.launch(ctx, d.helm.Current())
	}
}

// makeRoom stops and uninstalls the operator, and the companions that the next release does not have.
func makeRoom(ctx context.Context, d *Drill, next *release.Release, upgradedByHelm bool) error {
	if old := d.programs.Find(trace.RoleOperator); old != nil {
		if err := d.uninstall(ctx, old, upgradedByHelm); err != nil {
			return err
		}
		if err := d.installer.Disown(ctx); err != nil {
			return err
		}
		if err := d.installer.Prune(ctx, old.Release, next); err != nil {
			return err
		}
	}
	for _, p := range d.programs.Running() {
		if slices.ContainsFunc(next.Companions, p.Release.Same) {
			continue
		}
		if err := d.uninstall(ctx, p, upgradedByHelm); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drill) uninstall(ctx context.Context, p *program.Program, upgradedByHelm bool) error {
	d.programs.Stop(p)
	if err := d.installer.Uninstall(ctx, p.Release, upgradedByHelm); err != nil {
		return err
	}
	// The API server must know that the release's webhooks have gone, before it is asked to delete the pod.
	// And a write that the program sent before it was stopped may still be renewing its lock.
	if err := d.settler.AwaitThreads(ctx); err != nil {
		return err
	}
	if err := d.programs.Workloads.ScaleDown(ctx, p.Release); err != nil {
		return err
	}
	return p.DeleteLocks(ctx)
}

// launch installs and starts an operator, and those of its companions that are not running.
//
// A kind with a conversion webhook cannot be read before its program runs. So all programs start first, and
// their writes to custom resources are held until the recorder is watching.
func (d *Drill) launch(ctx context.Context, operator *release.Release) error {
	companions := slices.Clone(operator.Companions)
	for _, p := range d.programs.Running() {
		companions = slices.DeleteFunc(companions, p.Release.Same)
	}
	d.watcher.SuspendCustom()
	resumeWrites := d.programs.HoldWrites()
	defer resumeWrites()

	releases := append(slices.Clone(companions), operator)
	if err := installAll(ctx, d, releases); err != nil {
		return err
	}
	// The API server learns of new CRDs and RBAC through watches of its own.
	if err := d.settler.AwaitThreads(ctx); err != nil {
		return err
	}
	for _, r := range companions {
		if _, err := d.programs.Start(ctx, r, trace.RoleCompanion); err != nil {
			return err
		}
	}
	if _, err := d.programs.Start(ctx, operator, trace.RoleOperator); err != nil {
		return err
	}
	for _, p := range d.programs.Running() {
		if !slices.Contains(releases, p.Release) {
			continue
		}
		if err := d.awaitWebhooks(ctx, p); err != nil {
			return err
		}
	}
	return d.followCRDs(ctx, true)
}

// installAll installs releases, of which the operator's is the last, and gives each its pod.
// Webhooks go last, since nothing answers them yet.
func installAll(ctx context.Context, d *Drill, releases []*release.Release) error {
	for _, r := range releases {
		if err := d.installer.Install(ctx, r); err != nil {
			return err
		}
	}
	if err := ensureControllers(ctx, d); err != nil {
		return err
	}
	// If two workloads have one name, the operator's keeps it.
	for _, r := range slices.Backward(releases) {
		if err := d.programs.Workloads.ScaleUp(ctx, r); err != nil {
			return err
		}
	}
	if err := d.programs.Workloads.DeleteUnused(ctx); err != nil {
		return err
	}
	for _, r := range releases {
		if err := d.installer.InstallWebhooks(ctx, r); err != nil {
			return err
		}
		if err := d.programs.Webhooks.Prepare(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// ensureControllers starts the controllers if no step has yet. Those that run are not started again for new
// CRDs before the programs are up, since the garbage collector may need a conversion webhook.
func ensureControllers(ctx context.Context, d *Drill) error {
	if d.installer.CRDs.Polled() {
		return nil
	}
	if _, err := d.installer.CRDs.Poll(ctx); err != nil {
		return err
	}
	return d.backend.StartControllers(ctx)
}
