package settle_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
)

const notGo = "it is no Go program"

// requeue has the operator poll, and count that as controller-runtime does.
func requeue(w *world) {
	w.every(2*time.Second, func() {
		w.request("db")
		w.queues.Requeues++
	})
}

// fail has one resource fail again and again, with controller-runtime's back-off.
func fail(w *world, backOff time.Duration) {
	w.after(backOff, func() {
		w.queues.Errors++
		w.queues.Retries++
		w.reading.Work++
		fail(w, min(2*backOff, 1000*time.Second))
	})
}

func TestTwelveQuietHoursFollowTheLastChange(t *testing.T) {
	for _, c := range []struct {
		name   string
		at     []time.Duration
		change func(*world)
	}{
		{"none", nil, nil},
		{"progress after ten minutes", []time.Duration{10 * time.Minute}, (*world).recordProgress},
		{"progress twice, eleven hours apart", []time.Duration{11 * time.Hour, 22 * time.Hour}, (*world).recordProgress},
		{"a status twice, eleven hours apart", []time.Duration{11 * time.Hour, 22 * time.Hour}, (*world).recordChange},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			var last time.Duration
			for _, at := range c.at {
				w.after(at, func() {
					c.change(w)
					last = w.operatorTime()
				})
			}
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
			g.Expect(w.timers).To(BeEmpty())
			g.Expect(w.operatorTime() - last).To(BeNumerically(">=", 12*time.Hour))
			g.Expect(w.elapsed).To(BeNumerically("<", time.Second))
			g.Expect(len(w.jumps)).To(BeNumerically("<=", 20*(1+len(c.at))))
		})
	}
}

func TestAStatusThatIsStampedAtEachPollKeepsNoStepOpen(t *testing.T) {
	w := newWorld()
	w.every(30*time.Second, w.recordChange)
	NewWithT(t).Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
}

func TestNoLongJumpInterruptsWhatTheOperatorHasBegun(t *testing.T) {
	// Each kind of work begins at a resync, has five pauses of half a second, and must be done within a minute.
	for name, work := range map[string]func(w *world, left int){
		"requests behind a rate limiter": func(w *world, left int) { w.request(fmt.Sprint("db-", left)) },
		"a reconcile that sleeps": func(w *world, left int) {
			w.reading.InProgress = activity.Reconcile{Queue: map[bool]string{true: "db"}[left > 0]}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			var began, ended time.Duration
			var goOn func(left int)
			goOn = func(left int) {
				work(w, left)
				ended = w.operatorTime()
				if left > 0 {
					w.after(time.Second/2, func() { goOn(left - 1) })
				}
			}
			w.after(time.Hour, func() {
				began = w.operatorTime()
				goOn(5)
			})
			g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
			g.Expect(ended - began).To(And(BeNumerically(">", 2*time.Second), BeNumerically("<", time.Minute)))
		})
	}
}

func TestHowMuchRealTimeIsWaitedAtTheEnd(t *testing.T) {
	const stuckWait = 15 * time.Second
	for _, c := range []struct {
		name  string
		setUp func(*world)
		wait  time.Duration
	}{
		{"all is at rest", func(*world) {}, 0},
		{"the desired state is not reached", func(w *world) { w.stuck = true }, horizon},
		{"no operator could reach it", func(w *world) { w.stuck, w.noOperator = true, true }, 0},
		{"the operator once asked to be woken", func(w *world) { w.queues.Requeues = 1 }, 0},
		{"it keeps asking", requeue, horizon},
		{"it has no cluster in setup", func(w *world) { w.queues.Done, w.noClusters, w.setup = nil, true, true }, 0},
		{"it reports no queues", func(w *world) { w.queues.Done = nil }, horizon},
		{"timers are always waited for", func(w *world) { w.config.WaitTimers = true }, horizon},
		{"progress starts the horizon again", func(w *world) {
			w.stuck = true
			w.script[8*time.Second] = w.recordProgress
		}, 8*time.Second + horizon},
		{"a gate waits for something", func(w *world) {
			w.held.Waiting = "the tool did not end"
			w.script[20*time.Second] = func() { w.held = activity.Held{} }
		}, 20 * time.Second},
		{"a wait on purpose outlasts the patience", func(w *world) {
			w.held = activity.Held{Waiting: "a pod is being held", OnPurpose: true}
			w.script[3*patience] = func() { w.held = activity.Held{} }
		}, 3 * patience},
		{"the clock cannot be moved", func(w *world) { w.obstacle = notGo }, horizon},
		{"it cannot be moved, and the step is stuck", func(w *world) { w.obstacle, w.stuck = notGo, true }, horizon + stuckWait},
		{"it turns out half-way that it cannot", func(w *world) { w.after(time.Hour, func() { w.obstacle = notGo }) }, horizon},
		{"the cluster is remote", func(w *world) { w.config.Remote = true }, horizon},
		{"it is remote, with no operator", func(w *world) { w.config.Remote, w.noOperator = true, true }, 2 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			c.setUp(w)
			g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
			g.Expect(w.elapsed).To(And(BeNumerically(">=", c.wait), BeNumerically("<", c.wait+1500*time.Millisecond)))
		})
	}
}

