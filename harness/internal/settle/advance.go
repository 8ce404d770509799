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
	// NoQueues says that it reports no work queues, so that only its threads and requests could be watched.
	NoQueues bool
	// Failing says that its last reconciles ended in errors.
	Failing bool
}

// Advance lets a step play out. It waits for the system to settle, releases the transitions that are
// held, and does so again until none is left and no timer is due.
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
		s.slack = time.Duration(resources/2) * time.Second

		// A timer that was due by now will show in the settling that follows.
		began := s.config.Clock.Now()
		settled, err := s.settle(ctx)
		if err != nil {
			return Outcome{}, err
		}
		if !settled {
			continue
		}
		if until > 0 && history.RestartsInStep() >= until {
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
		return s.endStep(), nil
	}
}

// settle waits until nothing is at work. It returns false if the operator still has something to react to: it was
// just started again, or its stale watches have just caught up, or it has not yet looked at a resource.
func (s *Settler) settle(ctx context.Context) (bool, error) {
	if err := s.awaitIdle(ctx); err != nil {
		return false, err
	}
	restarted, err := s.config.Supervise(ctx)
	if err != nil || restarted {
		return false, err
	}
	released := s.config.ReleaseWatches()
	if released {
		return false, nil
	}
	missing := s.config.MissingProof()
	if missing != "" {
		s.awaited = missing
		return false, s.sleep(ctx, idlePoll)
	}
	return true, nil
}

// moveOn takes a system that began to settle at a given time, and has settled since. It either waits a
// little, or releases transitions, or reports that the step is at rest.
func (s *Settler) moveOn(ctx context.Context, began time.Time) (atRest bool, err error) {
	held, err := s.askGates(ctx)
	if err != nil {
		return false, err
	}
	if held.OnPurpose {
		s.progressAt = s.config.Clock.Now()
	}
	if held.Waiting != "" {
		s.awaited = held.Waiting
	}
	quiet := began.Sub(s.lastProgress())
	pending := len(held.Transitions) > 0
	if held.Waiting != "" && !pending {
		return false, s.sleep(ctx, idlePoll)
	}
	if needed := s.quietNeeded(pending); needed > max(quiet, 0) {
		return false, s.sleepUntilEvent(ctx, min(needed-quiet, timerPoll))
	}
	if pending {
		return false, s.release(ctx, held.Transitions)
	}
	return true, nil
}

func (s *Settler) askGates(ctx context.Context) (activity.Held, error) {
	var all activity.Held
	for _, gate := range s.config.Gates {
		held, err := gate(ctx)
		if err != nil {
			return activity.Held{}, err
		}
		all = all.And(held)
	}
	return all, nil
}

// release applies every transition or, with a seed, some of them.
func (s *Settler) release(ctx context.Context, transitions []activity.Transition) error {
	if s.config.Seed != 0 {
		s.random.Shuffle(len(transitions), func(i, j int) { transitions[i], transitions[j] = transitions[j], transitions[i] })
		transitions = transitions[:1+s.random.IntN(len(transitions))]
	}
	if s.operator != nil {
		s.operator.markTransitions()
	}
	s.awaited = ""
	s.config.Progress("  " + describe(transitions))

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

// endStep has the next step count its patience and the operator's timers afresh.
func (s *Settler) endStep() Outcome {
	s.progressAt = time.Time{}
	if s.operator == nil {
		return Outcome{}
	}
	s.operator.markRest()
	return Outcome{NoQueues: !s.operator.reportsQueues, Failing: s.operator.failing}
}
