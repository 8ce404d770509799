package drill

import (
	"sync"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
)

const (
	// firstBackoff is client-go's delay after an error. It doubles with each one.
	firstBackoff = 5 * time.Millisecond
	// maxWaveWait bounds the wait for back-off before pods are released.
	maxWaveWait = time.Second
	// blindWait outlasts the pause of client-go's rate limiter, which a busy queue would otherwise show.
	blindWait = 300 * time.Millisecond
	// The controllers of an attached cluster cannot be watched at work. A step there must be quiet for
	// remoteWait before it ends, and for remoteStuckWait more before it is taken for stuck.
	remoteWait      = 2 * time.Second
	remoteStuckWait = 15 * time.Second
)

// timers infers from an operator's counters whether it may yet act after a delay. A delayed item is in no queue.
type timers struct {
	// sighted says that the operator reports work queues.
	sighted bool
	queues  probe.Queues
	// The counts when the last step came to rest, and when pods were last released.
	atRest, atWave probe.Counts
	// failing says that the last reconciles seen ended in errors.
	failing bool
	// unwatched says that the step changed something of which no watch tells.
	unwatched bool

	progress   int
	progressAt time.Time
}

func (t *timers) observe(now probe.Queues) {
	failed := now.Errors > t.queues.Errors
	if succeeded := now.Successes+now.Requeues > t.queues.Successes+t.queues.Requeues; failed || succeeded {
		t.failing = !succeeded
	}
	t.queues, t.sighted = now, len(now.Done) > 0
}

func (t *timers) newWave() { t.atWave = t.queues.Counts }

func (t *timers) rest() {
	t.atRest, t.atWave, t.progressAt, t.unwatched = t.queues.Counts, t.queues.Counts, time.Time{}, false
}

// sinceProgress is the time since the tally's progress was first seen, or since the step began.
func (t *timers) sinceProgress(tally recorder.Tally) time.Duration {
	if t.progress != tally.Progress || t.progressAt.IsZero() {
		t.progress, t.progressAt = tally.Progress, time.Now()
	}
	return time.Since(t.progressAt)
}

// requeued reports whether the operator has asked to be woken later: in this step or, if only
// polling could tell it of the step, ever.
func (t *timers) requeued() bool {
	now := t.queues.Counts
	if t.unwatched {
		return now.Requeues+now.Retries > 0
	}
	return now.Requeues > t.atRest.Requeues || now.Retries-t.atRest.Retries > now.Errors-t.atRest.Errors
}

// timerWait is how long nothing must have progressed before pods are released or, with none
// pending, before the step ends.
func (d *Drill) timerWait(pending bool) time.Duration {
	stuck := sync.OnceValue(d.stuck)
	wait := d.operatorWait(pending, stuck)
	switch {
	case d.cluster == nil:
		return wait
	case pending:
		return max(wait, blindWait)
	case stuck():
		return wait + min(remoteStuckWait, d.Patience/2)
	}
	return max(wait, min(remoteWait, d.Patience/2))
}

// stuck reports whether the desired state has not been reached.
func (d *Drill) stuck() bool {
	history := timeline.Build(d.Journal.Trace())
	return history.Shortfalls() != nil || history.Owed(history.Now()) != nil || history.Barren() != nil || history.Unrecovered(history.Now()) != nil
}

func (d *Drill) operatorWait(pending bool, stuck func() bool) time.Duration {
	t, horizon := &d.timers, d.Profile.TimerHorizon.Duration
	errors := int(t.queues.Errors - t.atWave.Errors)
	switch {
	case d.operator == nil:
		return 0
	case d.WaitTimers && (!pending || !t.sighted || t.requeued()):
		return horizon
	case pending && !t.sighted:
		return blindWait
	case pending && errors > 0:
		return min(firstBackoff<<min(errors, 10), maxWaveWait)
	case pending:
		return 0
	}
	if (!t.sighted || t.requeued() || t.failing || errors > 0) && d.hasClusters() || stuck() {
		return horizon
	}
	return 0
}

func (d *Drill) hasClusters() bool {
	history := timeline.Build(d.Journal.Trace())
	return len(history.Clusters(history.Now())) > 0
}
