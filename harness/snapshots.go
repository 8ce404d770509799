package harness

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/utils/lru"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
)

// maxSnapshots bounds the memory that Snapshots take. Each is about as large as the trace of its setup.
const maxSnapshots = 8

// Snapshots let runs that have the same setup play it only once. They are held in memory, and are safe for concurrent use.
// See docs/snapshots.md.
type Snapshots struct {
	// bySetup has a *drill.Snapshot for each setup that has been played. It is nil if each run must play that setup itself.
	bySetup *lru.Cache
}

// NewSnapshots returns an empty set, for the Options of the runs that are to share it.
func NewSnapshots() *Snapshots { return &Snapshots{bySetup: lru.New(maxSnapshots)} }

// runDrill goes on from a snapshot of the setup if it can, and otherwise plays every step.
func (r *runner) runDrill(ctx context.Context, config drill.Config) error {
	// With a seed, the steps draw on what the setup has left of the random numbers.
	if r.options.Snapshots == nil || config.Seed != 0 || config.Attach != nil || config.DatabaseAddress != "" || config.Keep != nil {
		return drill.Run(ctx, config)
	}
	shared, key, err := r.plan.Shared(fmt.Appendln(nil, config.Binaries, config.Sandbox, config.WaitTimers))
	if err != nil {
		return r.cannotStart(err)
	}
	if key == "" {
		return drill.Run(ctx, config)
	}
	snapshots := r.options.Snapshots.bySetup
	found, known := snapshots.Get(key)
	if known {
		shared.From = found.(*drill.Snapshot)
	} else {
		shared.Save = func(s *drill.Snapshot) { snapshots.Add(key, s) }
	}
	config.Shared = shared
	err = drill.Run(ctx, config)
	if !errors.Is(err, drill.ErrNotRestored) {
		return err
	}

	reason := r.journal.Secrets.Text(err.Error())
	if ctx.Err() == nil {
		snapshots.Add(key, (*drill.Snapshot)(nil))
		config.Progress("playing the setup, since " + reason)
	}
	if err := r.openJournal(); err != nil {
		return err
	}
	config.Journal, config.Shared = r.journal, drill.Shared{}
	return drill.Run(ctx, config)
}
