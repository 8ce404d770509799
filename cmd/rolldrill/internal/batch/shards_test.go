package batch_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/shard"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func record(index, count int, fleet string) shard.Record {
	return shard.Record{Shard: index, Shards: count, Inputs: map[string]string{"fleet": fleet, "--fe": "simulator"}, Empty: index > 1}
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, path, string(change(data)))
}

// playShard returns the folder of a shard. Unless that is empty, it has the stored trace, whose one cluster is the whole fleet.
func playShard(t *testing.T, r shard.Record) string {
	t.Helper()
	g, b := NewWithT(t), newFakeBatch(t, t.TempDir())
	b.adjust = func(_ harness.Scenario, run *result.Run) {
		part := fmt.Sprintf(`,"preflight":{"part":{"shard":1,"shards":%d,"clusters":1,"played":["default/sr"]}}}`+"\n", r.Shards)
		rewrite(t, run.Trace, func(data []byte) []byte { return bytes.Replace(data, []byte("}\n"), []byte(part), 1) })
	}
	report, err := b.PlayShard(t.Context(), batch.Preflight{Part: &harness.Scenario{Name: "part"}}, r)
	g.Expect(err).NotTo(HaveOccurred())
	if r.Empty {
		g.Expect(report).To(And(HaveField("Runs", BeEmpty()), HaveField("Remarks", ConsistOf(ContainSubstring("has nothing to play")))))
	} else {
		g.Expect(report.Runs).To(ConsistOf(HaveField("Scenario", "part")))
	}
	return b.Out
}

func mergeShards(t *testing.T, dirs ...string) result.Run {
	t.Helper()
	g := NewWithT(t)
	shards, err := shard.Open(dirs)
	g.Expect(err).NotTo(HaveOccurred())
	report, err := newFakeBatch(t, t.TempDir()).MergePreflight(t.Context(), shards, "again")
	g.Expect(report.Runs, err).To(ConsistOf(HaveField("Again", "again")))
	return report.Runs[0]
}

func TestAMergeNeedsEveryShard(t *testing.T) {
	g, full, empty := NewWithT(t), playShard(t, record(1, 2, "f")), playShard(t, record(2, 2, "f"))
	g.Expect(mergeShards(t, empty, full)).To(And(HaveField("Doubts", BeEmpty()), HaveField("Verdict", result.Fail)))
	g.Expect(mergeShards(t, full).Doubts).To(ConsistOf("no folder has shard 2 of 2"))
	g.Expect(mergeShards(t, empty)).To(And(HaveField("Verdict", result.Inconclusive), HaveField("Doubts", ContainElement("no folder has shard 1 of 2"))))
	g.Expect(mergeShards(t, playShard(t, record(3, 1<<40, "f"))).Doubts).To(ContainElement(ContainSubstring("shard 1, 2, 4, 5, 6, 7, 8, 9, 10, 11, ... of")))
}

func TestAShardWhoseHarnessFailedDidNotFinish(t *testing.T) {
	g, b := NewWithT(t), newFakeBatch(t, t.TempDir())
	b.adjust = func(_ harness.Scenario, run *result.Run) {
		run.DoubtKinds = map[string]trace.DoubtKind{"the disk is full": trace.DoubtHarness}
	}
	g.Expect(b.PlayShard(t.Context(), batch.Preflight{Part: &harness.Scenario{Name: "part"}}, record(1, 1, "f"))).Error().NotTo(HaveOccurred())
	g.Expect(mergeShards(t, b.Out).Doubts).To(ContainElement(ContainSubstring("did not finish")))
}

func TestAMergeUsesOnlyATraceThatIsAsItsRunLeftIt(t *testing.T) {
	for doubt, spoil := range map[string]func(dir, trace string){
		"cut off":      func(_, trace string) { rewrite(t, trace, func(data []byte) []byte { return data[:len(data)/2] }) },
		"damaged":      func(_, trace string) { rewrite(t, trace, bytes.ToLower) },
		"has no trace": func(_, trace string) { _ = os.Remove(trace) },
		// The shard was started again, and killed.
		"did not finish": func(dir, _ string) { _ = record(1, 1, "f").Write(dir) },
	} {
		dir := playShard(t, record(1, 1, "f"))
		spoil(dir, filepath.Join(dir, "preflight", "trace.jsonl"))
		NewWithT(t).Expect(mergeShards(t, dir)).To(And(HaveField("Verdict", result.Inconclusive), HaveField("Doubts", ContainElement(ContainSubstring(doubt)))))
	}
}

func TestFoldersThatCannotBeMerged(t *testing.T) {
	first := playShard(t, record(1, 2, "f"))
	holding := func(text string) string {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "shard.json"), text)
		return dir
	}
	further := record(2, 2, "f")
	further.Inputs["--load"] = "image"
	for complaint, dir := range map[string]string{
		"are both shard 1 of 2":   playShard(t, record(1, 2, "f")),
		"is one of 3 shards, but": playShard(t, record(2, 3, "f")),
		"they differ in: fleet":   playShard(t, record(2, 2, "g")),
		"they differ in: --load":  playShard(t, further),
		"has no shard.json":       t.TempDir(),
		"no such file":            filepath.Join(first, "absent"),
		"is damaged":              holding(`{"format": "rolldrill/shard", "shard": 2, "sha`),
		"reads up to version 1":   holding(`{"format": "rolldrill/shard", "version": 2}`),
	} {
		NewWithT(t).Expect(shard.Open([]string{first, dir})).Error().To(MatchError(ContainSubstring(complaint)))
	}
}