func TestAnOperatorThatWaitsForTheWallClockIsWokenAfterTheHorizon(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	acted := false
	w.every(time.Minute, func() {
		w.queues.Requeues++
		acted = w.elapsed > horizon/2
	})
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(acted).To(BeTrue())
}

func TestWhatAStepLearnsOfTheOperator(t *testing.T) {
	hung := activity.Reconcile{Program: "operator v2", Queue: "db", Age: 11 * time.Hour}
	for _, c := range []struct {
		name  string
		setUp func(*world)
		want  settle.Outcome
	}{
		{"it reports no queues", func(w *world) { w.queues.Done = nil }, settle.Outcome{NoQueues: true}},
		{"its last reconcile failed", func(w *world) { w.queues.Errors = 1 }, settle.Outcome{Failing: true}},
		{"it counts only errors, and had one", func(w *world) { w.queues.Errors, w.queues.ReportsOutcomes = 1, false }, settle.Outcome{}},
		{"one resource fails while another polls", func(w *world) {
			fail(w, 5*time.Millisecond)
			requeue(w)
		}, settle.Outcome{Failing: true}},
		{"so it does in real time", func(w *world) {
			w.obstacle = notGo
			fail(w, 5*time.Millisecond)
			requeue(w)
		}, settle.Outcome{Failing: true, RealTime: notGo, LookedAhead: horizon}},
		{"it fails in real time, with no horizon", func(w *world) { w.obstacle, w.config.TimerHorizon, w.queues.Errors = notGo, 0, 1 },
			settle.Outcome{Failing: true, RealTime: notGo, LookedAhead: 300 * time.Millisecond}},
		{"it gave up on one while another succeeded", func(w *world) { w.queues.Errors, w.queues.Abandoned, w.queues.Successes = 1, 1, 1 }, settle.Outcome{Failing: true}},
		{"it met a conflict at its last resync", func(w *world) {
			w.after(11*time.Hour, func() { w.queues.Errors, w.queues.Successes = 1, 1 })
		}, settle.Outcome{}},
		{"it recovers after an hour", func(w *world) {
			w.queues.Errors = 20
			w.after(time.Hour, func() { w.queues.Successes = 1 })
		}, settle.Outcome{}},
		{"a reconcile hangs", func(w *world) { w.reading.InProgress = hung }, settle.Outcome{Unfinished: hung}},
		{"it is always in a new one", func(w *world) { w.reading.InProgress = activity.Reconcile{Queue: "db", Age: time.Second} }, settle.Outcome{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			c.setUp(w)
			if c.want.RealTime == "" {
				c.want.LookedAhead = 12 * time.Hour
			}
			NewWithT(t).Expect(w.settler().Advance(t.Context(), 0)).To(Equal(c.want))
		})
	}
}

func TestANewOperatorsCountersStartFromZero(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.queues.Successes = 5
	s := w.settler()
	g.Expect(s.Advance(t.Context(), 0)).To(Equal(atRest))

	s.BeginStep(true)
	s.OperatorStarted()
	w.queues.Successes, w.queues.Errors = 0, 1
	g.Expect(s.Advance(t.Context(), 0)).To(HaveField("Failing", true))
}

func TestHowLongATransitionIsHeld(t *testing.T) {
	for _, c := range []struct {
		name         string
		setUp        func(*world)
		jumped, real time.Duration
	}{
		{"for its share of a pod's start time", func(*world) {}, 10 * time.Second, 0},
		{"no longer if the operator keeps making progress", func(w *world) {
			w.every(time.Second, w.recordProgress)
			w.afterRelease = func(string) { clear(w.timers) }
		}, 10 * time.Second, 0},
		{"longer while it works through a fleet", func(w *world) {
			for i := range 30 {
				w.after(time.Duration(i)*time.Second, func() { w.request(fmt.Sprint("db-", i)) })
			}
		}, 30 * time.Second, 0},
		{"for a moment in setup", func(w *world) { w.setup = true }, time.Second, 0},
		{"while a gate waits for something else", func(w *world) {
			w.held.Waiting = "the tool did not end"
			w.script[5*time.Second] = func() { w.held.Waiting = "" }
		}, 10 * time.Second, 0},
		{"for the horizon too, if asked", func(w *world) { w.queues.Requeues, w.config.WaitTimers = 1, true }, 10 * time.Second, horizon},
		{"not if no timer is set", func(w *world) { w.config.WaitTimers = true }, 10 * time.Second, 0},
		{"for half the horizon in real time", func(w *world) { w.obstacle = notGo }, 0, horizon / 2},
		{"for the rate limiter on real nodes", func(w *world) { w.config.Remote = true }, 0, 300 * time.Millisecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.hold("a")
			c.setUp(w)
			var jumped time.Duration
			after := w.afterRelease
			w.afterRelease = func(name string) {
				jumped = w.jumped
				after(name)
			}
			g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
			g.Expect(w.released).To(ConsistOf("a"))
			g.Expect(jumped).To(BeNumerically("~", c.jumped, time.Second/2))
			g.Expect(w.releasedAt).To(soonAfter(c.real))
		})
	}
}

