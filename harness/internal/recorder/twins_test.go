package recorder_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestATwinIsFollowedButNotWritten(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	journal.Twins.Hide("twin1x")
	inNamespace, labelled := recordertest.Resource("db"), recordertest.Pod("labelled", "")
	inNamespace.Namespace = "twin1xn"
	labelled.Labels["cluster"] = "twin1xr"
	recordertest.Add(journal, inNamespace, labelled, recordertest.Pod("twin1xr-0", ""), recordertest.Pod("owned", "db"))
	journal.Add(trace.Event{Write: &trace.Write{Owner: "db", UID: "new", Code: 201}})
	journal.Add(trace.Event{SQL: &trace.SQL{Database: "twin1xn/fe"}})
	journal.Add(trace.Event{Member: &trace.Member{Database: "default/fe", Host: "twin1xr-0"}})
	journal.Add(trace.Event{View: &trace.View{Of: "db"}})
	recordertest.Add(journal, recordertest.Pod("real", ""))

	g.Expect(journal.Trace().Events).To(ConsistOf(And(HaveField("Object.Name", "real"), HaveField("Seq", 1))))
	g.Expect(journal.Tally()).To(And(HaveField("Events", 9), HaveField("Progress", 6)))
	g.Expect(journal.Live(func(o *trace.Object) bool { return journal.Twins.MarkOf(o.UID) == "twin1x" })).To(HaveLen(4))
}

func TestAttemptsOnATwinStayUntilItIsRetired(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	journal.Twins.Hide("twin1x")
	journal.Add(trace.Event{Attempt: &trace.Attempt{Target: "Pod/twin1xn/early"}})
	journal.Twins.Retire("twin1x")
	journal.Add(trace.Event{Attempt: &trace.Attempt{Target: "Pod/twin1xn/late"}})
	journal.Add(trace.Event{Attempt: &trace.Attempt{Target: "Pod/default/real"}})
	g.Expect(journal.Trace().Events).To(HaveExactElements(
		HaveField("Attempt.Target", "Pod/twin1xn/early"), HaveField("Attempt.Target", "Pod/default/real")))
}

func TestTheTroublesOfATwin(t *testing.T) {
	g, journal := NewWithT(t), recordertest.NewJournal(t)
	recordertest.Add(journal, recordertest.Pod("real", "db"))
	journal.Twins.Hide("twin1x")
	journal.Twins.Adopt("twin1x", "copy")
	answer := func(code int) {
		journal.Add(trace.Event{Write: &trace.Write{Resource: "services", Name: "twin1xr", Code: code}})
	}
	answer(422)
	answer(409)
	g.Expect(journal.Twins.Trouble("twin1x").Refused).To(HaveField("Code", 422))
	answer(201)
	g.Expect(journal.Twins.Trouble("twin1x")).To(BeZero())

	recordertest.Add(journal, recordertest.Pod("real", "copy"))
	g.Expect(journal.Twins.Trouble("twin1x").TookOver).To(Equal("Pod/default/real"))
	g.Expect(journal.Trace().Events).To(HaveLen(2), "the pod stays in the trace")
}
