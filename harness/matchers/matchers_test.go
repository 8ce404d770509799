package matchers_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestAFailureIsExplainedInFull(t *testing.T) {
	g := NewWithT(t)
	run := result.Run{Scenario: "s", Verdict: result.Fail, Again: "rolldrill run s", Restarts: []result.Restart{{Pod: "p"}}, Invariants: []result.Invariant{
		{Name: "quorum", Verdict: result.Pass},
		{Name: "order", Verdict: result.Fail, Violations: []result.Violation{{
			Message: "too \x1b[2Jsoon", Details: []string{"detail"},
			Changes: []result.Change{{Path: "spec.x", Kind: "changed", Old: "1", New: "2", Object: "StatefulSet db", By: "operator v2"}},
		}}},
	}}
	g.Expect(run).To(And(matchers.Uphold("quorum"), matchers.Violate("order"), matchers.Restart("p")))
	for _, m := range []types.GomegaMatcher{matchers.Pass(), matchers.BeInconclusive(), matchers.Uphold("order"), matchers.Violate("quorum"), matchers.Restart()} {
		g.Expect(m.Match(run)).To(BeFalse())
		g.Expect(m.FailureMessage(run)).To(ContainSubstring(`PASS  quorum
FAIL  order  too ` + "\ufffd" + `[2Jsoon
      detail
      cause  operator v2 changed StatefulSet db
             spec.x
             - 1
             + 2
      again  rolldrill run s
`))
	}
	g.Expect(matchers.Violate("ordre").Match(run)).Error().To(MatchError(ContainSubstring(`no invariant "ordre"`)))
}

func TestNegationDoesNotLetAnInconclusiveRunThrough(t *testing.T) {
	run := result.Run{Verdict: result.Inconclusive, Doubts: []string{"it exited"}, Invariants: []result.Invariant{{Name: "quorum", Verdict: result.Inconclusive}}}
	for _, m := range []types.GomegaMatcher{matchers.Pass(), matchers.Uphold("quorum"), matchers.Violate("quorum"), matchers.Restart()} {
		NewWithT(t).Expect(Not(m).Match(run)).Error().To(MatchError(ContainSubstring("it exited")))
	}
}
