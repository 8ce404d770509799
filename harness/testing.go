package harness

import (
	"cmp"
	"context"
	"os"
	"testing"
	"time"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Test runs a scenario, and fails the test with the full explanation unless it passes.
// The trace and logs of a run that does not pass are kept in a temporary folder.
func Test(t testing.TB, s Scenario) result.Run {
	t.Helper()
	ctx := t.Context()
	// Ending before go test's own timeout leaves time to say how far the run got.
	if limited, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, ok := limited.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline.Add(-3*time.Second))
			defer cancel()
		}
	}
	dir, err := os.MkdirTemp("", "rolldrill-test-") //nolint:usetesting // A failed run's folder must outlive the test.
	if err != nil {
		t.Fatal(err)
	}
	s.Name = cmp.Or(s.Name, t.Name())
	// An error is also among the run's doubts, so the verdict covers it.
	run, _ := Run(ctx, s, Options{Dir: dir, Progress: func(line string) { t.Log(line) }})
	if run.Verdict == result.Pass || run.Trace == "" {
		run.Trace = ""
		_ = os.RemoveAll(dir)
	}
	if run.Verdict != result.Pass {
		t.Errorf("%s: %s\n%s", s.Name, run.Verdict, run)
	}
	return run
}
