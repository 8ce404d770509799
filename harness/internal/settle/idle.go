package settle

import (
	"context"
	"slices"
	"time"
)

const (
	// minPoll and maxPoll bound the pause between two readings. It saves CPU; nothing is inferred from it.
	minPoll = 4 * time.Millisecond
	maxPoll = 16 * minPoll
)

// A snapshot is one reading of every signal.
type snapshot struct {
	// busy is what the first busy signal said. The later ones were then not read.
	busy   string
	events int
	work   []float64
}

func (s snapshot) equal(other snapshot) bool {
	return s.events == other.events && slices.Equal(s.work, other.work)
}

// awaitIdle returns once two snapshots in a row show no work in hand and no work done in between, and
// all that happened has been recorded.
func (s *Settler) awaitIdle(ctx context.Context) error {
	var previous *snapshot
	pause := minPoll
	for {
		current, err := s.readSignals(ctx)
		if err != nil {
			return err
		}
		if current.busy != "" {
			s.awaited = "the system did not settle: " + current.busy
			previous = nil
			// The longer something has been busy, the less is lost by looking less often.
			pause = min(pause+pause/4, maxPoll)
		} else {
			if previous != nil && previous.equal(current) {
				complete, err := s.recordedAll(ctx, current.events)
				if err != nil || complete {
					return err
				}
			}
			previous = &current
			pause = minPoll
		}
		if err := s.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// recordedAll reports whether the history is up to date, and still has the given number of events.
func (s *Settler) recordedAll(ctx context.Context, events int) (bool, error) {
	caughtUp, err := s.config.CaughtUp(ctx)
	if err != nil {
		return false, err
	}
	return caughtUp && s.config.History.Tally().Events == events, nil
}

func (s *Settler) readSignals(ctx context.Context) (snapshot, error) {
	if err := s.AwaitThreads(ctx); err != nil {
		return snapshot{}, err
	}
	current := snapshot{events: s.config.History.Tally().Events}
	for _, signal := range s.config.Signals {
		reading, err := signal(ctx)
		if err != nil {
			return snapshot{}, err
		}
		if reading.Operator != nil && s.operator != nil {
			s.operator.observe(*reading.Operator)
		}
		if reading.Busy != "" {
			return snapshot{busy: reading.Busy}, nil
		}
		current.work = append(current.work, reading.Work)
	}
	return current, nil
}

// AwaitThreads waits for a moment at which no thread of the control plane or of a program can run.
func (s *Settler) AwaitThreads(ctx context.Context) error {
	pause := minPoll
	for s.config.Running() {
		if err := s.sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(pause+pause/8, maxPoll)
	}
	return nil
}
