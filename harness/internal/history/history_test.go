package history_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/history"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func statefulSet(generation, observed int64) trace.Object {
	return trace.Object{
		Kind: "StatefulSet", Namespace: "default", Name: "set", UID: "set", Owner: "db", Generation: generation,
		Workload: &trace.Workload{Replicas: 1, ObservedGeneration: observed},
	}
}

func TestAHistoryFollowsItsJournal(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	h := history.New(journal)
	journal.Add(trace.Event{Step: &trace.Step{Action: "apply", Setup: true}})
	g.Expect(h.HasClusters()).To(BeFalse())

	recordertest.Add(journal, recordertest.Resource("db"), statefulSet(1, 0))
	g.Expect(h.HasClusters()).To(BeTrue())
	g.Expect(h.ReadGenerations(t.Context())).To(HaveField("Busy", HavePrefix("StatefulSet/default/set has not been observed")))
	g.Expect(h.Shortfalls()).To(ConsistOf("StatefulSet/default/set has 0 pods, wants 1"))
	g.Expect(h.Converged()).To(BeFalse())

	pod := recordertest.Pod("set-0", "set")
	recordertest.Add(journal, statefulSet(1, 1), pod)
	g.Expect(h.ReadGenerations(t.Context())).To(BeZero())
	g.Expect(h.Converged()).To(BeTrue())
	g.Expect(h.Voters()).To(Equal(map[string]types.NamespacedName{"default/db": {Namespace: "default", Name: "set-0"}}))
	g.Expect(h.AnyOfResources([]string{"other", "set-0"})).To(BeTrue())
	g.Expect(h.AnyOfResources([]string{"other"})).To(BeFalse())

	journal.Add(trace.Event{Step: &trace.Step{Action: "operator"}})
	pod.Deleting, pod.Gone = true, true
	recordertest.Add(journal, pod)
	g.Expect(h.RestartsInStep()).To(Equal(1))
	g.Expect(h.Voters()).To(BeEmpty())
	g.Expect(h.Converged()).To(BeFalse())

	journal.Add(trace.Event{Step: &trace.Step{Action: "patch"}})
	g.Expect(h.RestartsInStep()).To(BeZero())
}

func TestResources(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	paused, leaving, foreign := recordertest.Resource("paused"), recordertest.Resource("leaving"), recordertest.Resource("foreign")
	paused.Annotations = map[string]string{"paused": "true"}
	leaving.Deleting = true
	foreign.Kind = "Backup"
	recordertest.Add(journal, recordertest.Resource("db"), paused, leaving, foreign)
	h := history.New(journal)
	g.Expect(h.Resources()).To(HaveExactElements(HaveField("Name", "db"), HaveField("Name", "paused")))
	g.Expect(h.Paused()).To(HaveExactElements(HaveField("Name", "paused")))
}

func TestTwinsAreCountedAndAwaitedButAreNoResources(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	journal.Twins.Hide("twin1x")
	twin := recordertest.Resource("twin1xr")
	twin.Annotations = map[string]string{"paused": "true"}
	recordertest.Add(journal, recordertest.Resource("db"), recordertest.Pod("db-0", "db"), twin)
	h := history.New(journal)
	g.Expect(h.Resources()).To(HaveExactElements(HaveField("Name", "db")))
	g.Expect(h.Paused()).To(BeEmpty())
	_, resources := h.Size()
	g.Expect(resources).To(Equal(2))

	h.AlsoAwait(func() bool { return false })
	g.Expect(h.Converged()).To(BeFalse())
	h.AlsoAwait(nil)
	g.Expect(h.Converged()).To(BeTrue())
}

func TestRolloutCountsTheReadyPodsOfTheCurrentRevision(t *testing.T) {
	journal := recordertest.NewJournal(t)
	set := statefulSet(1, 1)
	set.Workload.Replicas, set.Workload.UpdateRevision = 4, "set-2"
	pod := func(name, revision string, ready bool) trace.Object {
		p := recordertest.Pod(name, "set")
		p.Labels, p.Pod = map[string]string{"controller-revision-hash": revision}, &trace.Pod{Ready: ready}
		return p
	}
	recordertest.Add(journal, set, pod("old", "set-1", true), pod("starting", "set-2", false), pod("new", "set-2", true), recordertest.Pod("alone", ""))
	done, wanted := history.New(journal).Rollout()
	NewWithT(t).Expect([]int{done, wanted}).To(Equal([]int{1, 4}))
}
