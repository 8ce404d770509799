package baseline_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/baseline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// load goes through a real result.json.
func load(t *testing.T, runs ...result.Run) *baseline.Baseline {
	t.Helper()
	dir := t.TempDir()
	if err := reports.New(runs).Write(dir); err != nil {
		t.Fatal(err)
	}
	b, err := baseline.Load(filepath.Join(dir, "result.json"))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func runWith(release string, violations ...result.Violation) result.Run {
	verdict := result.Pass
	if violations != nil {
		verdict = result.Fail
	}
	return result.Run{
		Restarts: []result.Restart{{Pod: "p-x2x4z"}, {Pod: "p-q7w2z"}, {Pod: "p-b7w2z"}},
		Scenario: "u", Verdict: verdict, Releases: map[string]string{"new": "git:.@" + release + "?package=./x"},
		Invariants: []result.Invariant{{Name: "check", Verdict: verdict, Violations: violations}},
	}
}

func violation(message string, fields ...string) []result.Violation {
	v := result.Violation{Message: message}
	for _, field := range fields {
		v.Changes = append(v.Changes, result.Change{Object: "StatefulSet db", Path: field, Kind: "changed"})
	}
	return []result.Violation{v}
}

func TestWhatIsNew(t *testing.T) {
	restart := violation("ns/db fe: restarted fe-1, fe-0", "image")
	detailed := func(detail string) []result.Violation {
		return []result.Violation{{Message: "lost fields", Details: []string{"spec.a", detail}}}
	}
	for name, c := range map[string]struct {
		before, now []result.Violation
		excused     bool
	}{
		"the same":                    {restart, restart, true},
		"in another order":            {restart, violation("ns/db fe: restarted fe-0, fe-1", "image"), true},
		"fewer pods":                  {restart, violation("ns/db fe: restarted fe-0", "image"), true},
		"by another release":          {violation("deleted by operator base (event 7)"), violation("deleted by operator head (event 9)"), true},
		"with a generated name":       {violation("Pod/ns/p-7d9f8c6b5-x2x4z went"), violation("Pod/ns/p-5c9f8c6b5-q7w2z went"), true},
		"with another mask":           {violation("it is [masked 12ab]"), violation("it is [masked 34cd]"), true},
		"a bare pod of another name":  {violation("p-x2x4z went"), violation("p-q7w2z went"), true},
		"a name that looks generated": {violation("ns/shop-pgsql is stuck"), violation("ns/shop-mssql is stuck"), false},
		"the other way round":         {violation("be went before fe had finished"), violation("fe went before be had finished"), false},
		"no longer in place":          {violation("restarted fe-0 (in place)"), violation("restarted fe-0"), false},
		"another pod went last":       {detailed("a and b were down when c went"), detailed("c and a were down when b went"), true},
		"the baseline passed":         {nil, restart, false},
		"one more pod":                {restart, violation("ns/db fe: restarted fe-0, fe-1, fe-2", "image"), false},
		"one more field":              {restart, violation("ns/db fe: restarted fe-1, fe-0", "image", "env"), false},
		"another field":               {restart, violation("ns/db fe: restarted fe-1, fe-0", "env"), false},
		"another cluster":             {violation("ns/db-1 fe: stuck"), violation("ns/db-2 fe: stuck"), false},
		"one more violation":          {restart, append(violation("ns/db be: restarted be-0", "image"), restart...), false},
		"the same again":              {violation("p-x2x4z went"), append(violation("p-q7w2z went"), violation("p-b7w2z went")...), false},
		"worse numbers":               {violation("goes from 5 to 3, minimum 1"), violation("goes from 5 to 1, minimum 3"), false},
		"other details, no cause":     {detailed("spec.b"), detailed("spec.c"), false},
	} {
		t.Run(name, func(t *testing.T) {
			runs := []result.Run{runWith("head", c.now...)}
			remarks := load(t, runWith("base", c.before...)).Excuse(runs)
			g := NewWithT(t)
			g.Expect(runs[0].Invariants[0].Accepted != "").To(Equal(c.excused))
			g.Expect(ContainElement(HavePrefix("New in u: check: ")).Match(remarks)).To(Equal(!c.excused))
		})
	}
}

func TestEachObjectOfAStopCounts(t *testing.T) {
	stops := func(objects ...string) result.Run {
		run := runWith("x", violation(objects[0]+" loses its quorum (and others like it)")...)
		run.Invariants[0].Name = "no-harm"
		run.Findings = []result.Finding{{
			Severity: result.Stop, Object: objects[0], Objects: objects, Message: "loses its quorum", Changes: []result.Change{{Object: objects[0], Path: "image"}},
		}}
		return run
	}
	runs := []result.Run{stops("b"), stops("a", "c")}
	load(t, stops("a", "b")).Excuse(runs)
	NewWithT(t).Expect(runs).To(HaveExactElements(
		HaveField("Invariants", HaveEach(HaveField("Accepted", Not(BeEmpty())))), HaveField("Invariants", HaveEach(HaveField("Accepted", BeEmpty())))))
}

func TestOnlyTheSameScenarioAndCellExcuse(t *testing.T) {
	g := NewWithT(t)
	cell := func(to string) result.Run {
		run := runWith("x", violation("stuck")...)
		run.Cell = &result.Cell{From: "v1", To: to}
		return run
	}
	runs := []result.Run{cell("v2"), cell("v3")}
	g.Expect(load(t, cell("v2"), cell("v4")).Excuse(runs)).To(HaveExactElements(
		"Violations and findings against the baseline: 1 new, 1 known, 0 gone.",
		"New in u, v1 to v3: check: stuck",
		"The baseline has no run of u, v1 to v3.",
		"Not played, of the baseline's 2 runs: 1, such as u, v1 to v4.",
	))
	g.Expect(runs[0].Invariants[0].Accepted).NotTo(BeEmpty())
	g.Expect(runs[1].Invariants[0].Accepted).To(BeEmpty())
}

func TestOnlyARunFreeOfDoubtShowsWhatHasGone(t *testing.T) {
	g := NewWithT(t)
	before := runWith("base", violation("stuck")...)
	before.Findings = []result.Finding{{Severity: result.Caution, Object: "Service/ns/db", Message: "has another port"}, {Severity: result.Info}}
	b := load(t, before)
	g.Expect(b.Excuse([]result.Run{runWith("head")})[1:]).To(HaveExactElements(
		"Gone from u: check: stuck", "Gone from u: caution: Service/ns/db has another port"))

	inDoubt := runWith("head")
	inDoubt.Invariants[0].Verdict, inDoubt.Invariants[0].Doubts = result.Inconclusive, []string{"no twin"}
	g.Expect(b.Excuse([]result.Run{inDoubt})).To(ConsistOf(HaveSuffix("0 new, 0 known, 0 gone.")))
	g.Expect(load(t, inDoubt).Excuse([]result.Run{inDoubt})).To(HaveLen(1))
	g.Expect(inDoubt.Invariants[0].Accepted).To(BeEmpty())
}

func TestWhatIsNoBaseline(t *testing.T) {
	for _, text := range []string{"", "runs: []", "null", "{}", "[]", `{"runs": [{}]}`, `{"runs": [`} {
		file := filepath.Join(t.TempDir(), "result.json")
		g := NewWithT(t)
		g.Expect(os.WriteFile(file, []byte(text), 0o644)).To(Succeed())
		g.Expect(baseline.Load(file)).Error().To(MatchError(ContainSubstring("it is no result.json")), text)
	}
}

func TestAClusterThatWasNotPlayedIsExcusedOnlyIfItWasStoodForBefore(t *testing.T) {
	g := NewWithT(t)
	standingFor := func(others ...string) result.Run {
		run := runWith("head", violation("ns/db fe: restarted fe-0")...)
		run.Coverage = &result.Coverage{Clusters: 1 + len(others), Played: 1, Shapes: []result.Shape{{Played: "ns/db", StandsFor: others}}}
		return run
	}
	before, known, grown := load(t, standingFor("a/db", "b/db")), standingFor("b/db"), standingFor("a/db", "c/db")
	before.Excuse([]result.Run{known})
	g.Expect(known.Invariants[0].Accepted).NotTo(BeEmpty())
	g.Expect(before.Excuse([]result.Run{grown})).To(ContainElement(MatchRegexp("^Nothing is excused: .* c/db")))
	g.Expect(grown.Invariants[0].Accepted).To(BeEmpty())
}

func TestAShardDoesNotShowThatAnythingHasGone(t *testing.T) {
	shard := runWith("head")
	shard.Coverage = &result.Coverage{Shard: 1, Shards: 2, Clusters: 2, Played: 1}
	remarks := load(t, runWith("base", violation("ns/db fe: restarted fe-0")...)).Excuse([]result.Run{shard})
	NewWithT(t).Expect(remarks).To(ConsistOf(HaveSuffix("0 gone.")))
}
