package settle_test

import (
	"context"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
)

// soonAfter matches a time that is later than the given one by no more than a few polls.
func soonAfter(at time.Duration) types.GomegaMatcher {
	return And(BeNumerically(">=", at), BeNumerically("<", at+200*time.Millisecond))
}

// Each of these keeps the system from settling until it is undone.
var obstacles = map[string]struct {
	set    func(w *world, on bool)
	reason string
}{
	"a thread is runnable":  {func(w *world, on bool) { w.running = on }, "the operator or the control plane never rests"},
	"the history is behind": {func(w *world, on bool) { w.behind = on }, "the operator or the control plane never rests"},
	"a signal is busy": {func(w *world, on bool) {
		w.reading.Busy = map[bool]string{true: "a request is in flight"}[on]
	}, "the system did not settle: a request is in flight"},
	"the operator has not looked": {func(w *world, on bool) {
		w.missingProof = map[bool]string{true: "it never reconciled db"}[on]
	}, "it never reconciled db"},
}

func TestNothingIsReleasedBeforeTheSystemSettles(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold("a", "b")
			obstacle.set(w, true)
			w.script[30*time.Second] = func() { obstacle.set(w, false) }
			g.Expect(w.settler().Advance(t.Context(), 0)).To(BeZero())
			g.Expect(w.released).To(ConsistOf("a", "b"))
			g.Expect(w.releasedAt).To(soonAfter(30 * time.Second))
		})
	}
}

func TestAStepThatNeverSettlesSaysWhy(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.resources = 10
			obstacle.set(w, true)
			_, err := w.settler().Advance(t.Context(), 0)
			g.Expect(err).To(BeAssignableToTypeOf(settle.GaveUp("")))
			g.Expect(err).To(MatchError(HaveSuffix(obstacle.reason + " (gave up after 1m0s without progress)")))
			g.Expect(w.elapsed).To(soonAfter(patience+horizon+5*time.Second), "each two resources add a second")
		})
	}
}

func TestWorkBetweenTwoReadingsIsNoticed(t *testing.T) {
	for name, work := range map[string]func(*world){
		"a count moves":        func(w *world) { w.reading.Work++ },
		"an event is recorded": func(w *world) { w.tally.Events++ },
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.config.Running = func() bool {
				if w.elapsed < time.Second {
					work(w)
				}
				return false
			}
			g.Expect(w.settler().Advance(t.Context(), 0)).To(BeZero())
			g.Expect(w.elapsed).To(soonAfter(time.Second))
		})
	}
}

func TestTheOperatorActsOnNewsBeforeARelease(t *testing.T) {
	// Each hook has news the first time that it is asked after the system has settled.
	for name, hook := range map[string]func(w *world, news func() bool){
		"its watches catch up": func(w *world, news func() bool) { w.config.ReleaseWatches = news },
		"it is started again": func(w *world, news func() bool) {
			w.config.Supervise = func(context.Context) (bool, error) { return w.elapsed > 0 && news(), nil }
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold("a")
			first := true
			hook(w, func() bool {
				w.running = w.running || first
				return take(&first)
			})
			w.script[time.Second] = func() { w.running = false }
			g.Expect(w.settler().Advance(t.Context(), 0)).To(BeZero())
			g.Expect(w.releasedAt).To(soonAfter(time.Second))
		})
	}
}

func TestWhenAStepEnds(t *testing.T) {
	for _, c := range []struct {
		name    string
		setUp   func(*world)
		end     time.Duration
		outcome settle.Outcome
	}{
		{name: "all is at rest", setUp: func(*world) {}},
		{name: "the desired state is not reached", setUp: func(w *world) { w.stuck = true }, end: horizon},
		{name: "no operator could reach it", setUp: func(w *world) { w.stuck, w.noOperator = true, true }},
		{name: "the operator asked to be woken", setUp: func(w *world) { w.queues.Requeues = 1 }, end: horizon},
		{name: "it put an item back", setUp: func(w *world) { w.queues.Retries = 1 }, end: horizon},
		{name: "it has no cluster to act on", setUp: func(w *world) { w.queues.Requeues, w.noClusters = 1, true }},
		{name: "it reports no queues", setUp: func(w *world) { w.queues.Done = nil }, end: horizon, outcome: settle.Outcome{NoQueues: true}},
		{name: "it keeps failing", setUp: func(w *world) { w.queues.Errors = 1 }, end: horizon, outcome: settle.Outcome{Failing: true}},
		{name: "it recovers", end: horizon, setUp: func(w *world) {
			w.queues.Errors = 1
			w.script[time.Second] = func() { w.queues.Successes = 1 }
		}},
		{name: "timers are always waited for", setUp: func(w *world) { w.config.WaitTimers = true }, end: horizon},
		{name: "progress starts the horizon again", end: 8*time.Second + horizon, setUp: func(w *world) {
			w.queues.Requeues = 1
			w.script[8*time.Second] = w.recordProgress
		}},
		{name: "a gate waits for something", end: 20 * time.Second, setUp: func(w *world) {
			w.held.Waiting = "the tool did not end"
			w.script[20*time.Second] = func() { w.held = activity.Held{} }
		}},
		{name: "a wait on purpose outlasts the patience", end: 3 * patience, setUp: func(w *world) {
			w.held = activity.Held{Waiting: "a pod is being held", OnPurpose: true}
			w.script[3*patience] = func() { w.held = activity.Held{} }
		}},
		{name: "the cluster is remote", setUp: func(w *world) { w.config.Remote = true }, end: 2 * time.Second},
		{name: "it is remote and stuck", setUp: func(w *world) { w.config.Remote, w.stuck = true, true }, end: horizon + 15*time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			c.setUp(w)
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(c.outcome))
			g.Expect(w.elapsed).To(soonAfter(c.end))
		})
	}
}

