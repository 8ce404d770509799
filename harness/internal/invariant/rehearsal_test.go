package invariant_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWhatStoodInForProduction(t *testing.T) {
	g := NewWithT(t)
	start := func(release string, step trace.Step) trace.Event {
		step.Action, step.Target = "operator", release
		return trace.Event{Step: &step}
	}
	upgraded := func() *story {
		s := running("a").add(start("old", trace.Step{Setup: true})).add(trace.Event{Rest: &trace.Rest{Seconds: 1}}).add(start("new", trace.Step{}))
		s.AllKinds, s.Database, s.Releases = true, trace.Simulated, map[string]string{"old": "./v1", "new": "builtin:db@2", "unused": "builtin:db@3"}
		return s.create(operator, trace.Object{Kind: "Job", Name: "migrate"}).add(trace.Event{Rest: &trace.Rest{Seconds: 60}})
	}
	g.Expect(invariant.Judge(upgraded().end()).Rehearsal).To(Equal(&result.Rehearsal{
		Nodes: result.NodesSimulated, StandIns: []string{"builtin:db@2"}, Database: trace.Simulated, JobsNotRun: []string{"Job/ns/migrate"}, LookAheadSeconds: 60}))

	onNodes, older := upgraded(), upgraded()
	onNodes.RealNodes, older.AllKinds = true, false
	g.Expect(invariant.Judge(onNodes.end()).Rehearsal).To(And(HaveField("Nodes", result.NodesReal), HaveField("JobsNotRun", BeEmpty())))
	g.Expect(invariant.Judge(older.end()).Rehearsal.Nodes).To(BeEmpty())

	back := upgraded().add(start("old", trace.Step{Epilogue: true, For: trace.ForRollback}))
	g.Expect(invariant.Judge(&back.Trace).Rehearsal.Rollback).To(BeEmpty(), "the run has not ended")
	g.Expect(invariant.Judge(back.end()).Rehearsal.Rollback).To(Equal(result.RollbackAfterwards))
	g.Expect(invariant.Judge(upgraded().add(start("old", trace.Step{})).end()).Rehearsal.Rollback).To(Equal(result.RollbackInSteps))
}
