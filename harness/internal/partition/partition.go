// Package partition decides which clusters of a fleet a preflight plays: those of one shard and, on request, only one of each shape.
// Its answers do not depend on the order of the objects. See docs/shards.md.
package partition

import (
	"cmp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Fleet is what there is to divide.
type Fleet struct {
	Objects []input.Manifest
	// Unready are pods, as namespace/name.
	Unready []string
	// Resources are the kinds whose objects are clusters.
	Resources []string
	// ClusterScoped reports whether a custom resource is of a kind that has no namespace.
	ClusterScoped func(input.Manifest) bool
	// Releases are the manifests of the operator. It may treat a cluster or a namespace that they name unlike any other.
	Releases []*input.Document
	// Indivisible keeps all clusters together.
	Indivisible bool
}

// Part is what one run plays.
type Part struct {
	trace.Part
	// Keep says of each of the fleet's objects whether the run needs it.
	Keep    []bool
	Unready []string
}

// Select returns one of several shards, counting from 1. With byShape, the clusters are grouped by shape before they are dealt out.
func (f Fleet) Select(shard, shards int, byShape bool) Part {
	x := newIndex(f)
	groups, common := x.groups()
	part := Part{Part: trace.Part{Shard: shard, Shards: shards}, Keep: make([]bool, len(f.Objects))}
	for _, g := range groups {
		part.Clusters += len(g.names)
	}
	if byShape {
		groups = x.representatives(groups, common)
	}
	part.keep(common)
	for _, g := range deal(groups, shard, shards) {
		part.keep(g.objects)
		part.addClusters(g)
	}
	slices.Sort(part.Played)
	for _, others := range part.StandFor {
		slices.Sort(others)
	}
	for _, pod := range f.Unready {
		// The fault of a pod that cannot be placed goes to every shard. Where it never fires, the run is in doubt.
		holder := x.holderOf(pod)
		if holder == nil || part.Keep[holder.position] {
			part.Unready = append(part.Unready, pod)
		}
	}
	return part
}

func (p *Part) keep(objects []*object) {
	for _, o := range objects {
		p.Keep[o.position] = true
	}
}

func (p *Part) addClusters(g *group) {
	p.Played = append(p.Played, g.names...)
	if len(g.alike) > 0 && p.StandFor == nil {
		p.StandFor = map[string][]string{}
	}
	for _, other := range g.alike {
		for i, name := range g.names {
			p.StandFor[name] = append(p.StandFor[name], other.names[i])
		}
	}
}

// deal gives each group, from the largest on, to the shard that has the fewest clusters so far. It returns those of one shard.
func deal(groups []*group, shard, shards int) []*group {
	groups = slices.SortedFunc(slices.Values(groups), func(a, b *group) int {
		return cmp.Or(len(b.names)-len(a.names), cmp.Compare(a.names[0], b.names[0]))
	})
	loads := make([]int, min(shards, len(groups)))
	var dealt []*group
	for _, g := range groups {
		lightest := slices.Index(loads, slices.Min(loads))
		loads[lightest] += len(g.names)
		if lightest == shard-1 {
			dealt = append(dealt, g)
		}
	}
	return dealt
}
