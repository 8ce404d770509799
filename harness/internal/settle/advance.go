package settle

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

const (
	// maxRounds is how many times over a step may replace every pod before it is taken for endless.
	maxRounds = 10
	// minPods is the size that a smaller cluster is taken to have for that limit.
	minPods = 10
	// maxParallel is how many transitions are applied at a time.
	maxParallel = 16
)

// Outcome is what was learned of the operator in a step that came to rest.
type Outcome struct {
	// LookedAhead is how much of the operator's time changed nothing at the end.
	LookedAhead time.Duration
	// RealTime, if not "", says why that time had to be waited.
	RealTime string
	// NoQueues says that it reports no work queues, so that only its threads and requests could be watched.
	NoQueues bool
	// Failing says that the reconciles of some resource fail for good.
	Failing bool
	// Unfinished is a reconcile that did not end in all that time.
	Unfinished activity.Reconcile
}

// Advance lets a step play out. It waits for the system to settle, lets the pods take their time, releases the
// transitions that are held, and does so again until none is left. It then looks ahead on the operator's clock.
//
// If until is not 0, the step ends as soon as that many pods have gone down in it, with an empty Outcome.
func (s *Settler) Advance(ctx context.Context, until int) (Outcome, error) {
	history := s.config.History
	removedBefore := history.Tally().PodsRemoved
	mostPods := minPods
	for {
		pods, resources := history.Size()
		mostPods = max(mostPods, pods)
		if removed := history.Tally().PodsRemoved - removedBefore; removed > maxRounds*mostPods {
			return Outcome{}, GaveUp(fmt.Sprintf("pods are replaced without end: %d so far", removed))
		}
		if s.step.wakeUps > maxRounds*mostPods {
			return Outcome{}, GaveUp(fmt.Sprintf("objects are changed on a timer without end: %d times so far", s.step.wakeUps))
		}
		s.step.slack = time.Duration(resources/2) * time.Second

		// A timer that was due by now will show in the settling that follows.
		began := s.config.Clock.Now()
		settled, err := s.settle(ctx)
		if err != nil {
			return Outcome{}, err
		}
		if !settled {
			continue
		}
		if until > 0 && s.idle.sure() && history.RestartsInStep() >= until {
			return Outcome{}, nil
		}
		atRest, err := s.moveOn(ctx, began)
		if err != nil {
			return Outcome{}, err
		}
		if !atRest {
			continue
		}
		if until > 0 {
			return Outcome{}, GaveUp(fmt.Sprintf("the step was to end after %d restarts, but came to rest after %d", until, history.RestartsInStep()))
		}
		return s.outcome(), nil
	}
}

// settle waits until nothing is at work. It returns false if the operator still has something to react to: it was
// just started again, or its stale watches have just caught up.
func (s *Settler) settle(ctx context.Context) (bool, error) {
	if err := s.awaitIdle(ctx); err != nil {
		return false, err
	}
	s.step.busy = ""
	restarted, err := s.config.Supervise(ctx)
	if err != nil || restarted {
		return false, err
	}
	released := s.config.ReleaseWatches()
	return !released, nil
}

// moveOn takes a system that began to settle at a given time, and has settled since. It either lets some
// time pass, or releases transitions, or reports that the step is at rest.
func (s *Settler) moveOn(ctx context.Context, began time.Time) (atRest bool, err error) {
	// Pods move without that proof, since the operator may be waiting for one before it looks at the next resource.
	missingProof := s.config.MissingProof()
	held, err := s.askGates(ctx)
	if err != nil {
		return false, err
	}
	pending := len(held.Transitions) > 0
	progressed := s.updateStretch()
	if progressed && !pending {
		s.step.wakeUps++
	}
	s.noteProgress()
	realQuiet := max(began.Sub(s.step.progressAt), 0)

	switch {
	case pending:
		return false, s.holdOrRelease(ctx, held, realQuiet)
	case held.Timed > 0:
		before := s.jumps.total()
		_, err := s.pass(ctx, held.Timed)
		// Unless the scenario holds a pod, the operator has had this time with no pod on its way.
		if !held.OnPurpose {
			s.step.pace.rest(s.jumps.total() - before)
		}
		return false, err
	case held.Waiting != "":
		s.step.awaited = held.Waiting
		if held.OnPurpose {
			s.step.movedAt = s.config.Clock.Now()
		}
		return false, s.sleep(ctx, idlePoll)
	}
	lookedAhead, err := s.lookAhead(ctx, realQuiet)
	if err != nil || !lookedAhead {
		return false, err
	}
	if missingProof != "" {
		s.step.awaited = missingProof
		if stuck := s.outcome().Unfinished; stuck.Queue != "" {
			s.step.awaited += fmt.Sprintf("; %s has not finished the work in its queue %q", stuck.Program, stuck.Queue)
		}
		return false, s.sleep(ctx, idlePoll)
	}
	return true, nil
}

