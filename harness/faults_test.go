package harness_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestTheStandInWeathersEveryPassingFault(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s := starrocks("builtin:starrocks@2")
	for _, fault := range []harness.Fault{
		{Killed: "sr-fe-1"}, {StaleWatch: "statefulsets"}, {FailAPI: "update statefulsets", Code: 403, Times: 3}, {KillAtWrite: 5},
	} {
		s.Steps = append(s.Steps, harness.Step{Fault: &fault})
	}
	s.Steps = append(s.Steps, patch(`{"starRocksBeSpec":{"image":"be:3.4.0"}}`))
	s.Invariants = []harness.Invariant{{Name: "hooks"}, {Name: "settings-restored"}, {Name: "restart-once"}, {Name: "no-rejected-writes"}, {Name: "converges"}}
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: t.TempDir()})
	g.Expect(run, err).To(And(Pass(), HaveField("Notes", ContainElement(HaveSuffix("was killed by a fault, and started again")))))
	g.Expect(run.Restarts[0]).To(And(HaveField("Pod", "sr-fe-1"), HaveField("Injected", true)))
	g.Expect(slices.DeleteFunc(saved(t, run).Events, func(e trace.Event) bool { return e.Write == nil || !e.Write.Injected })).To(HaveLen(3))
}

func TestAHangingStatementLosesItsConnection(t *testing.T) {
	t.Parallel()
	s := starrocks("builtin:starrocks@2", harness.Step{Fault: &harness.Fault{HangSQL: "admin show", Seconds: 1}}, patch(`{"starRocksBeSpec":{"image":"be:3.4.0"}}`))
	s.Invariants = []harness.Invariant{{Name: "hooks"}}
	run, err := harness.Run(t.Context(), s, harness.Options{})
	NewWithT(t).Expect(run.String(), err).To(And(ContainSubstring("no hook ran"), ContainSubstring("last got error 2013")))
}

func TestCopiesAndAnyTool(t *testing.T) {
	t.Parallel()
	s := starrocks("builtin:starrocks@2", harness.Step{Exec: &harness.Exec{Command: []string{"sh", "-c", "test -f ~/.kube/config && echo no luck; exit 4"}}})
	s.Setup[1].Copies = 2
	s.Invariants = []harness.Invariant{{Name: "read-only"}}
	run, err := harness.Run(t.Context(), s, harness.Options{})
	NewWithT(t).Expect(run, err).To(And(BeInconclusive(), HaveField("Doubts", ConsistOf(HaveSuffix("no luck\n  exit status 4"))),
		HaveField("Timeline.Clusters", HaveExactElements(HaveField("Name", "default-1/sr"), HaveField("Name", "default-2/sr")))))
}
