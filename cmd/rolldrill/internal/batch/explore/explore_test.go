package explore_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/explore"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func statefulPod(name, role string) trace.Event {
	labels := map[string]string{"role": role, "statefulset.kubernetes.io/pod-name": name}
	return trace.Event{Object: &trace.Object{Kind: "Pod", Namespace: "ns", Name: name, Labels: labels, Pod: &trace.Pod{}}}
}

func deleted(event trace.Event) trace.Event {
	event.Object.Gone = true
	return event
}

func write(by, resource string) trace.Event {
	return trace.Event{Write: &trace.Write{By: by, Resource: resource, Code: 200, Made: 1}}
}

// baseTrace has an event for each kind of variation, and beside each some events that must not lead to one.
func baseTrace() *trace.Trace {
	operator := trace.RoleOperator.Writer("v2")
	components := []profile.Component{{Name: "fe", Selector: map[string]string{"role": "fe"}, Quorum: "majority"}}
	return &trace.Trace{
		Header: trace.Header{Profile: profile.Profile{Components: components}},
		Events: []trace.Event{
			{Step: &trace.Step{Setup: true}},
			statefulPod("be-0", "be"),
			statefulPod("fe-0", "fe"),
			statefulPod("fe-1", "fe"),
			statefulPod("fe-2", "fe"),
			deleted(statefulPod("fe-2", "fe")),
			{Object: &trace.Object{Kind: "Pod", Namespace: "ns", Name: "proxy-x7k2p", Pod: &trace.Pod{}}},
			write(operator, "statefulsets"),

			{Step: &trace.Step{}},
			statefulPod("fe-3", "fe"),
			statefulPod("fe-3", "fe"),
			{Object: &trace.Object{Kind: "Service"}},
			write(operator, "statefulsets"),
			write(trace.RoleTool.Writer("migrate"), "configmaps"),
			write(operator, "events"),
			write(trace.RoleCompanion.Writer("kruise"), "pods"),
			write(trace.ByScenario, "pods"),
			{Write: &trace.Write{By: operator, Resource: "pods", Code: 409}},
			{SQL: &trace.SQL{By: operator, Text: "SHOW FRONTENDS"}},
			{SQL: &trace.SQL{By: operator}},
			{SQL: &trace.SQL{By: trace.ByScenario, Text: "SHOW FRONTENDS"}},
		},
	}
}

var singles = []string{
	"unready ns/fe-0", "staleWatch pods", "killAtWrite 1", "killAtSQL 1", "unready ns/be-0", "seed 1",
	"unready ns/fe-1", "killAtWrite 2", "seed 2",
	"seed 3",
}

func passed() result.Run {
	return result.Run{Invariants: []result.Invariant{{Name: "quorum", Verdict: result.Pass}}}
}

func failed(message string) result.Run {
	violations := []result.Violation{{Message: message}}
	return result.Run{Invariants: []result.Invariant{{Name: "quorum", Verdict: result.Fail, Violations: violations}}}
}

func newExplorer(budget int, play func(explore.Trial) result.Run) explore.Explorer {
	return explore.Explorer{Base: passed(), Trace: baseTrace(), Budget: budget, Jobs: 1, Play: play}
}

// trialsOf returns what an explorer tries if every trial passes.
func trialsOf(ctx context.Context, e explore.Explorer) []string {
	var tried []string
	e.Play = func(trial explore.Trial) result.Run {
		tried = append(tried, trial.Describe())
		return passed()
	}
	e.Explore(ctx)
	return tried
}

func TestTheKindsOfVariationTakeTurns(t *testing.T) {
	NewWithT(t).Expect(trialsOf(t.Context(), newExplorer(len(singles), nil))).To(Equal(singles))
}

func TestRealNodesGetNoUnreadyPods(t *testing.T) {
	e := newExplorer(1000, nil)
	e.RealNodes = true
	NewWithT(t).Expect(trialsOf(t.Context(), e)).To(HaveEach(Not(ContainSubstring("unready"))))
}

