package batch_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

// playBisection searches the commits a to e, of which a is the good end.
func playBisection(t *testing.T, failing, broken string) (reports.Report, error) {
	t.Helper()
	return playBisectionIn(t, newFakeBatch(t, t.TempDir()), failing, broken)
}

func playBisectionIn(t *testing.T, b *fakeBatch, failing, broken string) (reports.Report, error) {
	t.Helper()
	b.adjust = func(s harness.Scenario, run *result.Run) {
		_, commit, _ := strings.Cut(s.Releases["new"], "@")
		if strings.Contains(broken, commit) {
			run.Verdict, run.Doubts = result.Inconclusive, []string{"it does not build"}
		} else if strings.Contains(failing, commit) {
			fail(run, 0)
			run.Invariants[0].Violations[0].Changes = []result.Change{{Path: "spec.of-" + commit}}
		}
	}
	ref, err := bisect.ParseRef("git:repo@v1")
	if err != nil {
		t.Fatal(err)
	}
	commit := func(hash, parent string) bisect.Commit {
		return bisect.Commit{Hash: hash, Subject: "Add " + hash, Parents: []string{parent}}
	}
	return b.PlayBisection(t.Context(), batch.Bisection{
		Scenario: upgrade("u").Scenario, Varied: "new", Good: ref, Bad: ref, Command: func(ref string) string { return "again " + ref },
		History: bisect.History{
			Good:     []bisect.Commit{commit("a", "")},
			Suspects: []bisect.Commit{commit("e", "d"), commit("d", "c"), commit("c", "b"), commit("b", "a")},
		},
	})
}

func TestABisectionNamesTheCommitAndListsWhatItSkipped(t *testing.T) {
	g := NewWithT(t)
	report, err := playBisection(t, "bde", "c")
	g.Expect(report.Bisect, err).To(Equal(&reports.Bisect{
		Commit: "b", Subject: "Add b", Fields: []string{"spec.of-b"},
		Skipped: []reports.Commit{{Commit: "c", Subject: "Add c", Reason: "it does not build"}},
	}))
	g.Expect(report.Runs).To(ConsistOf(HaveField("Again", "again git:repo@b")))
	g.Expect(report.Remarks).To(HaveExactElements("Skipped c (Add c): it does not build", "The first commit that fails is b Add b", "It changes spec.of-b"))
}

func TestABisectionThatBlamesNoCommit(t *testing.T) {
	for name, c := range map[string]struct {
		failing, broken, err string
		wrongEnd             bool
		candidates           int
	}{
		"the good end fails":       {"abcde", "", "the good end, a (Add a), fails", true, 0},
		"the bad end passes":       {"", "", "the bad end, e (Add e), passes", true, 0},
		"an end is inconclusive":   {"e", "a", "the good end, a (Add a), is inconclusive", false, 0},
		"a skipped commit is next": {"de", "c", "any of 2 commits", false, 2},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			report, err := playBisection(t, c.failing, c.broken)
			g.Expect(err).To(MatchError(ContainSubstring(c.err)))
			g.Expect(MatchError(batch.ErrWrongEnd).Match(err)).To(Equal(c.wrongEnd))
			g.Expect(report.Bisect.Commit).To(BeEmpty())
			g.Expect(report.Bisect.Candidates).To(HaveLen(c.candidates))
		})
	}
}
