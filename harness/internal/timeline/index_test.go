package timeline

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWriterOfAVersion(t *testing.T) {
	version := trace.Event{Rev: 5, Object: &trace.Object{UID: "x"}}
	write := func(by string, seenAt int64) trace.Event {
		return trace.Event{Rev: seenAt, Write: &trace.Write{By: by, Code: 200, Made: 5}}
	}
	for _, c := range []struct {
		name   string
		events []trace.Event
		want   string
	}{
		{"no write", []trace.Event{version}, ""},
		{"recorded before the version", []trace.Event{write(operator, 4), version}, operator},
		{"recorded after it", []trace.Event{version, write(operator, 5)}, operator},
		{"echoed by a later write", []trace.Event{version, write(operator, 5), write("tool x", 6)}, operator},
		{"the echo arrives first", []trace.Event{version, write("tool x", 6), write(operator, 5)}, operator},
		{"the scenario's is no echo", []trace.Event{version, write(operator, 5), write(trace.ByScenario, 6)}, trace.ByScenario},
	} {
		t.Run(c.name, func(t *testing.T) {
			tracker := New(trace.Header{})
			for _, e := range c.events {
				tracker.Add(e)
			}
			NewWithT(t).Expect(tracker.objects.Get("x").Versions[0].By).To(Equal(c.want))
		})
	}
}

func TestWhoDeletedAnObject(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	s.step("operator")
	s.add(trace.Event{Write: &trace.Write{By: "tool x", Verb: "delete", UID: s.objects["a-fe-0"].UID, Code: 403}})
	s.remove(operator, "a-fe-0")
	s.remove(trace.ByScenario, "a")
	s.remove("", "a-fe-1")
	timeline := s.build()

	g.Expect(timeline.Pods[0].DeletedBy).To(Equal(operator), "a refused deletion does not count")
	g.Expect(timeline.DeletedByScenario(timeline.Pods[0].Object)).To(BeFalse())
	g.Expect(timeline.DeletedByScenario(timeline.Pods[1].Object)).To(BeTrue(), "it went with its cluster")
}

func TestWhichWritesNameTheDeleter(t *testing.T) {
	for _, c := range []struct {
		write trace.Write
		want  string
	}{
		{trace.Write{Verb: "deletecollection"}, operator},
		{trace.Write{Verb: "create", Subresource: "eviction"}, operator},
		{trace.Write{Verb: "delete", Unchanged: true}, ""},
		{trace.Write{Verb: "patch", Finalized: true}, ""},
	} {
		c.write.By, c.write.UID, c.write.Code = operator, "x", 200
		tracker := New(trace.Header{})
		tracker.Add(trace.Event{Object: &trace.Object{UID: "x", Deleting: true}}, trace.Event{Write: &c.write})
		NewWithT(t).Expect(tracker.objects.Get("x").DeletedBy).To(Equal(c.want), "%+v", c.write)
	}
}

func TestOwnersThatFormACycle(t *testing.T) {
	tracker := New(trace.Header{})
	tracker.Add(trace.Event{Object: &trace.Object{UID: "x", Owner: "y"}}, trace.Event{Object: &trace.Object{UID: "y", Owner: "x"}})
	NewWithT(t).Expect(tracker.objects.owners("x")).To(HaveExactElements(HaveField("UID", "x"), HaveField("UID", "y")))
}
