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

// throttle has the operator edit objects at 20 a second, and sleep in between. It returns a pointer to the number that are left.
func throttle(w *world, objects int) *int {
	w.reading.InProgress = activity.Reconcile{Program: "operator", Queue: "db"}
	w.resources = objects
	for i := range objects {
		w.after(time.Duration(i+1)*50*time.Millisecond, func() {
			w.request(fmt.Sprint("db-", i))
			w.recordProgress()
			w.queues.Done["db"]++
			objects--
			if objects == 0 {
				w.reading.InProgress = activity.Reconcile{}
			}
		})
	}
	return &objects
}

// slowSignal returns one that takes longer to read than a throttled operator sleeps.
func slowSignal(w *world, reading *activity.Reading) []settle.Signal {
	return []settle.Signal{func(ctx context.Context) (activity.Reading, error) {
		return *reading, w.Sleep(ctx, 60*time.Millisecond)
	}}
}

func TestAThrottledOperatorIsNotWaitedFor(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.config.CostlySignals = slowSignal(w, &activity.Reading{})
	left := throttle(w, 600)
	w.hold("a")
	w.afterRelease = func(string) { g.Expect(*left).To(BeZero()) }
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(w.released).To(HaveLen(1))
	g.Expect(w.elapsed).To(BeNumerically("<", 5*time.Second))
}

func TestAThrottledOperatorIsNotHurriedPastWhatIsAtWork(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	controllers := activity.Reading{Busy: "the controllers have work"}
	w.config.CostlySignals = slowSignal(w, &controllers)
	throttle(w, 600)
	w.script[3*time.Second] = func() {
		g.Expect(w.jumps).To(BeEmpty())
		controllers.Busy = ""
	}
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
}

func TestAnOperatorThatWritesAtEachPollIsNotHurriedWithoutEnd(t *testing.T) {
	for _, c := range []struct {
		name      string
		resources int
		// reconciles is how many end at each poll.
		reconciles float64
		most       time.Duration
	}{
		{"within one reconcile", 100, 0, 12 * time.Second},
		{"in a reconcile each time", 1, 1, 12 * time.Second},
		{"in a reconcile each time, in a fleet", 10, 1, 22 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, w := NewWithT(t), newWorld()
			w.resources = c.resources
			w.config.CostlySignals = slowSignal(w, &activity.Reading{})
			w.reading.InProgress = activity.Reconcile{Program: "operator", Queue: "db"}
			w.hold("a")
			var poll func()
			poll = func() {
				if w.released == nil {
					w.recordChange()
					w.queues.Done["db"] += c.reconciles
					w.after(time.Second, poll)
				}
			}
			w.after(30*time.Millisecond, poll)
			w.afterRelease = func(string) { g.Expect(w.jumped).To(BeNumerically("<=", c.most)) }
			g.Expect(w.settler().Advance(t.Context(), 0)).Error().NotTo(HaveOccurred())
			g.Expect(w.released).To(HaveLen(1))
		})
	}
}

func TestOneGlanceEndsNoStep(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	// The last jump wakes a thread that the first look misses.
	w.after(12*time.Hour, func() {
		w.script[w.elapsed+time.Microsecond] = func() {
			w.request("db")
			w.recordProgress()
		}
	})
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(w.operatorTime()).To(BeNumerically(">", 24*time.Hour))
}

func TestJumpsThatStirNothingCostNoFurtherLook(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	var lists, questions int
	w.config.CaughtUp = func(context.Context) (bool, error) {
		lists++
		return true, nil
	}
	w.config.Gates = append(w.config.Gates, func(context.Context) (activity.Held, error) {
		questions++
		return activity.Held{}, nil
	})
	w.hold("a")
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(len(w.jumps)).To(BeNumerically(">", 15))
	g.Expect([]int{lists, questions}).To(Equal([]int{2, 2}))
}

func TestGatesAreAskedAgainBeforeTheStrideAfterARequest(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	var heldAt, releasedAt time.Duration
	// The write is to something that is not recorded, such as a volume for which a pod waits.
	w.after(time.Minute, func() {
		w.request("volume")
		w.hold("a")
		heldAt = w.operatorTime()
	})
	w.afterRelease = func(string) { releasedAt = w.operatorTime() }
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(releasedAt - heldAt).To(BeNumerically("~", 10*time.Second, 2*time.Second))
}

func TestALongStepEstimatesWhatIsLeft(t *testing.T) {
	g, w := NewWithT(t), newWorld()
	w.wanted = 6
	w.hold("a")
	busyFor := func(length time.Duration) {
		w.running = true
		w.script[w.elapsed+length] = func() { w.running = false }
	}
	w.afterRelease = func(string) {
		if w.restarts < w.wanted {
			w.hold("a")
			busyFor(6 * time.Second)
		}
	}
	w.every(time.Hour, func() { busyFor(2 * time.Second) })
	g.Expect(w.settler().Advance(t.Context(), 0)).To(Equal(atRest))
	g.Expect(w.progress[:3]).To(Equal([]string{"  starting a", "  starting a", "  2 of 6 pods are done, about 24s for the rest; starting a"}))
	g.Expect(w.progress).To(ContainElement("  looked 4h33m3s of 12h0m0s ahead, about 6s for the rest"))
}
