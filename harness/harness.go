// Package harness rehearses a Kubernetes operator upgrade: it plays a Scenario with the real old and
// new operator on a private control plane, and judges the trace against the scenario's invariants.
//
// Use Test from plain go test, Run with package matchers from Ginkgo, and Check for a saved trace.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Validate returns an *InputError with every mistake that can be found without starting anything.
// It fetches and builds the releases that are not cached.
func Validate(ctx context.Context, s Scenario, options Options) error {
	_, err := validate(ctx, s, options)
	return err
}

func validate(ctx context.Context, s Scenario, options Options) (*plan, error) {
	p := newPlan(ctx, s, options)
	p.checkBackend(options)
	if options.Patience < 0 {
		p.problems = append(p.problems, fmt.Sprintf("patience %s: want a positive duration", options.Patience))
	}
	if (options.FE != nil || options.FEPods) && p.profile != nil && (p.profile.Database == "" || !options.sandbox()) {
		p.complain("profile", "an FE container, like FEs in pods, needs the sandbox, and a profile with a database")
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	}
	if p.problems != nil {
		return nil, &InputError{p.problems}
	}
	return p, nil
}

// Run plays a scenario and judges it. Runs may overlap, unless they attach to one cluster: each has a control plane of its own.
//
// A violation, or an operator that misbehaves, is in the result. An error means that the harness
// could not run, or with *InputError did not start; the result then judges what was recorded, and is
// never a pass.
func Run(ctx context.Context, s Scenario, options Options) (result.Run, error) {
	unplayed := func(err error) (result.Run, error) { return result.Unplayed(s.Name, s.Releases, err), err }
	p, err := validate(ctx, s, options)
	if err != nil {
		return unplayed(err)
	}
	options.Seed = cmp.Or(options.Seed, s.Seed)
	out, path := io.Discard, ""
	if options.Dir != "" {
		path = filepath.Join(options.Dir, "trace.jsonl")
		if err := os.MkdirAll(options.Dir, 0o755); err != nil {
			return unplayed(err)
		}
		file, err := os.Create(path)
		if err != nil {
			return unplayed(err)
		}
		defer file.Close()
		out = file
	}
	journal, err := recorder.NewJournal(out, trace.Header{
		Scenario: s.Name, Releases: s.Releases, Seed: options.Seed, Profile: *p.profile, Invariants: p.invariants, Again: options.Command,
		Database: p.database(options), Preflight: s.origin.preflight,
	})
	if err != nil {
		return unplayed(err)
	}

	for _, note := range s.origin.notes {
		journal.Add(trace.Event{Note: note})
	}
	judge := sync.OnceValue(func() result.Run {
		p.callChecks(journal)
		run := invariant.Judge(journal.Trace())
		run.Trace = path
		return run
	})
	err = p.play(ctx, journal, options, judge)
	run := judge()
	err = cmp.Or(err, journal.Err())
	if err != nil {
		err = masked{err, journal.Secrets.Text(err.Error())}
		if len(run.Doubts) == 0 {
			run.Verdict, run.Doubts = run.Verdict.And(result.Inconclusive), []string{err.Error()}
		}
	}
	return run, err
}

// masked is an error whose text is free of secrets.
type masked struct {
	cause error
	text  string
}

func (m masked) Error() string { return m.text }
func (m masked) Unwrap() error { return m.cause }

// Check judges a saved trace, whole or cut short, with no control plane.
func Check(t *trace.Trace) result.Run { return invariant.Judge(t) }

func (p *plan) play(ctx context.Context, journal *recorder.Journal, options Options, judge func() result.Run) (err error) {
	config := drill.Config{
		Profile: p.profile, Steps: p.steps, Epilogue: p.epilogue, Kinds: p.extraKinds, Journal: journal, Logs: options.Dir,
		Seed: options.Seed, Sandbox: options.sandbox(), WaitTimers: options.WaitTimers,
		Patience: cmp.Or(options.Patience, time.Minute), Progress: options.progress(),
	}
	if options.Keep != nil {
		config.Keep = func(kubeconfig string, databases map[string]string) func() {
			run := judge()
			return func() { options.Keep(run, kubeconfig, databases) }
		}
	}
	if options.FE != nil {
		config.Progress("starting the FE")
		var stop func() error
		if config.Database, stop, err = options.FE(ctx); err == nil {
			defer func() { err = errors.Join(err, stop()) }()
		}
	}
	if options.realNodes() {
		config.Attach, config.Patience = new(p.claims()), cmp.Or(options.Patience, 10*time.Minute)
		config.Attach.Kubeconfig, config.Attach.Temporary, config.DatabaseInPods = options.Kubeconfig, options.Cluster != nil, options.FEPods
	} else if err == nil {
		config.Binaries, err = options.binaries().Find(ctx, config.Progress)
	}
	if err == nil && options.Cluster != nil {
		var stop func(logs string) error
		if config.Attach.Kubeconfig, stop, err = options.Cluster(ctx, options.Kubernetes, config.Progress); err == nil {
			defer func() {
				logs := ""
				if options.Dir != "" && ctx.Err() == nil && (err != nil || judge().Verdict != result.Pass) {
					logs = filepath.Join(options.Dir, "cluster")
				}
				err = errors.Join(err, stop(logs))
			}()
		}
	}
	if err != nil {
		journal.Add(trace.Event{Doubt: err.Error()})
		return err
	}
	return drill.Run(ctx, config)
}

// database says what the operator's SQL will reach. Outside the sandbox no name of the cluster resolves.
func (p *plan) database(options Options) string {
	switch {
	case p.profile.Database == "" || !options.sandbox():
		return ""
	case options.FE != nil:
		return trace.SingleFE
	case options.FEPods:
		return trace.InPods
	}
	return trace.Simulated
}

// callChecks journals the outcomes of the user's own invariants, so that Check can give them too.
func (p *plan) callChecks(journal *recorder.Journal) {
	var restarts []result.Restart
	recorded := journal.Trace()
	if !recorded.Ended() {
		return
	}
	for _, inv := range p.Invariants {
		if inv.Check == nil {
			continue
		}
		if restarts == nil {
			restarts = invariant.Judge(recorded).Restarts
		}
		outcome := &trace.Outcome{Invariant: inv.Name}
		errs := []error{inv.Check(recorded, restarts)}
		if joined, ok := errs[0].(interface{ Unwrap() []error }); ok {
			errs = joined.Unwrap()
		}
		for _, err := range errs {
			if errors.Is(err, ErrInconclusive) {
				outcome.Inconclusive = err.Error()
			} else if err != nil {
				outcome.Violations = append(outcome.Violations, err.Error())
			}
		}
		journal.Add(trace.Event{Outcome: outcome})
	}
}

func (o Options) binaries() binaries.Request {
	return binaries.Request{Version: o.Kubernetes, Dir: o.Binaries}
}

func (o Options) sandbox() bool { return !o.NoSandbox && os.Getenv("ROLLDRILL_NO_SANDBOX") != "1" }

func (o Options) progress() func(string) {
	if o.Progress == nil {
		return func(string) {}
	}
	return o.Progress
}