func TestAFaultHoldsAPodOnTheOperatorsClock(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	s := w.settler()
	until := s.Now().Add(10 * time.Minute)
	var freedAt time.Duration
	w.config.Gates[0] = func(context.Context) (activity.Held, error) {
		left := max(until.Sub(s.Now()), 0)
		if left == 0 && freedAt == 0 {
			freedAt = w.operatorTime()
		}
		return activity.Held{Timed: left}, nil
	}
	g.Expect(s.Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(freedAt).To(BeNumerically("~", 10*time.Minute, 2*time.Second))
	g.Expect(w.elapsed).To(BeNumerically("<", time.Second))
}

// A rollout has the world replace three pods. Each is up again after three transitions.
type rollout struct {
	w *world
	// left has the transitions that each pod which is down has yet to make.
	left             map[string]int
	deleted, maxDown int
	downSince        time.Duration
	longestDown      time.Duration
}

func newRollout(w *world) *rollout {
	r := &rollout{w: w, left: map[string]int{}}
	w.stuck = true
	w.afterRelease = func(pod string) {
		r.left[pod]--
		if r.left[pod] > 0 {
			w.hold(pod)
			return
		}
		delete(r.left, pod)
		r.longestDown = max(r.longestDown, w.operatorTime()-r.downSince)
		w.stuck = r.deleted < 3
	}
	return r
}

func (r *rollout) deleteNext() {
	if r.deleted == 3 {
		return
	}
	r.deleted++
	pod := fmt.Sprint("db-", r.deleted)
	r.left[pod] = 3
	r.maxDown = max(r.maxDown, len(r.left))
	r.downSince = r.w.operatorTime()
	r.w.hold(pod)
	r.w.recordProgress()
}

func TestPodsAreSlowerThanAnyPauseBetweenDeletions(t *testing.T) {
	for obstacle, pauses := range map[string][]time.Duration{
		"":    {time.Second, 29 * time.Second, 31 * time.Second, 45 * time.Second, 2 * time.Minute, time.Hour},
		notGo: {time.Second, 14 * time.Second, 16 * time.Second, 35 * time.Second},
	} {
		for _, pause := range pauses {
			g, w := NewWithT(t), newWorld()
			w.obstacle = obstacle
			r := newRollout(w)
			r.deleteNext()
			w.every(pause, r.deleteNext)
			g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
			g.Expect([]int{r.deleted, min(r.maxDown, 2)}).To(Equal([]int{3, 2}), "a pause of %s; %s", pause, obstacle)
		}
	}
}

// withDeadline adds a gate that waits for a length of the operator's time from each call of the function that it returns.
func withDeadline(w *world, length time.Duration) (start func()) {
	var deadline time.Duration
	w.config.Gates = append(w.config.Gates, func(context.Context) (activity.Held, error) {
		return activity.Held{Timed: max(deadline-w.operatorTime(), 0)}, nil
	})
	return func() { deadline = w.operatorTime() + length }
}

func TestPodsAreSlowerThanAPauseThatADeadlineCovers(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	r := newRollout(w)
	start, release := withDeadline(w, 2*time.Minute), w.afterRelease
	w.afterRelease = func(pod string) {
		release(pod)
		if len(r.left) == 0 {
			start()
		}
	}
	r.deleteNext()
	w.every(45*time.Second, r.deleteNext)
	g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
	g.Expect(r.maxDown).To(BeNumerically(">=", 2))
}

func TestNoStrideGoesPastADeadlineWhilePodsAreHeld(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	withDeadline(w, 5*time.Second)()
	w.hold("db-1")
	var wokenAt time.Duration
	w.after(4*time.Second, func() { wokenAt = w.operatorTime() })
	g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
	g.Expect(wokenAt).To(BeNumerically("<", 6*time.Second))
}

func TestAnOperatorThatPollsForReadinessSeesPodsStartWithinAMinute(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	r := newRollout(w)
	w.every(10*time.Second, func() {
		w.request("pods")
		if len(r.left) == 0 {
			r.deleteNext()
		}
	})
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect([]int{r.deleted, r.maxDown}).To(Equal([]int{3, 1}))
	g.Expect(r.longestDown).To(BeNumerically("<", time.Minute))
}
