package batch_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// storedTrace can be judged without doubts. Its invariants no-restart and quorum fail.
const storedTrace = "../../testdata/formats/v1/trace.jsonl"

// A fakeBatch is a batch that needs no control plane, and that records what it is asked to do.
type fakeBatch struct {
	batch.Batch
	t *testing.T
	// adjust, if set, changes a run before it is returned. Without it, every invariant passes.
	adjust func(harness.Scenario, *result.Run)

	mu       sync.Mutex
	played   []harness.Options
	finished []result.Run
	reused   []string
	progress []string
}

func newFakeBatch(t *testing.T, out string) *fakeBatch {
	f := &fakeBatch{t: t}
	f.Out = out
	f.Jobs = 2
	f.Play = f.play
	f.Command = func(rerun batch.Rerun) string { return fmt.Sprint(rerun) }
	f.Finished = func(run result.Run) { f.finished = append(f.finished, run) }
	f.Reused = func(dir string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.reused = append(f.reused, dir)
	}
	f.Progress = func(line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.progress = append(f.progress, line)
	}
	return f
}

// play leaves a copy of the stored trace in the run's folder.
func (f *fakeBatch) play(_ context.Context, s harness.Scenario, options harness.Options) result.Run {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.played = append(f.played, options)
	run := result.Run{
		Scenario: s.Name, Seed: options.Seed, Again: options.Command, Verdict: result.Pass,
		Trace: filepath.Join(options.Dir, "trace.jsonl"),
	}
	for _, inv := range s.Invariants {
		run.Invariants = append(run.Invariants, result.Invariant{Name: inv.Name, Verdict: result.Pass})
	}
	if err := copyFile(run.Trace, storedTrace); err != nil {
		f.t.Error(err)
	}
	if f.adjust != nil {
		f.adjust(s, &run)
	}
	return run
}

func copyFile(target, source string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, data, 0o644)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// fail makes the run's invariant at index i fail.
func fail(run *result.Run, i int) {
	run.Verdict = result.Fail
	run.Invariants[i].Verdict = result.Fail
	run.Invariants[i].Violations = []result.Violation{{Message: "broken"}}
}
