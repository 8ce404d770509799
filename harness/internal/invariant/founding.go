package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A sighting is a member that answers from the metadata of some cluster.
type sighting struct {
	timeline.NodeState
	node *timeline.Node
}

func (s sighting) holdsAt(moment int) bool { return s.node.AsOf(moment).At == s.At }

// refoundings returns the clusters whose members have come to answer from other metadata than before.
func refoundings(t *timeline.Timeline) []finding.Refounding {
	if t.Start == timeline.Never {
		return nil
	}
	var found []finding.Refounding
	// A cluster has a second database if its FE Service is renamed.
	for _, databases := range groupBy(t.Databases, func(db *timeline.Database) timeline.Group { return db.Cluster }) {
		sightings := sightingsOf(databases)
		refounding, ok := findSplit(t, sightings)
		if !ok {
			refounding, ok = findNewID(t, databases[0].Cluster, sightings)
		}
		if ok {
			found = append(found, refounding)
		}
	}
	return found
}

// sightingsOf returns them in order.
func sightingsOf(databases []*timeline.Database) []sighting {
	var all []sighting
	for _, db := range databases {
		for _, n := range db.Nodes {
			for _, state := range n.States {
				if state.ClusterID != 0 && len(n.Pods) > 0 {
					all = append(all, sighting{state, n})
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b sighting) int { return a.At - b.At })
	return all
}

// findSplit looks for two members that answer for different clusters at one moment of the judged steps.
func findSplit(t *timeline.Timeline, sightings []sighting) (finding.Refounding, bool) {
	for i, s := range sightings {
		moment := max(s.At, t.Start)
		for _, earlier := range sightings[:i] {
			if earlier.ClusterID != s.ClusterID && s.holdsAt(moment) && earlier.holdsAt(moment) {
				how := fmt.Sprintf("%s and %s answer for two clusters under one Service", s.node.Name(), earlier.node.Name())
				return refoundingAt(t, s, how), true
			}
		}
	}
	return finding.Refounding{}, false
}

// findNewID looks for a change of the cluster id. A resource that the scenario has deleted and made again may have a new one.
func findNewID(t *timeline.Timeline, cluster timeline.Group, sightings []sighting) (finding.Refounding, bool) {
	for i := 1; i < len(sightings); i++ {
		before, s := sightings[i-1], sightings[i]
		if s.At < t.Start || s.ClusterID == before.ClusterID {
			continue
		}
		old := lastResource(t, cluster, before.At)
		remade := old != lastResource(t, cluster, s.At) && old != nil && (t.DeletedByScenario(old) || t.NamespaceDeleted(old))
		if !remade {
			return refoundingAt(t, s, s.node.Name()+" found no leader and no metadata, and founded a new, empty cluster"), true
		}
	}
	return finding.Refounding{}, false
}

// lastResource returns the last resource of a cluster's name that had been made by a moment, or nil.
func lastResource(t *timeline.Timeline, cluster timeline.Group, moment int) *timeline.Object {
	for _, o := range slices.Backward(t.Objects.All) {
		if t.Objects.IsCluster(o) && o.AsCluster() == cluster && o.Created() <= moment {
			return o
		}
	}
	return nil
}

func refoundingAt(t *timeline.Timeline, s sighting, how string) finding.Refounding {
	return finding.Refounding{Group: s.node.Pods[0].Group, How: how, Event: t.Seq(s.At)}
}

func refoundingViolation(r finding.Refounding) result.Violation {
	return result.Violation{Message: fmt.Sprintf("%s: the cluster id changed: %s (event %d)", r.Group.Whole(), r.How, r.Event), Events: []int{r.Event}}
}
