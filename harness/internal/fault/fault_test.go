package fault_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func doubts(set *fault.Set) []trace.Event {
	return slices.DeleteFunc(slices.Clone(set.Journal.Trace().Events), func(e trace.Event) bool { return e.Doubt == "" })
}

// add puts a fault in force, and returns a flag that is set when it is lifted.
func add(set *fault.Set, spec trace.FaultSpec, fired bool) (lifted *bool) {
	lifted = new(false)
	set.Add(spec, fault.Injected{Lift: func() { *lifted = true }, Fired: func() bool { return fired }})
	return lifted
}

func TestAFaultNeedsItsPod(t *testing.T) {
	g, set := NewWithT(t), &fault.Set{Journal: recordertest.NewJournal(t)}
	recordertest.Add(set.Journal, recordertest.Pod("db-0", ""))
	err := set.Announce(trace.FaultSpec{Killed: "default/db-1"})
	g.Expect(err).To(MatchError(HavePrefix(`the fault never fired: unknown pod "default/db-1"`)))
	g.Expect(doubt.KindOf(err)).To(Equal(trace.DoubtUnfiredFault))
	g.Expect(set.Announce(trace.FaultSpec{Killed: "default/db-0"})).To(Succeed())
	g.Expect(set.Journal.Trace().Events).To(HaveExactElements(HaveField("Fault", BeNil()), HaveField("Fault.Killed", "default/db-0")))
}

func TestHealLiftsByValueAndDoubtsWhatNeverFired(t *testing.T) {
	g, set := NewWithT(t), &fault.Set{Journal: recordertest.NewJournal(t)}
	stale := trace.FaultSpec{StaleWatch: "pods"}
	unreadyLifted := add(set, trace.FaultSpec{Unready: "default/db-0"}, true)
	staleLifted := add(set, stale, false)

	set.Heal("default/db-0")
	g.Expect([]bool{*unreadyLifted, *staleLifted}).To(Equal([]bool{true, false}))
	g.Expect(set.Active()).To(ConsistOf(stale))
	g.Expect(doubts(set)).To(BeEmpty())

	set.Heal("")
	g.Expect(set.Active()).To(BeEmpty())
	g.Expect(doubts(set)).To(ConsistOf(And(HaveField("Doubt", "the fault never fired: staleWatch pods"), HaveField("DoubtKind", trace.DoubtUnfiredFault))))
}

func TestAtTheEndOnlyAnAbandonedImageStaysBroken(t *testing.T) {
	set := &fault.Set{Journal: recordertest.NewJournal(t)}
	recordertest.Add(set.Journal,
		trace.Object{Kind: "Deployment", UID: "d", Workload: &trace.Workload{}, Spec: []byte(`{"image":"wanted"}`)},
		trace.Object{Kind: "ReplicaSet", UID: "r", Workload: &trace.Workload{}, Spec: []byte(`{"image":"abandoned"}`)})
	add(set, trace.FaultSpec{NeverReady: "wanted"}, true)
	add(set, trace.FaultSpec{NeverReady: "abandoned"}, true)
	add(set, trace.FaultSpec{NeverReady: "never-run"}, false)
	add(set, trace.FaultSpec{Unready: "default/db-0"}, true)
	set.HealAtEnd()
	NewWithT(t).Expect(set.Active()).To(ConsistOf(trace.FaultSpec{NeverReady: "abandoned"}))
}
