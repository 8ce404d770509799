package drill

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// glance is the pause between two readings. It saves CPU; nothing is inferred from it.
const glance = 4 * time.Millisecond

// A reading holds every counter that moves while the system works.
type reading struct {
	events    int
	requests  int64
	adds      float64
	workloads probe.Counts
}

// settle returns once two readings in a row show no work in hand and no work done in between.
// It gives up, saying what was busy, when its patience has passed since the last progress.
func (d *Drill) settle(ctx context.Context) error {
	var previous *reading
	length := glance
	for {
		current, busy, err := d.read(ctx)
		if err != nil {
			return err
		}
		if busy != "" {
			previous, d.awaited = nil, "the system did not settle: "+busy
			// The longer something has been busy, the less is lost by looking less often.
			length = min(length+length/4, 16*glance)
		} else if length = glance; previous == nil || *previous != current {
			previous = &current
		} else if caughtUp, err := d.watcher.CaughtUp(ctx); err != nil || caughtUp && d.Journal.Tally().Events == current.events {
			return err
		}
		if err := d.pause(ctx, length); err != nil {
			return err
		}
	}
}

// read says what is busy, or "" if nothing is. Cheap signs come first.
func (d *Drill) read(ctx context.Context) (r reading, busy string, err error) {
	if err := d.awaitCalm(ctx); err != nil {
		return r, "", err
	}
	r.events = d.Journal.Tally().Events
	if stale := d.Journal.Live(func(o *trace.Object) bool {
		return o.Workload != nil && !o.Deleting && o.Workload.ObservedGeneration < o.Generation
	}); stale != nil {
		return r, stale[0].Ref() + " has not been observed by its controller", nil
	}
	if d.fes != nil && d.fes.Busy() {
		return r, d.operator.Name + " has a statement in flight", nil
	}
	for _, o := range d.programs() {
		inFlight, requests := o.Activity()
		if r.requests += requests; inFlight > 0 {
			return r, o.Name + " has a request in flight", nil
		}
		if o == d.tool {
			continue
		}
		queues, silent := o.Queues(ctx)
		if silent != nil {
			return r, fmt.Sprintf("%s does not answer: %v", o.Name, silent), nil
		}
		if o == d.operator {
			d.timers.observe(queues)
		}
		if r.adds += queues.Adds + queues.Retries; queues.Busy != "" {
			return r, fmt.Sprintf("%s has not finished the work in its queue %q", o.Name, queues.Busy), nil
		}
	}
	queues, err := d.backend.queues(ctx)
	if queues.Busy != "" {
		busy = fmt.Sprintf("the controllers have work in the queue %q", queues.Busy)
	}
	r.workloads = queues.Counts
	return r, busy, err
}

// awaitCalm waits for a moment at which no thread of the control plane or the operator can run.
func (d *Drill) awaitCalm(ctx context.Context) error {
	groups := d.backend.Processes()
	for _, o := range d.programs() {
		groups = append(groups, o.Group())
	}
	for length := glance; d.threads.Running(groups); length = min(length+length/8, 16*glance) {
		if err := d.pause(ctx, length); err != nil {
			return err
		}
	}
	return nil
}

// pause waits a little, unless there is cause to give up.
func (d *Drill) pause(ctx context.Context, length time.Duration) error {
	if _, err := d.revive(ctx); err != nil {
		return err
	}
	if err := d.checkAlive(); err != nil {
		return err
	}
	if ref := d.Journal.Tally().Restless; ref != "" {
		return d.blame(ref + " is changed without end")
	}
	if d.timers.sinceProgress(d.Journal.Tally()) > d.Patience+d.Profile.TimerHorizon.Duration+d.slack {
		return d.blame(fmt.Sprintf("%s (gave up after %s without progress)", cmp.Or(d.awaited, "the system did not settle: the operator or the control plane never rests"), d.Patience))
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

func (d *Drill) checkAlive() error {
	for _, o := range d.programs() {
		if o.Exited() && o != d.tool && !o.Killed.Load() {
			return inconclusive{fmt.Errorf("%s exited; %s", o.Name, o.LastWords(15))}
		}
	}
	if err := d.Journal.Err(); err != nil {
		return fmt.Errorf("writing the trace: %w", err)
	}
	return d.backend.Err()
}

// blame ends the run as inconclusive, with the end of the operator's log and its companions'.
func (d *Drill) blame(reason string) error {
	if d.operator == nil {
		return inconclusive{fmt.Errorf("%s", reason)}
	}
	reason += "; " + d.operator.LastWords(15)
	for _, c := range d.companions {
		reason += "\n" + c.Name + ": " + c.LastWords(3)
	}
	return inconclusive{fmt.Errorf("%s", reason)}
}
