package harness

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/utils/lru"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
)

// maxSnapshots bounds the memory that Snapshots take. Each is about as large as the trace of its setup.
const maxSnapshots = 8

// Snapshots let runs that have the same setup play it only once. They are held in memory, and are safe for concurrent use.
// See "Sharing a setup" in docs/matrix.md.
type Snapshots struct {
	mu sync.Mutex
	// bySetup has a *drill.Snapshot for each setup that has left one. It is nil once that could not be restored.
	bySetup *lru.Cache
}

// NewSnapshots returns an empty set, for the Options of the runs that are to share it.
func NewSnapshots() *Snapshots { return &Snapshots{bySetup: lru.New(maxSnapshots)} }

// offer keeps the first snapshot of a setup. Runs that overlap may each bring one.
func (s *Snapshots) offer(key string, snapshot *drill.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.bySetup.Get(key); !known && snapshot != nil {
		s.bySetup.Add(key, snapshot)
	}
}

// giveUp has every later run play a setup itself.
func (s *Snapshots) giveUp(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bySetup.Add(key, (*drill.Snapshot)(nil))
}

// runDrill goes on from a snapshot of the setup if it can, and otherwise plays every step.
func (r *runner) runDrill(ctx context.Context, config drill.Config) error {
	// With a seed, the steps draw on what the setup has left of the random numbers.
	if r.options.Snapshots == nil || config.Seed != 0 || config.Attach != nil || config.DatabaseAddress != "" || config.Keep != nil {
		return drill.Run(ctx, config)
	}
	shared, key, err := r.plan.Shared(fmt.Appendln(nil, config.Binaries, config.Sandbox, config.WaitTimers))
	// A file that cannot be hashed may be one that the run never needs.
	if err != nil || key == "" {
		return drill.Run(ctx, config)
	}
	snapshots := r.options.Snapshots
	found, known := snapshots.bySetup.Get(key)
	if known {
		shared.From = found.(*drill.Snapshot)
	} else {
		shared.Save = func(s *drill.Snapshot) { snapshots.offer(key, s) }
	}
	config.Shared = shared
	err = drill.Run(ctx, config)
	if !errors.Is(err, drill.ErrNotRestored) {
		return err
	}

	reason := r.journal.Secrets.Text(err.Error())
	if ctx.Err() == nil {
		snapshots.giveUp(key)
		config.Progress("playing the setup, since " + reason)
	}
	if err := r.openJournal(); err != nil {
		return err
	}
	config.Journal, config.Shared = r.journal, drill.Shared{}
	return drill.Run(ctx, config)
}
