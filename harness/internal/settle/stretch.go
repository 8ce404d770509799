package settle

import (
	"context"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

const (
	// maxNudges is how often a reconcile in progress is nudged to its end before each long stride.
	maxNudges = 8
	// A change that is no progress, such as one to a status, makes the stretch longer if it comes later than lateChange.
	// It does so only maxLateChanges times, since an operator may write the time each time that it polls.
	lateChange     = time.Minute
	maxLateChanges = 3
)

// A stretch is a length of the operator's time in which nothing has progressed.
//
// It is covered in strides that double in length. Whenever the operator has begun something, it is first
// given nudges until it is done, so that no deadline of its own passes while it pauses for a moment.
type stretch struct {
	length time.Duration
	// lastChange is how long it was at the last of its lateChanges.
	lastChange  time.Duration
	lateChanges int
	// progress and changes are the history's counts, and distinct that of the requests, when time was last let pass.
	progress, changes, distinct int
	// nudges counts those since the last stride.
	nudges int
	// atStrides has the operator's counts at the start of each stride.
	atStrides []activity.Counts
}

// updateStretch begins a new stretch if there has been progress. It reports whether progress ended one.
func (s *Settler) updateStretch() (progressed bool) {
	step, tally := &s.step, s.config.History.Tally()
	timing := chooseTiming(s.config, step.judged && s.operator != nil)
	progressed = tally.Progress != step.quiet.progress && step.quiet.length > 0
	if tally.Changes != step.quiet.changes && step.quiet.length > lateChange && step.quiet.lateChanges < maxLateChanges {
		step.quiet.lastChange = step.quiet.length
		step.quiet.lateChanges++
	}
	if progressed || timing != step.timing {
		step.quiet = stretch{distinct: step.quiet.distinct}
	}
	if timing != step.timing {
		step.pace = pace{}
	}
	step.timing = timing
	step.quiet.progress, step.quiet.changes = tally.Progress, tally.Changes
	return progressed
}

// gettingOn reports whether a program has made a new kind of request since time was last let pass.
func (q *stretch) gettingOn(idle snapshot) bool { return idle.distinct != q.distinct }

// worthNudging reports whether a reconcile is in progress that may be about to end.
func (q *stretch) worthNudging(idle snapshot) bool {
	return idle.inProgress.Queue != "" && q.nudges < maxNudges
}

// pass lets a nudge or a stride of the operator's time pass, and returns how much did. A stride is no longer than limit.
func (s *Settler) pass(ctx context.Context, limit time.Duration) (time.Duration, error) {
	timing, quiet := s.step.timing, &s.step.quiet
	length := min(quiet.length+timing.nudge, timing.maxStride, limit)
	isStride := length > 0 && !quiet.gettingOn(s.idle) && (length <= podTime || !quiet.worthNudging(s.idle))
	if isStride {
		s.config.ForgetRequests()
	} else {
		length = timing.nudge
	}
	passed, err := s.jumpOrWait(ctx, length)
	if err != nil || passed == 0 {
		return 0, err
	}
	quiet.length += passed
	quiet.distinct = s.idle.distinct
	if !isStride {
		quiet.nudges++
		return passed, nil
	}
	quiet.nudges = 0
	if s.operator != nil {
		quiet.atStrides = append(quiet.atStrides, s.operator.now)
	}
	s.step.movedAt = s.config.Clock.Now()
	return passed, nil
}

// jumpOrWait returns 0 if a program turned out to be at work.
func (s *Settler) jumpOrWait(ctx context.Context, length time.Duration) (time.Duration, error) {
	if !s.step.timing.jumps() {
		before := s.config.Clock.Now()
		err := s.sleepUntilChange(ctx, length)
		return s.config.Clock.Now().Sub(before), err
	}
	if err := s.sleep(ctx, 0); err != nil {
		return 0, err
	}
	s.step.triedJump = true
	rounded := (length + time.Second - 1).Truncate(time.Second)
	if !s.jumps.add(s.config.OperatorClock, rounded) {
		return 0, s.sleep(ctx, minPoll)
	}
	return rounded, nil
}
