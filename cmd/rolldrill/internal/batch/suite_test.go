package batch_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/scenarios"
)

func upgrade(name string) scenarios.Found {
	return scenarios.Found{Source: "upgrade.yaml", Scenario: harness.Scenario{
		Name:       name,
		Profile:    "starrocks",
		Setup:      []harness.Step{{Operator: "old"}},
		Steps:      []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "no-restart"}, {Name: "quorum"}, {Name: "converges"}},
	}}
}

func TestTheSeedsOfRepeats(t *testing.T) {
	for name, c := range map[string]struct {
		scenarioSeed, optionSeed int64
		advance                  bool
		want                     []int64
	}{
		"no seed":         {want: []int64{0, 0}},
		"the file's seed": {scenarioSeed: 5, want: []int64{5, 5}},
		"a seed given":    {scenarioSeed: 5, optionSeed: 2, advance: true, want: []int64{2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			b := newFakeBatch(t, t.TempDir())
			b.Options.Seed = c.optionSeed
			s := upgrade("u")
			s.Seed = c.scenarioSeed
			report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: []scenarios.Found{s}, Repeat: 2, AdvanceSeed: c.advance})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(report.Runs).To(HaveExactElements(HaveField("Seed", c.want[0]), HaveField("Seed", c.want[1])))
			g.Expect(report.Runs[1].Again).To(Equal(b.Command(batch.Rerun{Source: s.Source, Seed: c.want[1]})))
			g.Expect(b.finished).To(Equal(report.Runs))
		})
	}
}

func TestEachRunHasAFolderOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	b := newFakeBatch(t, t.TempDir())
	suite := batch.Suite{Scenarios: []scenarios.Found{upgrade("a b"), upgrade("A/b"), upgrade("../c")}, Repeat: 1}
	g.Expect(b.PlaySuite(t.Context(), suite)).Error().NotTo(HaveOccurred())
	g.Expect(b.played).To(HaveExactElements(
		HaveField("Dir", filepath.Join(b.Out, "a-b")),
		HaveField("Dir", filepath.Join(b.Out, "A-b-2")),
		HaveField("Dir", filepath.Join(b.Out, "-c"))))
}

func TestAnInterruptedSuiteCountsTheMissingRuns(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	b := newFakeBatch(t, t.TempDir())
	b.adjust = func(harness.Scenario, *result.Run) { cancel(errors.New("interrupt")) }
	report, err := b.PlaySuite(ctx, batch.Suite{Scenarios: []scenarios.Found{upgrade("a"), upgrade("b")}, Repeat: 2})
	g.Expect(err).To(MatchError("3 runs were not started: interrupt"))
	g.Expect(report.Runs).To(HaveLen(1))
}

func TestABindingReachesOnlyTheScenariosThatStartIt(t *testing.T) {
	g := NewWithT(t)
	migration := upgrade("migration")
	migration.Steps = []harness.Step{{Exec: &harness.Exec{Release: "tool"}}}
	all := []scenarios.Found{upgrade("u"), migration}
	g.Expect(batch.Binding{Name: "nwe", Ref: "v2"}.Apply(all)).To(MatchError(`no step starts a release "nwe"; they start: new, old, tool`))

	bindings := []batch.Binding{{Name: "tool", Ref: "v3"}}
	g.Expect(bindings[0].Apply(all)).To(Succeed())
	g.Expect(all).To(HaveExactElements(HaveField("Releases", BeEmpty()), HaveField("Releases", HaveKeyWithValue("tool", "v3"))))

	b := newFakeBatch(t, t.TempDir())
	report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: all, Bindings: bindings, Repeat: 1})
	g.Expect(report.Runs, err).To(HaveExactElements(HaveField("Again", Not(ContainSubstring("v3"))), HaveField("Again", ContainSubstring("v3"))))
}

func TestExploringSavesAScenarioForEachFailure(t *testing.T) {
	g := NewWithT(t)
	b := newFakeBatch(t, t.TempDir())
	b.adjust = func(s harness.Scenario, run *result.Run) {
		fail(run, 0)
		switch {
		case strings.Contains(s.Name, "unready"):
			fail(run, 1)
			fail(run, 2)
		case strings.Contains(s.Name, "staleWatch"):
			run.Doubts = []string{"the operator exited"}
		}
	}
	report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: []scenarios.Found{upgrade("u")}, Repeat: 1, ExploreBudget: 2})
	g.Expect(err).NotTo(HaveOccurred())

	file := filepath.Join(b.Out, "found", "u-breaks-quorum.yaml")
	g.Expect(report.Remarks).To(HaveExactElements(
		"found: quorum fails with unready default/sr-fe-0; saved as "+file,
		HavePrefix("found: converges fails"),
		MatchRegexp(`^u: 2 trials found 2 distinct failures; \d+ single faults are beyond --budget$`)))
	g.Expect(report.Runs).To(HaveExactElements(
		HaveField("Scenario", "u"),
		HaveField("Again", b.Command(batch.Rerun{Source: file})),
		HaveField("Doubts", ConsistOf("the operator exited"))))
	g.Expect(b.finished).To(Equal(report.Runs))

	saved, err := harness.Load(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(saved.Steps).To(HaveExactElements(HaveField("Fault.Unready", "default/sr-fe-0"), HaveField("Operator", "new")))
	g.Expect(saved.Invariants).To(HaveExactElements(HaveField("Name", "quorum"), HaveField("Name", "converges")))
}

func TestARunThatPassesNothingIsNotExplored(t *testing.T) {
	g := NewWithT(t)
	b := newFakeBatch(t, t.TempDir())
	b.adjust = func(_ harness.Scenario, run *result.Run) { *run = result.Unplayed("u", nil, errors.New("no binaries")) }
	report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: []scenarios.Found{upgrade("u")}, Repeat: 1, ExploreBudget: 2})
	g.Expect(report.Remarks, err).To(ConsistOf("u was not explored, as none of its invariants passes"))
	g.Expect(b.played).To(HaveLen(1))
}

func TestExploringKeepsExpectStepsUnlessAPodIsHeldUnready(t *testing.T) {
	g := NewWithT(t)
	b := newFakeBatch(t, t.TempDir())
	b.adjust = func(s harness.Scenario, run *result.Run) {
		if len(run.Invariants) == 3 {
			run.Invariants = append(run.Invariants, result.Invariant{Name: "expect", Verdict: result.Pass})
		}
		if s.Name != "u" {
			fail(run, 3)
		}
		if strings.Contains(s.Name, "unready") {
			fail(run, 1)
		}
	}
	found := upgrade("u")
	found.Steps = append(found.Steps, harness.Step{Expect: &harness.Expectation{Object: "Secret/old", Absent: true}})
	report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: []scenarios.Found{found}, Repeat: 1, ExploreBudget: 2})
	g.Expect(report.Remarks, err).To(HaveExactElements(
		HavePrefix("found: quorum fails with unready"), HavePrefix("found: expect fails with staleWatch"), HavePrefix("u: 2 trials")))

	g.Expect(harness.Load(filepath.Join(b.Out, "found", "u-breaks-quorum.yaml"))).To(And(HaveField("Steps", HaveLen(2)), HaveField("Invariants", HaveLen(3))))
	g.Expect(harness.Load(filepath.Join(b.Out, "found", "u-breaks-expect.yaml"))).To(And(HaveField("Steps", HaveLen(3)), HaveField("Invariants", HaveLen(4))))
}
