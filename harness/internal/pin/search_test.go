package pin

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A world plays edits by the names of their fields. "fixes-a-b" holds back the targets a and b.
// "restarts" restarts fe by itself, "crashes" puts the run in doubt, and any other does nothing. The target stop says stop.
type world struct {
	targets []Target
	budget  int
	played  []string
}

// newSearch reads texts such as "fe a: x y", which is the target a of fe, with an edit of the field x and then one of y.
func newSearch(budget int, choices ...string) (*Search, *world) {
	w := &world{budget: budget}
	s := &Search{Play: w.play}
	for _, text := range choices {
		words := strings.Fields(strings.Replace(text, ":", "", 1))
		c := Choice{Target: Target{Group: timeline.Group{Cluster: "a", Component: words[0]}, Cause: timeline.Cause{Change: explain.Change{Path: "spec." + words[1]}}}}
		for _, name := range words[2:] {
			// A longer name is a better fit.
			c.Edits = append(c.Edits, Edit{{Place: "Db/a", field: field{{name: name}}, Value: encode(1), score: len(name)}})
		}
		s.Choices, w.targets = append(s.Choices, c), append(w.targets, c.Target)
	}
	s.Base = w.outcome(nil)
	return s, w
}

func fields(e Edit) string {
	var names []string
	for _, p := range e {
		names = append(names, p.Field())
	}
	return strings.Join(names, " ")
}

func (w *world) play(e Edit) (Outcome, bool) {
	if len(w.played) == w.budget {
		return Outcome{}, false
	}
	w.played = append(w.played, fields(e))
	return w.outcome(e), true
}

func (w *world) outcome(e Edit) Outcome {
	var o Outcome
	for _, t := range w.targets {
		held := slices.ContainsFunc(e, func(p Pin) bool {
			return slices.Contains(strings.Split(p.Field(), "-")[1:], strings.TrimPrefix(t.Path, "spec."))
		})
		switch {
		case held:
			continue
		case t.Path == "spec.stop":
			o.Stops++
		default:
			o.Restarts++
		}
		o.Left = append(o.Left, t)
	}
	if strings.Contains(fields(e), "restarts") {
		o.Objection, o.Disturbed = "it restarts", w.targets[:1]
	}
	if strings.Contains(fields(e), "crashes") {
		o = Outcome{Objection: "in doubt"}
	}
	return o
}

func TestSearch(t *testing.T) {
	for name, c := range map[string]struct {
		choices []string
		want    string
		runs    int
	}{
		"all at once":                     {[]string{"fe a: fixes-a", "be b: fixes-b"}, "fixes-a fixes-b", 1},
		"a field that does nothing":       {[]string{"fe a: idle fixes-a", "be b: fixes-b other"}, "fixes-a fixes-b", 2},
		"a field that restarts":           {[]string{"fe a: restarts-a fixes-a", "fe b: fixes-b other"}, "fixes-a fixes-b", 4},
		"a guess that spoils the run":     {[]string{"fe a: crashes fixes-a", "be b: surely-b"}, "fixes-a surely-b", 2},
		"a target that another pin holds": {[]string{"fe a: fixes-a-b", "fe b:"}, "fixes-a-b", 1},
		"a pin that is not needed":        {[]string{"fe a: fixes-a", "fe b: fixes-a-b"}, "fixes-a-b", 2},
		"only the stop goes":              {[]string{"fe stop: fixes-stop", "be b: idle"}, "fixes-stop", 3},
		"one component cannot be spared":  {[]string{"fe a: idle fixes-a", "be b:"}, "", 1},
		"only an edit that restarts":      {[]string{"fe a: restarts-a"}, "", 1},
		"only a run in doubt":             {[]string{"fe a: crashes-a"}, "", 1},
		"nothing to try":                  {[]string{"fe a:"}, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			s, w := newSearch(10, c.choices...)
			best, found := s.Find()
			g.Expect(found).To(Equal(c.want != ""))
			g.Expect(fields(s.Shrink(best).Edit)).To(Equal(c.want))
			g.Expect(w.played).To(HaveLen(c.runs))
			g.Expect(s.CutShort).To(BeFalse())
		})
	}
}

func TestASearchKeepsToItsBudget(t *testing.T) {
	g := NewWithT(t)
	s, _ := newSearch(2, "fe a: x y fixes-a")
	_, found := s.Find()
	g.Expect(found).To(BeFalse())
	g.Expect(s.Tried).To(HaveLen(2))
	g.Expect(s.CutShort).To(BeTrue())
}

func TestWhatIsHeldAgainstARun(t *testing.T) {
	stopOn := func(kind string, objects ...string) []result.Finding {
		return []result.Finding{{Kind: kind, Severity: result.Stop, Object: objects[0], Objects: objects}}
	}
	quorum := func(verdict result.Verdict, doubts ...string) []result.Invariant {
		return []result.Invariant{{Name: "quorum", Verdict: verdict, Doubts: doubts}}
	}
	base := result.Run{Findings: stopOn("replicas", "a"), Invariants: quorum(result.Pass)}
	g := NewWithT(t)
	g.Expect(Objection(base, base)).To(BeEmpty())
	g.Expect(Objection(result.Run{Doubts: []string{"it hangs\nlog"}}, base)).To(Equal("the run is in doubt: it hangs"))
	g.Expect(Objection(result.Run{Invariants: quorum(result.Inconclusive, "no twin")}, base)).To(HaveSuffix("no twin"))
	g.Expect(Objection(result.Run{Invariants: quorum(result.Fail)}, base)).To(Equal("quorum fails, and did not in the preflight"))
	g.Expect(Objection(result.Run{Invariants: quorum(result.Fail)}, result.Run{Invariants: quorum(result.Inconclusive)})).To(HavePrefix("quorum fails"))
	g.Expect(Objection(result.Run{Invariants: quorum(result.Fail)}, result.Run{Invariants: quorum(result.Fail)})).To(BeEmpty())
	g.Expect(Objection(result.Run{Findings: stopOn("replicas", "a", "b")}, base)).To(HaveSuffix("says stop, on b"))
	g.Expect(Objection(result.Run{Findings: stopOn("service", "a")}, base)).To(ContainSubstring("new service finding"))
	g.Expect(stopsOf(result.Run{Findings: stopOn("crds", "a")})).To(BeEmpty())
}