func TestWhenTransitionsAreReleased(t *testing.T) {
	for _, c := range []struct {
		name  string
		setUp func(*world)
		at    time.Duration
	}{
		{"at once", func(*world) {}, 0},
		{"while a gate waits for something else", func(w *world) {
			w.held.Waiting = "the tool did not end"
			w.script[time.Second] = func() { w.held.Waiting = "" }
		}, 0},
		{"without regard to a timer", func(w *world) { w.queues.Requeues = 1 }, 0},
		{"after a timer, if asked", func(w *world) { w.queues.Requeues, w.config.WaitTimers = 1, true }, horizon},
		{"at once if asked, with no timer set", func(w *world) { w.config.WaitTimers = true }, 0},
		{"after the rate limiter, with no queues", func(w *world) { w.queues.Done = nil }, 300 * time.Millisecond},
		{"after the rate limiter, if remote", func(w *world) { w.config.Remote = true }, 300 * time.Millisecond},
		{"after the back-off of six errors", func(w *world) { w.queues.Errors = 6 }, 320 * time.Millisecond},
		{"after a second of back-off at most", func(w *world) { w.queues.Errors = 100 }, time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold("a")
			c.setUp(w)
			g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
			g.Expect(w.released).To(ConsistOf("a"))
			g.Expect(w.releasedAt).To(soonAfter(c.at))
		})
	}
}

func TestAnEarlierStepsTimerCountsOnlyAfterAnUnwatchedChange(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.queues.Requeues = 1
	s := w.settler()
	lengthOfStep := func() time.Duration {
		before := w.elapsed
		g.Expect(s.Advance(t.Context(), 0)).To(BeZero())
		return w.elapsed - before
	}
	g.Expect(lengthOfStep()).To(soonAfter(horizon))
	g.Expect(lengthOfStep()).To(soonAfter(0))
	s.UnwatchedChange()
	g.Expect(lengthOfStep()).To(soonAfter(horizon))
	g.Expect(lengthOfStep()).To(soonAfter(0))
}

func TestANewOperatorsCountersStartFromZero(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.queues.Requeues = 5
	s := w.settler()
	g.Expect(s.Advance(t.Context(), 0)).To(BeZero())

	s.OperatorStarted()
	w.queues.Requeues = 1
	before := w.elapsed
	g.Expect(s.Advance(t.Context(), 0)).To(BeZero())
	g.Expect(w.elapsed-before).To(soonAfter(horizon), "its one timer must not hide behind the five of the old one")
}

func TestWhyAStepFails(t *testing.T) {
	for want, setUp := range map[string]func(*world){
		"the operator exited":                   func(w *world) { w.crash = errors.New("the operator exited") },
		"Service/a/b is changed without end":    func(w *world) { w.tally.EditedEndlessly = "Service/a/b" },
		"pods are replaced without end: 101 so": replaceForEver,
		"pod a is Pending (gave up after":       func(w *world) { w.held.Waiting = "pod a is Pending" },
		"no metrics": func(w *world) {
			w.config.Signals[0] = func(context.Context) (activity.Reading, error) { return activity.Reading{}, errors.New("no metrics") }
		},
		"no pod list": func(w *world) {
			w.config.Gates[0] = func(context.Context) (activity.Held, error) { return activity.Held{}, errors.New("no pod list") }
		},
		"refused": func(w *world) {
			w.held.Transitions = []activity.Transition{{Apply: func(context.Context) error { return errors.New("refused") }}}
		},
	} {
		w := newWorld()
		setUp(w)
		NewWithT(t).Expect(w.settler().Advance(t.Context(), 0)).Error().To(MatchError(HavePrefix(want)))
	}
}

func replaceForEver(w *world) {
	w.held.Transitions = []activity.Transition{{Apply: func(context.Context) error {
		w.tally.PodsRemoved++
		w.recordProgress()
		return nil
	}}}
}

func TestUntil(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.restarts = 2
	w.hold("a")
	g.Expect(w.settler().Advance(t.Context(), 2)).To(BeZero())
	g.Expect(w.released).To(BeEmpty(), "the step ends with the pods as they are")
	g.Expect(w.settler().Advance(t.Context(), 4)).Error().To(MatchError("the step was to end after 4 restarts, but came to rest after 3"))
}

func TestASeedReleasesInParts(t *testing.T) {
	g := NewWithT(t)
	releases := func(seed int64) []string {
		w := newWorld()
		w.config.Seed = seed
		w.hold("a", "b", "c", "d", "e", "f")
		g.Expect(w.settler().Advance(t.Context(), 0)).To(BeZero())
		g.Expect(w.released).To(HaveLen(6))
		return w.progress
	}
	g.Expect(releases(0)).To(Equal([]string{"  starting a, starting b, starting c, 3 more"}))
	g.Expect(releases(1)).To(Equal(releases(1)))
	g.Expect(releases(1)).NotTo(Equal(releases(2)))
}

func TestAwait(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	awaited := "the webhook does not listen"
	check := func(context.Context) (string, error) { return awaited, nil }
	g.Expect(w.settler().Await(t.Context(), check)).To(MatchError(HavePrefix(awaited + " (gave up")))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	g.Expect(w.settler().Await(cancelled, check)).To(MatchError(context.Canceled))

	w.script[w.elapsed+time.Second] = func() { awaited = "" }
	g.Expect(w.settler().Await(t.Context(), check)).To(Succeed())
}
