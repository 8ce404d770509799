package settle

import (
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

const (
	// firstBackoff is client-go's delay after an error. It doubles with each further one.
	firstBackoff = 5 * time.Millisecond
	// maxBackoff bounds the wait for that delay before transitions are released.
	maxBackoff = time.Second
	// rateLimitWait outlasts the pause of client-go's rate limiter. It is for a program whose queues
	// cannot be read; in any other, that pause shows as a busy queue.
	rateLimitWait = 300 * time.Millisecond
	// The controllers of a remote cluster cannot be watched at work. A step there must be quiet for
	// remoteWait before it ends, and for remoteStuckWait more before it is taken for stuck.
	remoteWait      = 2 * time.Second
	remoteStuckWait = 15 * time.Second
)

// operatorTimers infers from an operator's counters whether it may yet act after a delay. An item that
// was put back with a delay is in no queue, so no signal shows it.
type operatorTimers struct {
	reportsQueues bool
	// These are the counts at the last reading, when the last step came to rest, and when transitions were last released.
	now, atRest, atTransitions activity.Counts
	// failing says that the last reconciles that were seen all ended in errors.
	failing bool
	// unwatchedChange says that the step changed something of which no watch tells.
	unwatchedChange bool
}

func (t *operatorTimers) observe(queues activity.Queues) {
	switch {
	case queues.Successes+queues.Requeues > t.now.Successes+t.now.Requeues:
		t.failing = false
	case queues.Errors > t.now.Errors:
		t.failing = true
	}
	t.now = queues.Counts
	t.reportsQueues = len(queues.Done) > 0
}

func (t *operatorTimers) markTransitions() { t.atTransitions = t.now }

func (t *operatorTimers) markRest() {
	t.atRest = t.now
	t.atTransitions = t.now
	t.unwatchedChange = false
}

func (t *operatorTimers) errorsSinceTransitions() int {
	return int(t.now.Errors - t.atTransitions.Errors)
}

// mayHaveTimer reports whether the operator may have asked to be woken later. Only what it asked in this
// step counts, unless polling is its only way to learn of the step.
func (t *operatorTimers) mayHaveTimer() bool {
	if !t.reportsQueues {
		return true
	}
	if t.unwatchedChange {
		return t.now.Requeues+t.now.Retries > 0
	}
	// Each error is retried too. A retry beyond those was asked for on purpose.
	retries := t.now.Retries - t.atRest.Retries
	failures := t.now.Errors - t.atRest.Errors
	return t.now.Requeues > t.atRest.Requeues || retries > failures
}

// quietNeeded is how long nothing must have progressed before transitions are released or, if none is
// pending, before the step ends.
func (s *Settler) quietNeeded(pending bool) time.Duration {
	if pending {
		wait := s.quietBeforeRelease()
		if s.config.Remote {
			return max(wait, rateLimitWait)
		}
		return wait
	}
	converged := s.config.History.Converged()
	wait := s.quietBeforeEnd(converged)
	switch {
	case !s.config.Remote:
		return wait
	case !converged:
		return wait + min(remoteStuckWait, s.config.Patience/2)
	default:
		return max(wait, min(remoteWait, s.config.Patience/2))
	}
}

// quietBeforeRelease gives the operator the chance to act while pods are still as they are.
func (s *Settler) quietBeforeRelease() time.Duration {
	operator := s.operator
	switch {
	case operator == nil:
		return 0
	case s.config.WaitTimers && operator.mayHaveTimer():
		return s.config.TimerHorizon
	case !operator.reportsQueues:
		return rateLimitWait
	case operator.errorsSinceTransitions() > 0:
		return min(firstBackoff<<min(operator.errorsSinceTransitions(), 10), maxBackoff)
	default:
		return 0
	}
}

// quietBeforeEnd is the timer horizon if a timer of the operator could still change the verdict.
func (s *Settler) quietBeforeEnd(converged bool) time.Duration {
	operator := s.operator
	if operator == nil {
		return 0
	}
	mayActLater := operator.mayHaveTimer() || operator.failing || operator.errorsSinceTransitions() > 0
	if s.config.WaitTimers || (mayActLater && s.config.History.HasClusters()) || !converged {
		return s.config.TimerHorizon
	}
	return 0
}
