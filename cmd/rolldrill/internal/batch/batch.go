// Package batch plays many scenarios and gathers their runs into one report. It decides what is played, with
// which seed and in which folder. Its caller parses flags, prints, and says how one scenario is played.
package batch

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

// Batch holds what the runs of one command share. Every field but Options and RealNodes must be set.
//
// Its methods return a report even with an error. The error says what could not be played or saved.
type Batch struct {
	// Options are the starting point of each run's options.
	Options harness.Options
	// Out is the folder under which each run gets a folder of its own.
	Out string
	// Jobs is the number of matrix cells or trials that are played at once.
	Jobs int
	// RealNodes says that the backend has real nodes, on which some faults cannot be played.
	RealNodes bool

	// Play plays one scenario. It has no error to return: whatever went wrong must be among the run's doubts.
	// It may be called from several goroutines.
	Play func(context.Context, harness.Scenario, harness.Options) result.Run
	// Command returns the command line that repeats a run. It may be called from several goroutines.
	Command func(Rerun) string
	// Finished is called with each run of the report, one at a time and in the report's order.
	Finished func(result.Run)
	// Reused is called with the folder of each matrix cell that keeps its verdict from an earlier attempt.
	// It may be called from several goroutines.
	Reused func(dir string)
	// Progress is called between runs, with how many are done and how long the rest may take.
	// It may be called from several goroutines.
	Progress func(line string)

	names uniqueNames
	meter meter
}

// Rerun is what it takes to play one run of a batch by itself.
type Rerun struct {
	// Source is a scenario file, or the name of a library scenario.
	Source   string
	Bindings []Binding
	Seed     int64
	// Kubernetes is set only if a matrix chose the version.
	Kubernetes string
}

// shareSetups has the runs from now on play each setup only once between them.
func (b *Batch) shareSetups() { b.Options.Snapshots = harness.NewSnapshots() }

// playIn plays a scenario whose trace and logs go to dir, which is relative to Out.
func (b *Batch) playIn(ctx context.Context, dir string, s harness.Scenario, options harness.Options) result.Run {
	options.Dir = filepath.Join(b.Out, dir)
	return b.playMetered(ctx, s, options)
}

// uniqueNames hands out file names that differ from each other, even on a file system that ignores case.
type uniqueNames struct {
	mu    sync.Mutex
	taken map[string]bool
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// claim returns a safe file name that resembles title, and that it has not returned before.
func (u *uniqueNames) claim(title string) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.taken == nil {
		u.taken = map[string]bool{}
	}
	base := fmt.Sprintf("%.100s", unsafeInName.ReplaceAllString(title, "-"))
	name := base
	for n := 2; u.taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	u.taken[strings.ToLower(name)] = true
	return name
}
