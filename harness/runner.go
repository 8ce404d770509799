package harness

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// These are the defaults of Options.Patience.
const (
	simulatedPatience = time.Minute
	realNodesPatience = 10 * time.Minute
)

// traceName is the name of the trace in Options.Dir.
const traceName = "trace.jsonl"

// A runner does the part of Run that surrounds the drill: it opens the trace, starts and stops what the options
// provide, and judges.
type runner struct {
	scenario Scenario
	plan     *plan.Plan
	options  Options
	journal  *recorder.Journal
	// isVariation says that the run only varies another, and so has no variations of its own.
	isVariation bool
	// traceFile is nil if the trace is not kept.
	traceFile *os.File
	// judge judges the trace when it is first called, and returns the same result from then on.
	// That way each Check of the user's is called once.
	judge func() result.Run
}

func newRunner(ctx context.Context, s Scenario, p *plan.Plan, options Options) (*runner, error) {
	r := &runner{scenario: s, plan: p, options: options}
	if err := r.openJournal(); err != nil {
		return nil, err
	}
	r.judge = sync.OnceValue(func() result.Run {
		r.playVariations(ctx)
		recordChecks(r.journal, s.Invariants)
		run := invariant.Judge(r.journal.Trace())
		if r.traceFile != nil {
			run.Trace = r.traceFile.Name()
		}
		return run
	})
	return r, nil
}

// openJournal begins the trace, in place of any that the runner has begun before.
func (r *runner) openJournal() error {
	s, p, options := r.scenario, r.plan, r.options
	r.closeTrace()
	out, err := r.openTrace()
	if err != nil {
		return err
	}
	header := trace.Header{
		Scenario:   s.Name,
		Releases:   s.Releases,
		Loaded:     p.Loaded(),
		Seed:       options.Seed,
		Profile:    *p.Profile,
		Invariants: p.Invariants,
		Again:      options.Command,
		Database:   options.backend().Database(p),
		Calls:      options.sandbox() && p.AnswersCalls(),
		AllKinds:   true,
		RealNodes:  options.backend().RealNodes(),
		Preflight:  s.origin.Preflight,
	}
	journal, err := p.NewJournal(out, header)
	if err != nil {
		r.closeTrace()
		return err
	}
	for _, note := range s.notes {
		journal.Note(note)
	}
	r.journal = journal
	return nil
}

func (r *runner) openTrace() (io.Writer, error) {
	if r.options.Dir == "" {
		return io.Discard, nil
	}
	if err := os.MkdirAll(r.options.Dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(r.options.Dir, traceName))
	if err != nil {
		return nil, err
	}
	r.traceFile = file
	return file, nil
}

