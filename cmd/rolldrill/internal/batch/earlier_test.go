package batch_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestTheCellsOfAnEarlierMatrixAreReusedButNotPublishedOrMerged(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	m := expand(t, loadMatrix(t, ""), wholeMatrix)
	first := playMatrix(t, newFakeBatch(t, out), m, digests("a", "b")).Runs
	baseline := filepath.Join(out, first[0].Cell.Dir, "result.json")
	merge := func() ([]result.Run, error) {
		report, err := newFakeBatch(t, t.TempDir()).MergeMatrix(m, []string{out})
		return report.Runs, err
	}

	earlier := batch.Earlier{Out: out, Inputs: []string{baseline}}
	g.Expect(earlier.WithdrawReports()).To(Succeed())
	g.Expect(earlier.WithdrawCells()).To(Succeed())
	g.Expect(filepath.Glob(out + "/*/re*")).To(ConsistOf(baseline))
	g.Expect(filepath.Glob(out + "/*/junit.xml")).To(BeEmpty())
	g.Expect(merge()).To(HaveEach(HaveField("Doubts", ConsistOf("no shard has a trace of this cell"))))

	second := newFakeBatch(t, out)
	playMatrix(t, second, m, digests("a", "b"))
	g.Expect(second.reused).To(HaveLen(2))
	g.Expect(merge()).To(HaveEach(HaveField("Doubts", BeEmpty())))
}

func TestAChangedCellIsGoneBeforeAnyIsPlayed(t *testing.T) {
	g, out := NewWithT(t), t.TempDir()
	m := expand(t, loadMatrix(t, ""), wholeMatrix)
	first := playMatrix(t, newFakeBatch(t, out), m, digests("a", "b")).Runs

	second := newFakeBatch(t, out)
	second.Jobs = 1
	var traces [][]string
	second.adjust = func(harness.Scenario, *result.Run) {
		found, _ := filepath.Glob(out + "/*/trace.jsonl")
		traces = append(traces, found)
	}
	playMatrix(t, second, m, digests("changed", "changed"))
	g.Expect(traces[0]).NotTo(ContainElement(first[1].Trace))
}
