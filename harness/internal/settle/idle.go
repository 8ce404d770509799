package settle

import (
	"context"
	"slices"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

const (
	// minPoll and maxPoll bound the pause between two readings. It saves CPU; nothing is inferred from it.
	minPoll = time.Millisecond
	maxPoll = 64 * time.Millisecond
	// pollingLooks is how many snapshots must show nothing but repeated requests for a program to be taken for polling.
	pollingLooks = 5
)

// A snapshot is one reading of every signal.
type snapshot struct {
	// number tells it from all others.
	number int
	// busy is what the first busy signal said. The later ones were then not read.
	busy                                string
	events, changes, progress, distinct int
	work                                []float64
	inProgress                          activity.Reconcile
	// finished counts the operator's reconciles that have ended.
	finished float64
	// glance says that the costly signals were left out, and that no second snapshot confirmed it.
	// That is enough for the next jump, but not to release a transition or to end a step.
	glance bool
	// glancedOnce says that the clock has jumped since it was taken, and that one glance has found nothing stirred.
	// A second must agree, since a look at the threads can miss one that is woken meanwhile.
	glancedOnce bool
}

// sure reports whether a transition may be released on it, or a step be ended.
func (s snapshot) sure() bool { return !s.glance && !s.glancedOnce }

func (s snapshot) equal(other snapshot) bool {
	return s.events == other.events && slices.Equal(s.work, other.work)
}

// onlyPolled reports whether the work between two snapshots changed nothing and asked nothing new.
func (s snapshot) onlyPolled(other snapshot) bool {
	return s.changes == other.changes && s.distinct == other.distinct
}

// unstirred reports whether a glance shows that nothing at all has happened since a full snapshot.
func (s snapshot) unstirred(full snapshot) bool {
	return !full.glance && s.events == full.events && slices.Equal(s.work, full.work[:len(s.work)])
}

// throttled reports whether the operator has finished reconciles, and done something new, between two snapshots that both
// found it asleep in one. Its client's rate limit makes it do that in a fleet. One that waits for a pod finishes none.
func (s snapshot) throttled(before snapshot) bool {
	asleep := s.inProgress.Queue != "" && before.inProgress.Queue != ""
	return asleep && s.finished > before.finished && !s.onlyPolled(before)
}

// awaitIdle returns once two snapshots in a row show no work in hand and no work done in between, and
// all that happened has been recorded. A program may poll faster than snapshots are taken, so it is also
// enough that several of them show nothing but polling in between.
func (s *Settler) awaitIdle(ctx context.Context) error {
	var last snapshot
	// polled counts the idle snapshots up to the last with only polling between them.
	polled, inARow := 0, false
	pause := minPoll
	for {
		current, err := s.readSignals(ctx, s.step.triedJump || s.idle.glancedOnce)
		if err != nil {
			return err
		}
		switch {
		case current.busy != "":
			s.step.busy = current.busy
			inARow = false
			// The longer something has been busy, the less is lost by looking less often.
			pause = min(pause+pause/4, maxPoll)
		case current.glance:
			isFirst := s.step.triedJump
			s.step.triedJump, s.idle.glancedOnce = false, false
			if current.unstirred(s.idle) {
				s.idle.inProgress, s.idle.glancedOnce = current.inProgress, isFirst
				return nil
			}
			if current.progress == s.idle.progress {
				s.idle = current
				return nil
			}
		default:
			if !current.onlyPolled(last) {
				polled = 0
			}
			polled++
			if (inARow && current.equal(last)) || polled >= pollingLooks {
				s.idle = current
				complete, err := s.recordedAll(ctx, current.changes)
				if err != nil || complete {
					return err
				}
			}
			if current.throttled(last) {
				s.step.hurry(s.config, &s.jumps)
			}
			last, inARow = current, true
			pause = minPoll
		}
		if err := s.sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// hurry lets a nudge pass for an operator that would otherwise wait for as long. It counts towards no hold and no look ahead.
// Between two releases it adds a second for each resource at most, and nothing for a single one.
func (s *step) hurry(config Config, jumps *jumps) {
	if s.hurried >= 2*s.slack {
		return
	}
	timing := chooseTiming(config, false)
	if timing.jumps() && jumps.add(config.OperatorClock, timing.nudge) {
		s.hurried += timing.nudge
		s.pace.hurried(timing.nudge)
	}
}

// recordedAll reports whether the history is up to date, and still has the given number of changes.
func (s *Settler) recordedAll(ctx context.Context, changes int) (bool, error) {
	caughtUp, err := s.config.CaughtUp(ctx)
	if err != nil {
		return false, err
	}
	return caughtUp && s.config.History.Tally().Changes == changes, nil
}

func (s *Settler) readSignals(ctx context.Context, glance bool) (snapshot, error) {
	if err := s.AwaitThreads(ctx); err != nil {
		return snapshot{}, err
	}
	tally := s.config.History.Tally()
	s.snapshots++
	current := snapshot{number: s.snapshots, events: tally.Events, changes: tally.Changes, progress: tally.Progress, glance: glance}
	signals := s.config.Signals
	if !glance {
		signals = slices.Concat(signals, s.config.CostlySignals)
	}
	for _, signal := range signals {
		reading, err := signal(ctx)
		if err != nil {
			return snapshot{}, err
		}
		if reading.Operator != nil && s.operator != nil {
			s.operator.observe(*reading.Operator)
			for _, done := range reading.Operator.Done {
				current.finished += done
			}
		}
		if reading.Busy != "" {
			return snapshot{busy: reading.Busy}, nil
		}
		current.work = append(current.work, reading.Work)
		current.distinct += reading.Distinct
		current.inProgress = current.inProgress.Older(reading.InProgress)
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