// removeTrace removes the trace of an earlier run from a folder, where it could be taken for that of a run that never starts.
func removeTrace(dir string) error {
	if dir == "" {
		return nil
	}
	err := os.Remove(filepath.Join(dir, traceName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (r *runner) closeTrace() {
	if r.traceFile != nil {
		// The journal has checked each write.
		_ = r.traceFile.Close()
	}
}

// play starts what the drill needs, runs the drill, and stops those things again.
// The stops are deferred because a step of the user's may panic or call t.Fatal.
func (r *runner) play(ctx context.Context) (err error) {
	config := r.drillConfig()
	if r.options.FE != nil {
		config.Progress("starting the FE")
		address, stop, startErr := r.options.FE(ctx)
		if startErr != nil {
			return r.cannotStart(startErr)
		}
		defer func() { err = errors.Join(err, stop()) }()
		config.DatabaseAddress = address
	}
	if r.options.Cluster != nil {
		kubeconfig, stop, startErr := r.options.Cluster(ctx, r.options.Kubernetes, config.Progress)
		if startErr != nil {
			return r.cannotStart(startErr)
		}
		defer func() { err = errors.Join(err, stop(r.clusterLogDir(ctx, err))) }()
		config.Attach.Kubeconfig = kubeconfig
	}
	if config.Attach == nil {
		config.Binaries, err = r.options.binaries().Find(ctx, config.Progress)
		if err != nil {
			return r.cannotStart(err)
		}
	}
	return r.runDrill(ctx, config)
}

// drillConfig returns all of the configuration that is known before anything has been started.
func (r *runner) drillConfig() drill.Config {
	options := r.options
	config := drill.Config{
		Profile:      r.plan.Profile,
		Product:      r.plan.Product,
		Steps:        r.plan.Steps,
		Epilogue:     r.plan.Epilogue,
		FirstRelease: r.plan.FirstRelease(),
		Kinds:        r.plan.ExtraKinds,
		Journal:      r.journal,
		Logs:         options.Dir,
		Seed:         options.Seed,
		Sandbox:      options.sandbox(),
		WaitTimers:   options.WaitTimers,
		Patience:     cmp.Or(options.Patience, simulatedPatience),
		Progress:     options.progress(),
	}
	if options.backend().RealNodes() {
		crds, namespaces := r.plan.Footprint()
		config.Patience = cmp.Or(options.Patience, realNodesPatience)
		config.DatabaseInPods = options.FEPods
		config.Attach = &plane.Attach{
			Kubeconfig: options.Kubeconfig,
			CRDs:       crds,
			Namespaces: namespaces,
			Temporary:  options.Cluster != nil,
		}
	}
	if options.Keep != nil {
		config.Keep = func(kubeconfig string, databases map[string]string) func() {
			run := r.judge()
			return func() { options.Keep(run, kubeconfig, databases) }
		}
	}
	return config
}

// cannotStart records why the drill was never started, and returns that error.
func (r *runner) cannotStart(err error) error {
	r.journal.Doubt(err)
	return err
}

// clusterLogDir returns the folder for the logs of a booted cluster. It returns "" if they are not wanted,
// which is so after a pass and after an interruption.
func (r *runner) clusterLogDir(ctx context.Context, playErr error) string {
	if r.options.Dir == "" || ctx.Err() != nil {
		return ""
	}
	if playErr == nil && r.judge().Verdict == result.Pass {
		return ""
	}
	return filepath.Join(r.options.Dir, "cluster")
}

// finish returns what Run returns. If there is an error, the result is no pass.
func (r *runner) finish(playErr error) (result.Run, error) {
	run := r.judge()
	err := playErr
	if err == nil {
		err = r.journal.Err()
	}
	if err == nil {
		return run, nil
	}
	text := r.journal.Secrets.Text(err.Error())
	if len(run.Doubts) == 0 {
		run.Verdict = run.Verdict.And(result.Inconclusive)
		run.Doubts = []string{text}
		run.DoubtKinds = map[string]trace.DoubtKind{text: trace.DoubtHarness}
		finding.Withdraw(&run, text)
	}
	return run, maskedError{err, text}
}

// maskedError is an error whose text is free of secrets.
type maskedError struct {
	cause error
	text  string
}

func (m maskedError) Error() string { return m.text }
func (m maskedError) Unwrap() error { return m.cause }

// recordChecks calls the user's own invariants and records their outcomes, so that a saved trace gives them too.
func recordChecks(journal *recorder.Journal, invariants []Invariant) {
	recorded := journal.Trace()
	if !recorded.Ended() {
		return
	}
	var restarts []result.Restart
	for _, inv := range invariants {
		if inv.Check == nil {
			continue
		}
		if restarts == nil {
			restarts = invariant.Judge(recorded).Restarts
		}
		err := inv.Check(recorded, restarts)
		journal.Add(trace.Event{Outcome: outcomeOf(inv.Name, err)})
	}
}

// outcomeOf reads the error of an Invariant's Check.
func outcomeOf(name string, checkErr error) *trace.Outcome {
	errs := []error{checkErr}
	if joined, ok := checkErr.(interface{ Unwrap() []error }); ok {
		errs = joined.Unwrap()
	}
	outcome := &trace.Outcome{Invariant: name}
	for _, err := range errs {
		if errors.Is(err, ErrInconclusive) {
			outcome.Inconclusive = err.Error()
		} else if err != nil {
			outcome.Violations = append(outcome.Violations, err.Error())
		}
	}
	return outcome
}
