// Package harness rehearses a Kubernetes operator upgrade: it plays a Scenario with the real old and
// new operator on a private control plane, and judges the trace against the scenario's invariants.
//
// Use Test from plain go test, Run with package matchers from Ginkgo, and Check for a saved trace.
package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Run plays a scenario and judges it. Runs may overlap, unless they attach to one cluster: each has a control plane of its own.
//
// A violation, or an operator that misbehaves, is in the result. An error means that the harness
// could not run, or with *InputError did not start; the result then judges what was recorded, and is
// never a pass.
func Run(ctx context.Context, s Scenario, options Options) (result.Run, error) {
	if err := removeTrace(options.Dir); err != nil {
		return result.Unplayed(s.Name, s.Releases, err), err
	}
	p, err := newPlan(ctx, s, options)
	if err != nil {
		return result.Unplayed(s.Name, s.Releases, err), err
	}
	options.Seed = cmp.Or(options.Seed, s.Seed)
	r, err := newRunner(ctx, s, p, options)
	if err != nil {
		return result.Unplayed(s.Name, s.Releases, err), err
	}
	defer r.closeTrace()
	err = r.play(ctx)
	return r.finish(err)
}

// Check judges a saved trace, whole or cut short, with no control plane. ReadTrace reads one, and refuses it if it is damaged.
func Check(t *trace.Trace) result.Run { return invariant.Judge(t) }

// Validate returns an *InputError with every mistake that can be found without starting anything.
// It fetches and builds the releases that are not cached.
func Validate(ctx context.Context, s Scenario, options Options) error {
	_, err := newPlan(ctx, s, options)
	return err
}

// Digest is Validate, but also returns a hash of all that goes into a run: this program, the
// scenario, its files, its releases and Options.Command. A result stands for as long as that is the same.
func Digest(ctx context.Context, s Scenario, options Options) (string, error) {
	p, err := newPlan(ctx, s, options)
	if err != nil {
		return "", err
	}
	settings, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	settings = fmt.Appendln(settings,
		options.Seed, options.Kubernetes, os.Getenv("ROLLDRILL_KUBERNETES"), options.Binaries, options.sandbox(),
		options.WaitTimers, options.Kubeconfig, options.Cluster != nil, options.FEPods, options.Command)
	return p.Digest(settings)
}

// InputError lists what is wrong with a scenario and the files that it names. Nothing was started.
type InputError struct {
	// Problems each begin with a file and line or, for a scenario written in Go, a field.
	Problems []string
}

func (e *InputError) Error() string { return strings.Join(e.Problems, "\n") }
