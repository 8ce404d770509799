package main

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	statusFailed       = 1
	statusBadInput     = 2
	statusInconclusive = 3
)

// An exitError sets the exit status. Any other error that a command returns counts as bad input.
type exitError struct {
	status int
	// cause is printed. It is nil if the output has already said what is wrong.
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

// exitFor returns the exit for some runs, or nil if all is well. The cause is whatever kept rolldrill from finishing its work.
func exitFor(runs []result.Run, cause error) error {
	verdict := overallVerdict(runs)
	if verdict == result.Fail {
		return exitError{statusFailed, cause}
	}
	if verdict != result.Pass || cause != nil {
		return exitError{statusInconclusive, cause}
	}
	return nil
}

// overallVerdict combines the verdicts of all invariants, except for accepted failures. Their doubts still count.
func overallVerdict(runs []result.Run) result.Verdict {
	verdict := result.Pass
	for _, run := range runs {
		if len(run.Doubts) > 0 || len(run.Invariants) == 0 {
			verdict = verdict.And(result.Inconclusive)
		}
		for _, inv := range run.Invariants {
			switch {
			case inv.Accepted == "":
				verdict = verdict.And(inv.Verdict)
			case len(inv.Doubts) > 0:
				verdict = verdict.And(result.Inconclusive)
			}
		}
	}
	return verdict
}
