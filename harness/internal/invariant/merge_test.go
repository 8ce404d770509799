package invariant_test

import (
	"errors"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// shardOf ends a story as one of the two shards of a fleet that has so many clusters.
func shardOf(s *story, shard, clusters int, played ...string) *trace.Trace {
	s.Preflight = &trace.Preflight{Part: &trace.Part{Shard: shard, Shards: 2, Clusters: clusters, Played: played}}
	return s.end(trace.Invariant{Name: "no-restart"}, trace.Invariant{Name: "no-harm"})
}

func calm(cluster string) *story { return upgrade(running(cluster)) }

func rollingBE(s *story, cluster string) *story {
	return s.image("2.0", cluster+"-be").roll(cluster + "-be")
}

// merge takes a nil trace for one that could not be read.
func merge(traces ...*trace.Trace) result.Run {
	return invariant.JudgeShards(func(yield func(*trace.Trace, error) bool) {
		for _, tr := range traces {
			if tr == nil {
				yield(nil, errors.New("it is unreadable"))
			} else {
				yield(tr, nil)
			}
		}
	})
}

func TestAMergePassesOnlyWithEachClusterOnce(t *testing.T) {
	a, b := shardOf(calm("a"), 1, 2, "ns/a"), shardOf(calm("b"), 2, 2, "ns/b")
	cut := *b
	cut.Events = b.Events[:len(b.Events)-1]
	fewerInvariants := *b
	fewerInvariants.Invariants = b.Invariants[:1]
	for name, c := range map[string]struct {
		traces []*trace.Trace
		doubt  string
	}{
		"both":                {[]*trace.Trace{b, a}, ""},
		"none":                {nil, "no shard has a trace"},
		"one":                 {[]*trace.Trace{a}, "the shards have 1 of the fleet's 2 clusters"},
		"one twice":           {[]*trace.Trace{a, b, a}, "shard 1 of 2: another shard has ns/a too"},
		"an error":            {[]*trace.Trace{a, b, nil}, "it is unreadable"},
		"one cut short":       {[]*trace.Trace{a, &cut}, "shard 2 of 2: the trace stops before the end of the run"},
		"another fleet":       {[]*trace.Trace{a, shardOf(calm("b"), 2, 3, "ns/b")}, "shard 2 of 2 belongs to another preflight"},
		"other invariants":    {[]*trace.Trace{a, &fewerInvariants}, "shard 2 of 2 belongs to another preflight"},
		"no shard":            {[]*trace.Trace{a, b, calm("c").end()}, "is not that of a shard"},
		"without its cluster": {[]*trace.Trace{a, shardOf(calm("c"), 2, 2, "ns/b")}, "was to play ns/b, which the trace does not have"},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), merge(c.traces...)
			if c.doubt == "" {
				g.Expect(run).To(And(HaveField("Verdict", result.Pass), HaveField("Advice", result.AdviceGo), HaveField("Tenants", HaveLen(2))))
				return
			}
			g.Expect(run.Doubts).To(ConsistOf(ContainSubstring(c.doubt)))
			g.Expect(run).To(And(HaveField("Verdict", result.Inconclusive), HaveField("Advice", result.AdviceUnknown)))
			g.Expect(run.Invariants).NotTo(ContainElement(HaveField("Verdict", result.Pass)))
		})
	}
}

func TestAMergeReadsLikeOneRunOfTheFleet(t *testing.T) {
	g := NewWithT(t)
	whole := invariant.Judge(rollingBE(rollingBE(upgrade(running("a", "b")), "a"), "b").end(trace.Invariant{Name: "no-restart"}))
	run := merge(shardOf(rollingBE(calm("b"), "b"), 1, 2, "ns/b"), shardOf(rollingBE(calm("a"), "a"), 2, 2, "ns/a"))
	g.Expect(run.Headline).To(Equal(whole.Headline + " The fleet was played in 2 separate runs."))
	g.Expect(run.Findings).To(ConsistOf(And(HaveField("Message", whole.Findings[0].Message), HaveField("Objects", whole.Findings[0].Objects))))
	g.Expect(run.Invariants[0]).To(And(HaveField("Verdict", result.Fail), HaveField("Violations", HaveLen(2))))
	g.Expect(run.Restarts).To(HaveLen(6))
	g.Expect(run.Tenants).To(HaveExactElements(HaveField("Cluster", "a"), HaveField("Cluster", "b")))
	g.Expect(run.Coverage.Unwitnessed).To(ContainElement(ContainSubstring("how many pods are down at once")))
}

func TestAStopStandsThoughAShardIsMissing(t *testing.T) {
	g, run := NewWithT(t), merge(shardOf(shrink(calm("a"), "a-be"), 1, 2, "ns/a"))
	g.Expect(run).To(And(HaveField("Verdict", result.Fail), HaveField("Advice", result.AdviceStop), HaveField("Doubts", HaveLen(1))))
	g.Expect(run.Invariants[1]).To(HaveField("Verdict", result.Fail))
	g.Expect(run.Headline).To(HaveSuffix("The shards cover only 1 of the fleet's 2 clusters."))
}

func TestWhatEveryShardHasCountsOnce(t *testing.T) {
	with := func(cluster string) *story { return rollingBE(upgrade(running(cluster, "common")), "common") }
	g, run := NewWithT(t), merge(shardOf(with("a"), 1, 2, "ns/a"), shardOf(with("b"), 2, 2, "ns/b"))
	g.Expect(run.Headline).To(ContainSubstring("restart 3 pods of common."))
	g.Expect(run).To(And(HaveField("Restarts", HaveLen(3)), HaveField("Coverage.Restarts", 3), HaveField("Tenants", HaveLen(3))))
}

func TestAClusterCountsForThoseOfItsShape(t *testing.T) {
	g := NewWithT(t)
	first := shardOf(rollingBE(calm("a"), "a"), 1, 5, "ns/a")
	first.Preflight.Part.StandFor = map[string][]string{"ns/a": {"x/a", "y/a", "z/a"}}
	run := invariant.Judge(first)
	g.Expect(run.Headline).To(Equal("Upgrading v1 to v2 would restart 12 pods, in 4 clusters. " +
		"That is shard 1 of 2, with 4 of the fleet's 5 clusters. One cluster of each shape was played: 1 of 4."))
	g.Expect(run.Findings[0].Clusters).To(ConsistOf("ns/a", "x/a", "y/a", "z/a"))
	g.Expect(run).To(And(HaveField("Restarts", HaveLen(3)), HaveField("Coverage.Restarts", 12)))

	run = merge(first, shardOf(rollingBE(calm("b"), "b"), 2, 5, "ns/b"))
	g.Expect(run.Headline).To(ContainSubstring("restart 15 pods, in 5 clusters."))
	g.Expect(run.Coverage).To(And(HaveField("Restarts", 15), HaveField("Played", 2), HaveField("Covered", 5), HaveField("Shapes", HaveLen(1))))
	g.Expect(slices.Concat(run.Doubts, run.Coverage.Unwitnessed)).To(HaveLen(4))
}

func TestTheOnlyShardIsTheWholeFleet(t *testing.T) {
	only := shardOf(calm("a"), 1, 1, "ns/a")
	only.Preflight.Part.Shards = 1
	for _, run := range []result.Run{invariant.Judge(only), merge(only)} {
		NewWithT(t).Expect(run).To(And(HaveField("Coverage.Unwitnessed", BeEmpty()), HaveField("Headline", HaveSuffix("rehearsal can see."))))
	}
}
