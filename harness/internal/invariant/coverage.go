package invariant

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// partOf returns nil unless a trace is that of a preflight whose fleet was divided.
func partOf(tr *trace.Trace) *trace.Part {
	if tr.Preflight == nil {
		return nil
	}
	return tr.Preflight.Part
}

func coverageOf(part *trace.Part, t *timeline.Timeline) *result.Coverage {
	c := &result.Coverage{Shard: part.Shard, Shards: part.Shards, Runs: 1, Clusters: part.Clusters, Played: len(part.Played), Covered: len(part.Played)}
	for _, played := range slices.Sorted(maps.Keys(part.StandFor)) {
		c.Shapes = append(c.Shapes, result.Shape{Played: played, StandsFor: part.StandFor[played]})
		c.Covered += len(part.StandFor[played])
	}
	for _, r := range t.Restarts {
		c.Restarts += 1 + len(part.StandFor[restartCluster(r).String()])
	}
	return c
}

// doubtAbsentClusters makes sure that a run had each cluster for which it speaks. The part may be nil.
func doubtAbsentClusters(part *trace.Part, t *timeline.Timeline, f *findings) {
	if part == nil {
		return
	}
	present := map[string]bool{}
	for _, o := range filter(t.Objects.All, t.Objects.IsCluster) {
		present[o.AsCluster().String()] = true
	}
	absent := filter(part.Played, func(cluster string) bool { return !present[cluster] })
	if len(absent) > 0 {
		f.doubt("the run was to play " + doubt.NameSome(absent) + ", which the trace does not have")
	}
}

// qualify adds to a run's headline how much of the fleet is behind it, and says what that leaves unseen.
func qualify(run *result.Run) {
	c := run.Coverage
	if !c.Partial() {
		return
	}
	switch {
	case c.Shard == 0 && c.Covered < c.Clusters:
		run.Headline += fmt.Sprintf(" The shards cover only %d of the fleet's %d clusters.", c.Covered, c.Clusters)
	case c.Runs > 1:
		run.Headline += fmt.Sprintf(" The fleet was played in %d separate runs.", c.Runs)
	case c.Shard > 0 && c.Shards > 1:
		run.Headline += fmt.Sprintf(" That is shard %d of %d, with %d of the fleet's %d clusters.", c.Shard, c.Shards, c.Covered, c.Clusters)
	}
	c.Unwitnessed = []string{
		"The whole fleet never ran at once. So it is unknown which rollouts overlap beyond those that were played together, and how many pods are down at once across the fleet.",
		"The operator never bore the whole load. Its queues, rate limits and memory, and any limit of its own on rollouts at a time, were not put to the test.",
		"Clusters that bear on each other without naming each other may not have met.",
	}
	if c.Shapes != nil {
		run.Headline += fmt.Sprintf(" One cluster of each shape was played: %d of %d.", c.Played, c.Covered)
		c.Unwitnessed = append(c.Unwitnessed, "A cluster that was not played is taken to do as the one that stands for it. "+
			"What the operator makes of its own name or namespace, such as a hash, a shortened name or a clash, was not seen.")
	}
}
