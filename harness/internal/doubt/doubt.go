// Package doubt marks the errors whose cause lies with the scenario or with a program under test.
// Such an error makes a run inconclusive. Any other error means that the harness could not run.
package doubt

import (
	"errors"

	"github.com/rolldrill/rolldrill/harness/trace"
)

type marked struct {
	error
	kind trace.DoubtKind
}

func (m marked) Unwrap() error { return m.error }

// Step marks an error that kept a step from being carried out.
func Step(err error) error { return marked{err, trace.DoubtStep} }

// Program marks an error that says how an operator, a companion or a tool misbehaved.
func Program(err error) error { return marked{err, trace.DoubtProgram} }

// UnfiredFault returns the doubt about a fault that never took effect.
func UnfiredFault(detail string) error {
	return marked{errors.New("the fault never fired: " + detail), trace.DoubtUnfiredFault}
}

// KindOf returns the kind with which an error was marked, or trace.DoubtHarness if it was not.
func KindOf(err error) trace.DoubtKind {
	if m, ok := errors.AsType[marked](err); ok {
		return m.kind
	}
	return trace.DoubtHarness
}
