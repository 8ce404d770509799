package batch_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/reports"
)

var wholeMatrix = batch.Shard{Index: 1, Count: 1}

// loadMatrix returns a matrix of three releases. Each of its two cells is named here by its new release, 2 or 3.
// The scenario has the name of the stored trace's.
func loadMatrix(t *testing.T, fields string) *matrix.Matrix {
	t.Helper()
	dir := t.TempDir()
	const header = "apiVersion: rolldrill/v1\n"
	writeFile(t, filepath.Join(dir, "s.yaml"), header+"kind: Scenario\nname: every-field\nsetup: [operator: old]\nsteps: [operator: new]\ninvariants: [quorum]\n")
	writeFile(t, filepath.Join(dir, "accepted.yaml"), header+"kind: Accepted\nfindings: [{invariant: quorum, reason: known}]\n")
	writeFile(t, filepath.Join(dir, "m.yaml"), header+"kind: Matrix\nscenarios: [s.yaml]\nreleases: [builtin:x@1, builtin:x@2, builtin:x@3]\n"+fields)
	file, err := matrix.Load(filepath.Join(dir, "m.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func expand(t *testing.T, file *matrix.Matrix, shard batch.Shard) *batch.Matrix {
	t.Helper()
	m, err := batch.ExpandMatrix(file, shard)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// digests gives each cell the digest that is listed for it. A cell with an empty one is broken.
func digests(of2, of3 string) batch.DigestFunc {
	byRelease := map[string]string{"builtin:x@2": of2, "builtin:x@3": of3}
	return func(_ context.Context, s harness.Scenario, _ harness.Options) (string, error) {
		digest := byRelease[s.Releases["new"]]
		if digest == "" {
			return "", errors.New("it does not build")
		}
		return digest, nil
	}
}

func playMatrix(t *testing.T, b *fakeBatch, m *batch.Matrix, digest batch.DigestFunc) reports.Report {
	t.Helper()
	if err := m.Check(t.Context(), harness.Options{}, digest); err != nil {
		t.Fatal(err)
	}
	report, err := b.PlayMatrix(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestEachCellIsPlayedAndReported(t *testing.T) {
	g := NewWithT(t)
	file := loadMatrix(t, "kubernetes: ['1.33']\nseeds: 2\naccepted: accepted.yaml")
	b := newFakeBatch(t, t.TempDir())
	b.adjust = func(_ harness.Scenario, run *result.Run) { fail(run, 0) }
	report := playMatrix(t, b, expand(t, file, wholeMatrix), digests("a", "b"))

	g.Expect(b.played).To(And(HaveLen(4), HaveEach(HaveField("Kubernetes", "1.33"))))
	g.Expect(b.finished).To(HaveEach(HaveField("Invariants", ConsistOf(HaveField("Accepted", "known")))))
	last := report.Runs[3]
	g.Expect(last.Again).To(Equal(b.Command(batch.Rerun{
		Source: file.Scenarios[0], Seed: 1, Kubernetes: "1.33",
		Bindings: []batch.Binding{{Name: "old", Ref: "builtin:x@2"}, {Name: "new", Ref: "builtin:x@3"}},
	})))
	g.Expect(os.ReadFile(filepath.Join(b.Out, last.Cell.Dir, "report.html"))).To(ContainSubstring(`<section class="run">`))
}

func TestAHistoryCellIsRepeatedFromASavedScenario(t *testing.T) {
	g := NewWithT(t)
	b := newFakeBatch(t, t.TempDir())
	run := playMatrix(t, b, expand(t, loadMatrix(t, "hops: [history]"), wholeMatrix), digests("", "b")).Runs[0]
	file := filepath.Join(b.Out, run.Cell.Dir, "scenario.yaml")
	g.Expect(run.Again).To(Equal(b.Command(batch.Rerun{Source: file})))
	g.Expect(harness.Load(file)).To(HaveField("Steps", HaveLen(2)))
}

func TestTwoScenariosOfOneNameAreRefused(t *testing.T) {
	file := loadMatrix(t, "")
	file.Scenarios = append(file.Scenarios, file.Scenarios[0])
	NewWithT(t).Expect(batch.ExpandMatrix(file, wholeMatrix)).Error().To(MatchError(ContainSubstring(`are both called "every-field"`)))
}

func TestAScenarioThatIsBrokenInEveryCellIsBadInput(t *testing.T) {
	m := expand(t, loadMatrix(t, ""), wholeMatrix)
	NewWithT(t).Expect(m.Check(t.Context(), harness.Options{}, digests("", ""))).To(MatchError(ContainSubstring("it does not build")))
}

func TestABrokenCellIsInconclusiveAndLosesItsOldTrace(t *testing.T) {
	g := NewWithT(t)
	m := expand(t, loadMatrix(t, ""), wholeMatrix)
	out := t.TempDir()
	oldTrace := playMatrix(t, newFakeBatch(t, out), m, digests("a", "b")).Runs[1].Trace
	g.Expect(oldTrace).To(BeAnExistingFile())

	report := playMatrix(t, newFakeBatch(t, out), m, digests("changed", ""))
	g.Expect(report.Runs).To(HaveExactElements(HaveField("Verdict", result.Pass), HaveField("Doubts", ConsistOf("it does not build"))))
	g.Expect(oldTrace).NotTo(BeAnExistingFile())
}

func TestASecondAttemptPlaysOnlyWhatChangedOrWasInDoubt(t *testing.T) {
	g := NewWithT(t)
	m := expand(t, loadMatrix(t, ""), wholeMatrix)
	out := t.TempDir()
	first := playMatrix(t, newFakeBatch(t, out), m, digests("a", "b")).Runs

	second := newFakeBatch(t, out)
	playMatrix(t, second, m, digests("a", "changed"))
	g.Expect(second.reused).To(ConsistOf(first[0].Cell.Dir))
	g.Expect(second.played).To(ConsistOf(HaveField("Dir", HaveSuffix(first[1].Cell.Dir))))

	g.Expect(os.Truncate(first[0].Trace, 5000)).To(Succeed())
	third := newFakeBatch(t, out)
	playMatrix(t, third, m, digests("a", "changed"))
	g.Expect(third.reused).To(ConsistOf(first[1].Cell.Dir))
}

func TestMergingShards(t *testing.T) {
	g := NewWithT(t)
	file := loadMatrix(t, "")
	one := newFakeBatch(t, t.TempDir())
	two := newFakeBatch(t, t.TempDir())
	playMatrix(t, one, expand(t, file, batch.Shard{Index: 1, Count: 2}), digests("a", "b"))
	playMatrix(t, two, expand(t, file, batch.Shard{Index: 2, Count: 2}), digests("a", "b"))
	g.Expect(one.played).To(HaveLen(1))
	g.Expect(two.played).To(HaveLen(1))

	// The fake said that each cell passed. Only judging the stored trace gives a failure.
	judged := HaveField("Verdict", result.Fail)
	missing := And(HaveField("Verdict", result.Inconclusive), HaveField("Doubts", ConsistOf("no shard has a trace of this cell")))
	merge := func(out string, shardDirs ...string) ([]result.Run, error) {
		report, err := newFakeBatch(t, out).MergeMatrix(expand(t, file, wholeMatrix), shardDirs)
		return report.Runs, err
	}
	g.Expect(merge(t.TempDir(), one.Out, two.Out)).To(HaveExactElements(judged, judged))
	g.Expect(merge(t.TempDir(), two.Out)).To(HaveExactElements(missing, judged))
	g.Expect(merge(one.Out, one.Out, two.Out)).To(HaveExactElements(judged, judged), "merging into one of the shards")

	writeFile(t, filepath.Join(two.played[0].Dir, "trace.jsonl"), "damaged")
	g.Expect(merge(t.TempDir(), one.Out, two.Out)).To(HaveExactElements(judged, HaveField("Verdict", result.Inconclusive)), "the last shard counts")
}
