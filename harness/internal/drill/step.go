package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Step is one action, after which the system settles.
type Step struct {
	trace.Step
	// Place is where the step was written.
	Place string
	Run   Action
	// Until, if not 0, ends the step once that many pods have gone down in it.
	Until int
}

// Action is what a step does.
type Action = func(context.Context, *Drill) error

// take plays one step and saves the logs. If waiting was given up, the error gets the end of the operator's log.
func (d *Drill) take(ctx context.Context, step Step) error {
	if step.onlyLooks() {
		return look(ctx, d, step)
	}
	err := d.playStep(ctx, step)
	if _, gaveUp := errors.AsType[settle.GaveUp](err); gaveUp {
		err = d.programs.Blame(err)
	}
	return errors.Join(err, saveLogs(d.backend.Site().Scratch, d.config.Logs, d.journal.Secrets))
}

// playStep is the way of one step through the parts.
func (d *Drill) playStep(ctx context.Context, step Step) error {
	step.Partial = step.Until > 0
	d.journal.Add(trace.Event{Step: &step.Step})
	judged := !step.Setup && !step.Epilogue
	d.evidence.BeginStep(judged)
	d.settler.BeginStep(judged)

	if err := step.Run(ctx, d); err != nil {
		return err
	}
	if err := d.followCRDs(ctx, false); err != nil {
		return err
	}
	outcome, err := d.settler.Advance(ctx, step.Until)
	if err != nil {
		return err
	}
	d.recordOutcome(step, outcome)
	if err := d.checkHealth(); err != nil {
		return err
	}
	if step.Epilogue {
		return nil
	}
	return recordUnwatched(ctx, d)
}

// followCRDs has the garbage collector, the recorder and the clients cover the CRDs that exist. It does
// nothing if they are unchanged, unless it is forced to.
func (d *Drill) followCRDs(ctx context.Context, force bool) error {
	change, err := d.installer.CRDs.Poll(ctx)
	if err != nil {
		return err
	}
	if change == install.Unchanged && !force {
		return nil
	}
	if change == install.AddedOrRemoved {
		if err := d.backend.StartControllers(ctx); err != nil {
			return err
		}
	}
	kinds, err := d.installer.CRDs.Kinds(ctx)
	if err != nil {
		return err
	}
	d.evidence.Kinds = kinds
	for _, kind := range kinds {
		if err := d.watcher.Follow(ctx, kind.Resource, true); err != nil {
			return err
		}
	}
	return d.clients.Refresh()
}

// supervise does a kubelet's work for the programs: it refreshes their mounts, and starts again what a fault has killed.
// It reports whether there was anything to do, and fails if the run cannot go on.
func (d *Drill) supervise(ctx context.Context) (acted bool, err error) {
	refreshed, err := d.programs.RefreshMounts(ctx)
	if err != nil {
		return false, errors.Join(d.checkHealth(), err)
	}
	p, err := d.programs.RestartKilled(ctx)
	if err != nil {
		return false, err
	}
	if p != nil && p.Role == trace.RoleOperator {
		if err := d.awaitWebhooks(ctx, p); err != nil {
			return false, err
		}
	}
	return refreshed || p != nil, d.checkHealth()
}

func (d *Drill) awaitWebhooks(ctx context.Context, p *program.Program) error {
	if !p.Release.HasWebhooks() {
		return nil
	}
	return d.settler.Await(ctx, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, d.config.Patience)
		defer cancel()
		return d.programs.Webhooks.Connect(ctx, p)
	})
}

func (d *Drill) checkHealth() error {
	if err := d.programs.Err(); err != nil {
		return err
	}
	if err := d.journal.Err(); err != nil {
		return fmt.Errorf("writing the trace: %w", err)
	}
	return d.backend.Err()
}

// checkSteady is for the end of setup. From any state but a steady one, later restarts would prove nothing.
func (d *Drill) checkSteady() error {
	shortfalls := d.history.Shortfalls()
	if len(shortfalls) == 0 || len(d.faults.Active()) > 0 {
		return nil
	}
	const maxListed = 5
	listed := strings.Join(shortfalls[:min(len(shortfalls), maxListed)], "; ")
	return d.programs.Blame(errors.New("setup did not reach a steady state: " + listed))
}

// judges reports whether a run has an invariant of this name.
func judges(journal *recorder.Journal, invariant string) bool {
	return slices.ContainsFunc(journal.Trace().Invariants, func(i trace.Invariant) bool { return i.Name == invariant })
}
