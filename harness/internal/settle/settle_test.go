package settle_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
)

// soonAfter matches a time that is later than the given one by no more than a few polls.
func soonAfter(at time.Duration) types.GomegaMatcher {
	return And(BeNumerically(">=", at), BeNumerically("<", at+400*time.Millisecond))
}

// atRest is the outcome of a step in which all went well.
var atRest = settle.Outcome{LookedAhead: 12 * time.Hour}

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
	"a program wakes before each jump": {func(w *world, on bool) {
		w.refusals = map[bool]int{true: math.MaxInt}[on]
	}, "the operator or the control plane never rests"},
}

func TestNothingIsReleasedBeforeTheSystemSettles(t *testing.T) {
	for name, obstacle := range obstacles {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold("a", "b")
			obstacle.set(w, true)
			w.script[30*time.Second] = func() { obstacle.set(w, false) }
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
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
		"a request is made":    func(w *world) { w.request(w.elapsed.String()) },
		"a change is recorded": (*world).recordChange,
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.config.Running = func() bool {
				if w.elapsed < time.Second {
					work(w)
				}
				return false
			}
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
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
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
			g.Expect(w.releasedAt).To(soonAfter(time.Second))
		})
	}
}

func TestWhatAJumpHasStirredIsWaitedFor(t *testing.T) {
	for name, pending := range map[string][]string{"before a release": {"a"}, "before the end": nil} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold(pending...)
			var controllers activity.Reading
			w.config.CostlySignals = []settle.Signal{func(context.Context) (activity.Reading, error) { return controllers, nil }}
			w.after(5*time.Second, func() {
				w.request("db")
				controllers.Busy = "the controllers have work"
				w.script[3*time.Second] = func() { controllers.Busy = "" }
			})
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
			g.Expect(w.elapsed).To(soonAfter(3 * time.Second))
			g.Expect(w.releasedAt >= 3*time.Second).To(Equal(pending != nil))
		})
	}
}

func TestAnOperatorThatPollsBetweenAnyTwoReadingsLetsPodsMove(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.hold("a")
	w.config.Running = func() bool {
		w.request("pods")
		w.tally.Events++
		return false
	}
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(w.released).To(ConsistOf("a"))
}

func TestAnOperatorThatWaitsInAReconcileLetsPodsMove(t *testing.T) {
	for _, obstacle := range []string{"", "it is no Go program"} {
		g, w := NewWithT(t), newWorld()
		w.obstacle = obstacle
		w.hold("a")
		w.reading.InProgress = activity.Reconcile{Queue: "db", Age: activity.Ageless}
		w.missingProof = "it has yet to reach the second resource"
		w.every(500*time.Millisecond, func() { w.request("pods") })
		w.afterRelease = func(string) { w.reading.InProgress, w.missingProof = activity.Reconcile{}, "" }
		g.Expect(w.settler().Advance(t.Context(), 0)).To(HaveField("Unfinished", BeZero()))
		g.Expect(w.released).To(ConsistOf("a"))
	}
}

func TestWhyAStepFails(t *testing.T) {
	for want, setUp := range map[string]func(*world){
		"the operator exited":                        func(w *world) { w.crash = errors.New("the operator exited") },
		"Service/a/b is changed without end":         func(w *world) { w.tally.EditedEndlessly = "Service/a/b" },
		"pods are replaced without end: 101 so":      replaceForEver,
		"pod a is Pending (gave up after":            func(w *world) { w.held.Waiting = "pod a is Pending" },
		"it never reconciled db (gave up after":      func(w *world) { w.missingProof = "it never reconciled db" },
		"objects are changed on a timer without end": func(w *world) { w.every(time.Hour, w.recordProgress) },
		`no proof; operator v2 has not finished the work in its queue "db"`: func(w *world) {
			w.missingProof = "no proof"
			w.reading.InProgress = activity.Reconcile{Program: "operator v2", Queue: "db", Age: activity.Ageless}
		},
		"no proof; the system did not settle: a lease is being renewed": func(w *world) {
			w.missingProof = "no proof"
			w.script[patience] = func() { w.reading.Busy = "a lease is being renewed" }
		},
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
		g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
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

func TestAReleaseIsAnnouncedAfterThePodsTimeAndBeforeAnyPodMoves(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.hold("a")
	announced := 0
	w.config.Releasing = func() {
		announced++
		g.Expect(w.released).To(BeEmpty())
		g.Expect(w.jumped).To(BeNumerically(">=", 10*time.Second))
	}
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(announced).To(Equal(1))
}
