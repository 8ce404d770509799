// Package drill is the flow of a run: it boots, takes each step, and closes. The work is done by the
// parts that it wires together, none of which knows another. See docs/architecture.md.
package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/evidence"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/helm"
	"github.com/rolldrill/rolldrill/harness/internal/history"
	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/podnet"
	"github.com/rolldrill/rolldrill/harness/internal/products"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Config is a checked scenario, and how to play it.
type Config struct {
	Profile *profile.Profile
	// Product, if not nil, is the user's own model of the pods.
	Product pods.Product
	// Epilogue follows Steps, and is not judged.
	Steps, Epilogue []Step
	// FirstRelease is the one that the setup begins by installing, or nil.
	FirstRelease *release.Release
	// Kinds are further built-in kinds to record.
	Kinds   []string
	Journal *recorder.Journal
	// Shared says which steps other runs have too.
	Shared Shared

	// Binaries is the folder with the programs of a simulated control plane.
	Binaries string
	// Attach, if not nil, takes the place of Binaries.
	Attach *plane.Attach
	// DatabaseAddress, if not "", is that of a real database, which answers in place of the product's model.
	DatabaseAddress string
	// DatabaseInPods has the pods of an attached cluster answer for themselves.
	DatabaseInPods bool

	Seed       int64
	Sandbox    bool
	WaitTimers bool
	// Patience is how long a step may go without progress.
	Patience time.Duration

	// Logs, if not "", is the folder that gets the logs of all processes.
	Logs     string
	Progress func(string)
	// Keep, if not nil, leaves the control plane up after the run. It is called when the trace is complete,
	// and the function that it returns is called when the user may look around.
	Keep func(kubeconfig string, databases map[string]string) (announce func())
}

// Drill holds the parts of one run. Its methods are for one goroutine.
type Drill struct {
	config  Config
	journal *recorder.Journal
	history *history.History

	backend   plane.Backend
	clients   *kube.Clients
	watcher   *recorder.Watcher
	installer *install.Installer
	helm      *helm.Helm
	programs  *program.Supervisor
	network   *podnet.Network
	database  products.Database
	models    products.Models
	evidence  *evidence.Tracker
	settler   *settle.Settler
	faults    *fault.Set

	// earlierEvents counts those that the journal had before the run.
	earlierEvents int
	// leftInForce are the faults that the scenario's own steps did not heal.
	leftInForce []trace.FaultSpec
	// closers undo what boot did, the last first.
	closers []func() error
}

// Run plays a scenario. Whatever cuts the run short is recorded as a doubt. It is also returned
// if it was the harness that could not go on. The exception is ErrNotRestored.
func Run(ctx context.Context, config Config) error {
	program.Prepare()
	backend, err := startBackend(ctx, config)
	if err != nil && config.Shared.From != nil {
		return fmt.Errorf("%w: %w", ErrNotRestored, err)
	}
	if err != nil {
		return recordFailure(ctx, config.Journal, err)
	}
	return runOn(ctx, backend, config)
}

// runOn is the flow of a run, on a backend that has been started. It stops the backend in the end.
func runOn(ctx context.Context, backend plane.Backend, config Config) (err error) {
	d := &Drill{config: config, journal: config.Journal, backend: backend, earlierEvents: len(config.Journal.Trace().Events)}
	// This is deferred because a user's step may panic, or end the goroutine as t.Fatal does.
	defer func() { err = errors.Join(err, d.close()) }()

	if config.Shared.From != nil {
		if err := restore(ctx, d); err != nil {
			return fmt.Errorf("%w: %w", ErrNotRestored, err)
		}
	} else if err := d.boot(ctx); err != nil {
		return d.fail(ctx, err)
	}
	if err := d.play(ctx); err != nil {
		if err := d.fail(ctx, err); err != nil {
			return err
		}
	}
	if config.Keep != nil && ctx.Err() == nil {
		return d.keep(ctx)
	}
	return nil
}

// play takes the scenario's steps, and then those that the harness adds.
func (d *Drill) play(ctx context.Context) error {
	steps := d.config.Steps
	for i, step := range steps {
		if i < d.config.Shared.Steps && d.config.Shared.From != nil {
			continue
		}
		if i == d.config.Shared.Steps && d.config.Shared.Save != nil {
			d.config.Shared.Save(takeSnapshot(ctx, d))
		}
		if i > 0 && steps[i-1].Setup && !step.Setup {
			if err := d.checkSteady(); err != nil {
				return err
			}
		}
		d.config.Progress(fmt.Sprintf("[%d/%d] %s %s", i+1, len(steps), step.Action, step.Target))
		if err := d.take(ctx, step); err != nil {
			return fmt.Errorf("%s: %s %s: %w", step.Place, step.Action, step.Target, err)
		}
	}
	if err := d.healAtEnd(ctx); err != nil {
		return fmt.Errorf("after the last step: %w", err)
	}
	if err := makeTwins(ctx, d); err != nil {
		return fmt.Errorf("after the last step: %w", err)
	}
	if err := d.resumeAtEnd(ctx); err != nil {
		return fmt.Errorf("after the last step: %w", err)
	}
	for _, step := range d.config.Epilogue {
		d.config.Progress(fmt.Sprintf("%s: %s %s", step.For, step.Action, step.Target))
		if err := d.take(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", step.For, err)
		}
	}
	d.journal.Add(trace.Event{End: true})
	return d.journal.Err()
}

// fail records why the run cannot go on, after looking for a cause behind the error that showed.
func (d *Drill) fail(ctx context.Context, err error) error {
	if broken := d.backend.Err(); broken != nil {
		err = broken
	} else if d.installer != nil && doubt.KindOf(err) == trace.DoubtHarness && d.installer.CRDs.IsConversionFailure(ctx, err) {
		err = doubt.Program(err)
	}
	return recordFailure(ctx, d.journal, err)
}

// recordFailure records an error as a doubt. It returns the error only if the fault is the harness's.
func recordFailure(ctx context.Context, journal *recorder.Journal, err error) error {
	if ctx.Err() != nil {
		err = fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	}
	journal.Doubt(err)
	if doubt.KindOf(err) == trace.DoubtHarness {
		return err
	}
	return nil
}

// close stops all that the run started. It goes on after an error, so that nothing is left running.
func (d *Drill) close() error {
	var errs []error
	for _, closer := range slices.Backward(d.closers) {
		errs = append(errs, closer())
	}
	errs = append(errs, saveLogs(d.backend.Site().Scratch, d.config.Logs, d.journal.Secrets))
	errs = append(errs, d.backend.Stop())
	return errors.Join(errs...)
}