func TestPairsMixKindsInARepeatableOrder(t *testing.T) {
	g := NewWithT(t)
	tried := trialsOf(t.Context(), newExplorer(1000, nil))
	g.Expect(trialsOf(t.Context(), newExplorer(1000, nil))).To(Equal(tried))

	// Of the 45 pairs, 3 have two unready pods, 3 two seeds and 1 two writes.
	pairs := tried[len(singles):]
	g.Expect(pairs).To(HaveLen(38))
	g.Expect(pairs).To(ContainElements("unready ns/fe-0 and killAtWrite 2", "staleWatch pods and seed 3"))
}

func TestTheBudgetLimitsTheTrials(t *testing.T) {
	e := newExplorer(3, func(explore.Trial) result.Run { return passed() })
	e.Jobs = 2
	NewWithT(t).Expect(e.Explore(t.Context())).To(Equal(explore.Outcome{Tried: 3, Untried: len(singles) - 3}))
}

func TestCancellingStopsTheTrials(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e := newExplorer(5, func(explore.Trial) result.Run {
		cancel()
		return passed()
	})
	NewWithT(t).Expect(e.Explore(ctx).Tried).To(Equal(1))
}

func TestFailuresThatDifferOnlyInNumbersAreOneFinding(t *testing.T) {
	messages := map[string]string{
		"unready ns/fe-0": "1 of 3 voters up",
		"unready ns/fe-1": "0 of 3 voters up",
		"killAtWrite 2":   "no leader",
	}
	e := newExplorer(len(singles), func(trial explore.Trial) result.Run {
		if message, fails := messages[trial.Describe()]; fails {
			return failed(message)
		}
		return passed()
	})
	NewWithT(t).Expect(e.Explore(t.Context()).Findings).To(HaveExactElements(
		HaveField("Describe()", "unready ns/fe-0"), HaveField("Describe()", "killAtWrite 2")))
}

func TestAnInvariantThatAlreadyFailsIsNoFinding(t *testing.T) {
	e := newExplorer(2, func(explore.Trial) result.Run { return failed("no leader") })
	e.Base = failed("1 of 3 voters up")
	NewWithT(t).Expect(e.Explore(t.Context()).Findings).To(BeEmpty())
}

func TestAFindingShrinksToWhatCausesIt(t *testing.T) {
	// The fault does no harm when it is first tried alone, so it is found in a pair.
	var tried []string
	e := newExplorer(1000, func(trial explore.Trial) result.Run {
		tried = append(tried, trial.Describe())
		if len(tried) > len(singles) && strings.Contains(trial.Describe(), "killAtSQL 1") {
			return failed("no leader")
		}
		return passed()
	})
	NewWithT(t).Expect(e.Explore(t.Context()).Findings).To(ConsistOf(HaveField("Describe()", "killAtSQL 1")))
}

func TestOnlyAnUnfiredFaultExcusesADoubt(t *testing.T) {
	kinds := map[string]trace.DoubtKind{"missed": trace.DoubtUnfiredFault, "crashed": trace.DoubtProgram}
	for name, c := range map[string]struct {
		doubts   []string
		reported int
	}{
		"an unfired fault":            {[]string{"missed"}, 0},
		"an unfired fault and more":   {[]string{"missed", "crashed"}, 1},
		"a doubt that has no kind":    {[]string{"the watch had to start over"}, 1},
		"the same words with no kind": {[]string{"the hook never fired"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			e := newExplorer(1, func(explore.Trial) result.Run { return result.Run{Doubts: c.doubts, DoubtKinds: kinds} })
			NewWithT(t).Expect(e.Explore(t.Context()).Inconclusive).To(HaveLen(c.reported))
		})
	}
}

func TestApplyPutsTheFaultsFirst(t *testing.T) {
	g := NewWithT(t)
	steps := []harness.Step{{Operator: "new"}}
	trial := explore.Trial{Faults: []harness.Fault{{KillAtWrite: 1}, {StaleWatch: "pods"}}, Seed: 4}
	varied := trial.Apply(harness.Scenario{Steps: slices.Clone(steps)})
	g.Expect(varied.Steps).To(Equal([]harness.Step{{Fault: &trial.Faults[0]}, {Fault: &trial.Faults[1]}, steps[0]}))
	g.Expect(varied.Seed).To(BeEquivalentTo(4))
}