// holdOrRelease gives the operator the chance to act while pods are still as they are, and then releases them.
// realQuiet is the real time for which nothing has progressed.
func (s *Settler) holdOrRelease(ctx context.Context, held activity.Held, realQuiet time.Duration) error {
	remaining := s.step.pace.remaining(s.step.timing, s.config.Clock.Now())
	if remaining > 0 || s.step.quiet.gettingOn(s.idle) {
		// No stride goes past a gate's deadline, or the operator's timers on both sides of that would fire together.
		if held.Timed > 0 {
			remaining = min(remaining, held.Timed)
		}
		passed, err := s.pass(ctx, remaining)
		s.step.pace.held += passed
		return err
	}
	if realWait := s.realQuietNeeded(true) - realQuiet; realWait > 0 {
		return s.sleepUntilChange(ctx, min(realWait, timerPoll))
	}
	if !s.idle.sure() {
		return s.sleep(ctx, minPoll)
	}
	return s.release(ctx, held.Transitions)
}

// lookAhead lets some time pass with nothing pending, or reports that enough of it has changed nothing.
func (s *Settler) lookAhead(ctx context.Context, realQuiet time.Duration) (done bool, err error) {
	needed, quiet := s.quietNeeded(), s.step.quiet.length-s.step.quiet.lastChange
	// The real wait comes half-way, so that later jumps wake an operator whose moment on the wall clock has come.
	var realWait time.Duration
	if quiet >= needed/2 {
		realWait = s.realQuietNeeded(false) - realQuiet
	}
	switch {
	case realWait > 0:
		s.step.pace.jumped = 0
		return false, s.sleepUntilChange(ctx, min(realWait, timerPoll))
	case needed == 0, quiet >= needed && !s.step.quiet.gettingOn(s.idle) && !s.step.quiet.worthNudging(s.idle):
		if !s.idle.sure() {
			return false, s.sleep(ctx, minPoll)
		}
		return true, nil
	}
	limit := s.step.timing.maxStride
	if quiet >= needed {
		limit = 0
	}
	before, strides := s.jumps.total(), len(s.step.quiet.atStrides)
	_, err = s.pass(ctx, limit)
	s.step.pace.rest(s.jumps.total() - before)
	if len(s.step.quiet.atStrides) > strides {
		if text := s.step.estimate.ofLookAhead(s.config.Clock.Now(), quiet, needed, s.step.timing.maxStride); text != "" {
			s.config.Progress("  " + text)
		}
	}
	return false, err
}

// askGates repeats the last answer if that still holds, or if all that can follow is a nudge. In a fleet
// there are as many nudges as clusters, and the gates look at every pod.
func (s *Settler) askGates(ctx context.Context) (activity.Held, error) {
	last := s.step.asked
	onlyNudges := s.idle.glance && s.step.quiet.gettingOn(s.idle)
	if last != nil && (last.snapshot == s.idle.number || onlyNudges) {
		return last.held, nil
	}
	var all activity.Held
	for _, gate := range s.config.Gates {
		held, err := gate(ctx)
		if err != nil {
			return activity.Held{}, err
		}
		all = all.And(held)
	}
	s.step.asked = nil
	if all.Timed == 0 && all.Waiting == "" {
		s.step.asked = &answer{all, s.idle.number}
	}
	return all, nil
}

// release applies every transition or, with a seed, some of them.
func (s *Settler) release(ctx context.Context, transitions []activity.Transition) error {
	if s.config.Seed != 0 {
		s.random.Shuffle(len(transitions), func(i, j int) { transitions[i], transitions[j] = transitions[j], transitions[i] })
		transitions = transitions[:1+s.random.IntN(len(transitions))]
	}
	s.step.pace.released(s.config.Clock.Now())
	s.step.quiet = stretch{distinct: s.step.quiet.distinct}
	s.step.awaited = ""
	s.step.asked, s.step.hurried = nil, 0
	s.config.Releasing()
	text := describe(transitions)
	done, wanted := s.config.History.Rollout()
	if estimate := s.step.estimate.ofRollout(s.config.Clock.Now(), done, wanted); estimate != "" {
		text = estimate + "; " + text
	}
	s.config.Progress("  " + text)

	var group errgroup.Group
	group.SetLimit(maxParallel)
	for _, transition := range transitions {
		group.Go(func() error { return transition.Apply(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.sleep(ctx, 0)
}

// describe lists up to four transitions, or else three and the number of the others.
func describe(transitions []activity.Transition) string {
	var words []string
	for _, transition := range transitions {
		words = append(words, transition.Verb+" "+transition.Name)
	}
	if len(words) > 4 {
		words = append(words[:3], fmt.Sprintf("%d more", len(words)-3))
	}
	return strings.Join(words, ", ")
}

// outcome describes a step that has come to rest.
func (s *Settler) outcome() Outcome {
	if s.operator == nil {
		return Outcome{}
	}
	timing := s.step.timing
	outcome := Outcome{
		LookedAhead: s.quietNeeded(), RealTime: timing.obstacle, NoQueues: !s.operator.reportsQueues,
		Failing: s.operator.failing(s.step.quiet.atStrides, timing.jumps()),
	}
	// A younger reconcile is that of an operator which polls, and is nearly always in one.
	if outcome.LookedAhead > 0 && s.idle.inProgress.Age >= outcome.LookedAhead/2 {
		outcome.Unfinished = s.idle.inProgress
	}
	return outcome
}
