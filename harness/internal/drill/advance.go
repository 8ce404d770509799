package drill

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	// idlePoll is the pause between looks at what the journal would not tell of.
	idlePoll = 100 * time.Millisecond
	// timerPoll is the longest pause between looks while only a timer could change anything.
	timerPoll = time.Second
	// maxRounds is how many times over a step may replace every pod before it is taken for endless.
	maxRounds = 10
)

// advance lets a step play out: settle, release pod transitions, and again, until none is left.
func (d *Drill) advance(ctx context.Context, step Step) error {
	removedBefore, mostPods := d.Journal.Tally().PodsRemoved, 0
	for {
		mostPods = max(mostPods, len(d.Journal.Live(func(o *trace.Object) bool { return o.Pod != nil })))
		if removed := d.Journal.Tally().PodsRemoved - removedBefore; removed > maxRounds*max(mostPods, 10) {
			return d.blame(fmt.Sprintf("pods are replaced without end: %d so far", removed))
		}
		d.slack = time.Duration(len(d.resources())/2) * time.Second
		// A timer that was due by now will show in the settling that follows.
		began := time.Now()
		if err := d.settle(ctx); err != nil {
			return err
		}
		if revived, err := d.revive(ctx); err != nil {
			return err
		} else if revived || d.apiFaults.CatchUp() {
			continue
		}
		if unseen := d.attention.missing(d); unseen != "" {
			d.awaited = fmt.Sprintf("%s never reconciled %s", d.operator.Name, unseen)
			if err := d.pause(ctx, idlePoll); err != nil {
				return err
			}
			continue
		}
		if step.Until > 0 && d.restartsInStep() >= step.Until {
			return d.checkAlive()
		}
		pending, moving, err := d.backend.Pending(ctx)
		if err != nil {
			return err
		}
		pending = append(pending, d.drains()...)
		quiet := d.timers.sinceProgress(d.Journal.Tally()) - time.Since(began)
		busy, err := d.awaitOthers(ctx, moving)
		if err != nil {
			return err
		}
		if busy && len(pending) == 0 {
			err = d.pause(ctx, idlePoll)
		} else if wait := d.timerWait(len(pending) > 0); wait > max(quiet, 0) {
			err = d.doze(ctx, min(wait-quiet, timerPoll))
		} else if len(pending) == 0 {
			return d.conclude(step)
		} else {
			err = d.release(ctx, pending)
		}
		if err != nil {
			return err
		}
	}
}

// doze is pause, but ends early if anything is recorded. To settle over and over would itself keep the control plane busy.
func (d *Drill) doze(ctx context.Context, length time.Duration) error {
	for events, end := d.Journal.Tally().Events, time.Now().Add(length); ; {
		err := d.pause(ctx, min(time.Until(end), idlePoll/2))
		if err != nil || d.Journal.Tally().Events != events || time.Now().After(end) {
			return err
		}
	}
}

// awaitOthers reports whether a tool is running, or a pod is on its way.
func (d *Drill) awaitOthers(ctx context.Context, moving string) (bool, error) {
	if moving != "" {
		d.awaited = moving
		return true, nil
	}
	if d.tool != nil {
		d.awaited = d.tool.Name + " did not end"
	}
	return d.awaitTool(ctx)
}

// release lets every transition go or, with a seed, some of them.
func (d *Drill) release(ctx context.Context, pending []kubelet.Transition) error {
	if d.Seed != 0 {
		d.order.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
		pending = pending[:1+d.order.IntN(len(pending))]
	}
	d.timers.newWave()
	d.awaited = ""
	var words []string
	var group errgroup.Group
	group.SetLimit(16)
	for _, t := range pending {
		words = append(words, t.Verb+" "+t.Name)
		group.Go(func() error { return t.Apply(ctx) })
	}
	if len(words) > 4 {
		words = append(words[:3], fmt.Sprintf("%d more", len(words)-3))
	}
	d.Progress("  " + strings.Join(words, ", "))
	if err := group.Wait(); err != nil {
		return err
	}
	return d.pause(ctx, 0)
}

// conclude checks that a step that has come to rest is evidence.
func (d *Drill) conclude(step Step) error {
	if step.Until > 0 {
		return d.blame(fmt.Sprintf("the step was to end after %d restarts, but came to rest after %d", step.Until, d.restartsInStep()))
	}
	if d.operator != nil {
		if !d.timers.sighted {
			d.note(d.operator.Name + " reports no work queues, so it was taken to be settled when its threads and requests were")
		}
		if d.timers.failing && !step.Setup {
			d.doubt(d.blame(fmt.Sprintf("%s %s: the reconciles of %s keep failing", step.Action, step.Target, d.operator.Name)).Error())
		}
	}
	d.timers.rest()
	return d.checkAlive()
}

// checkSteady is for the end of setup: from any other state, later restarts would prove nothing.
func (d *Drill) checkSteady() error {
	if shortfalls := timeline.Build(d.Journal.Trace()).Shortfalls(); shortfalls != nil && len(d.faults) == 0 {
		return d.blame("setup did not reach a steady state: " + strings.Join(shortfalls[:min(len(shortfalls), 5)], "; "))
	}
	return nil
}

func (d *Drill) restartsInStep() int {
	t := timeline.Build(d.Journal.Trace())
	return len(slices.DeleteFunc(t.Restarts, func(r *timeline.Restart) bool { return t.StepEnd(r.Down) != t.Now() }))
}
