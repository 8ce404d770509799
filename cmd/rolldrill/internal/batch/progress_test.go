package batch_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/scenarios"
)

// progressOf returns the lines of a batch in which each run takes a minute of a fake clock.
func progressOf(t *testing.T, out string, play func(*testing.T, *fakeBatch)) (lines []string) {
	synctest.Test(t, func(t *testing.T) {
		b := newFakeBatch(t, out)
		b.Jobs = 1
		b.adjust = func(harness.Scenario, *result.Run) { time.Sleep(time.Minute) }
		play(t, b)
		lines = b.progress
	})
	return lines
}

func TestASuiteShowsProgressBetweenItsRuns(t *testing.T) {
	g := NewWithT(t)
	suite := func(repeat, budget int) []string {
		return progressOf(t, t.TempDir(), func(t *testing.T, b *fakeBatch) {
			report, err := b.PlaySuite(t.Context(), batch.Suite{Scenarios: []scenarios.Found{upgrade("u")}, Repeat: repeat, ExploreBudget: budget})
			g.Expect(report.Remarks, err).NotTo(ContainElement(ContainSubstring("left")))
		})
	}
	g.Expect(suite(1, 0)).To(BeEmpty())
	g.Expect(suite(3, 0)).To(HaveExactElements("1 of 3 runs done, about 2m left", "2 of 3 runs done, about 1m left"))
	g.Expect(suite(2, 2)).To(HaveExactElements(
		"1 of about 6 runs done, about 5m left", "2 of about 6 runs done, about 4m left", "3 of about 6 runs done, about 3m left",
		"4 of about 6 runs done, about 2m left", "5 of about 6 runs done, about 1m left"))
}

func TestACellThatIsKeptDoesNotShortenTheEstimate(t *testing.T) {
	g, out, file := NewWithT(t), t.TempDir(), loadMatrix(t, "seeds: 2")
	matrix := func(digest batch.DigestFunc) []string {
		return progressOf(t, out, func(t *testing.T, b *fakeBatch) { playMatrix(t, b, expand(t, file, wholeMatrix), digest) })
	}
	g.Expect(matrix(digests("a", "b"))).To(HaveLen(3))
	g.Expect(matrix(digests("a", "c"))).To(HaveExactElements("3 of 4 runs done, about 1m left"))
}

func TestABisectionExpectsOneMoreRunForEachThatItSkips(t *testing.T) {
	b := newFakeBatch(t, t.TempDir())
	_, err := playBisectionIn(t, b, "bde", "c")
	NewWithT(t).Expect(b.progress, err).To(HaveExactElements(
		HavePrefix("1 of about 4 runs"), HavePrefix("2 of about 4 runs"), HavePrefix("3 of about 4 runs"), HavePrefix("4 of about 5 runs")))
}
