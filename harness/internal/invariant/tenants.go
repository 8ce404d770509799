package invariant

import (
	"cmp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// preflight holds what a preflight found, by component.
type preflight struct {
	t *timeline.Timeline
	// restarts are those of the upgrade, and debts those that it left owing.
	restarts map[timeline.Group][]*timeline.Restart
	debts    map[timeline.Group][]timeline.Debt
	// unstable are the restarts that the old release causes by itself, and rollback those of going back to it.
	unstable, rollback map[timeline.Group][]*timeline.Restart
	availability       map[timeline.Group][]availability
}

// tenants describes a preflight, cluster by cluster.
func tenants(tr *trace.Trace, t *timeline.Timeline) []result.Tenant {
	p := newPreflight(tr, t)
	byCluster := indexRestarts(rolloutRestarts(t), restartCluster)
	var found []result.Tenant
	for _, members := range groupBy(t.Members, memberCluster) {
		cluster := members[0].Group.Whole()
		// The pods of a chart's own DaemonSet are no tenant.
		if cluster.Cluster == "" && byCluster[cluster] == nil {
			continue
		}
		overlapping := overlappingComponents(byCluster[cluster])
		tenant := result.Tenant{
			Namespace:     cluster.Namespace,
			Cluster:       cluster.Cluster,
			RollsWith:     rollsWith(cluster, byCluster),
			WindowSeconds: windowSeconds(byCluster[cluster], overlapping, tr.Preflight.StartSeconds),
		}
		for _, pair := range overlapping {
			tenant.Overlaps = append(tenant.Overlaps, [2]string{pair.first, pair.second})
		}
		for _, component := range groupBy(members, memberGroup) {
			tenant.Components = append(tenant.Components, p.component(component[0].Group, len(component)))
		}
		found = append(found, tenant)
	}
	slices.SortFunc(found, byTenantName)
	return found
}

func byTenantName(a, b result.Tenant) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Cluster, b.Cluster))
}

func newPreflight(tr *trace.Trace, t *timeline.Timeline) preflight {
	allSteps := timeline.Unjudged(tr)
	p := preflight{
		t:            t,
		restarts:     indexRestarts(rolloutRestarts(t), restartGroup),
		debts:        map[timeline.Group][]timeline.Debt{},
		unstable:     indexRestarts(allSteps.RestartsFor(trace.ForControl), restartGroup),
		rollback:     indexRestarts(allSteps.RestartsFor(trace.ForRollback), restartGroup),
		availability: map[timeline.Group][]availability{},
	}
	for _, debt := range FinalDebts(t) {
		p.debts[debt.Pod.Group] = append(p.debts[debt.Pod.Group], debt)
	}
	for _, states := range availabilityAtOutages(t) {
		p.availability[states[0].group] = states
	}
	return p
}

func indexRestarts(restarts []*timeline.Restart, key func(*timeline.Restart) timeline.Group) map[timeline.Group][]*timeline.Restart {
	index := map[timeline.Group][]*timeline.Restart{}
	for _, r := range restarts {
		index[key(r)] = append(index[key(r)], r)
	}
	return index
}

func (p preflight) component(group timeline.Group, members int) result.Component {
	c := result.Component{Name: group.Component, Members: members, Owing: len(p.debts[group]), Rollback: len(p.rollback[group])}
	if p.t.Votes(group) {
		c.Quorum = majority(members)
	}
	var causes []timeline.Cause
	for _, r := range p.restarts[group] {
		causes = append(causes, r.Causes...)
		if r.InPlace {
			c.InPlace++
		} else {
			c.Recreated++
		}
	}
	for _, debt := range p.debts[group] {
		causes = append(causes, debt.Causes...)
	}
	c.Changes = describeChanges(causes)

	for _, a := range p.availability[group] {
		c.PeakDown = max(c.PeakDown, len(a.down)-a.surge)
	}
	for _, r := range p.unstable[group] {
		c.Unstable = append(c.Unstable, causeTexts(r)...)
	}
	slices.Sort(c.Unstable)
	c.Unstable = slices.Compact(c.Unstable)
	return c
}

// concurrent reports whether two restarts were under way at the same time.
func concurrent(a, b *timeline.Restart) bool { return a.Begin <= b.End && b.Begin <= a.End }

func anyConcurrent(ours, theirs []*timeline.Restart) bool {
	for _, a := range ours {
		for _, b := range theirs {
			if concurrent(a, b) {
				return true
			}
		}
	}
	return false
}

// rollsWith names, in order, the other clusters that had a restart under way together with one of this cluster.
func rollsWith(cluster timeline.Group, byCluster map[timeline.Group][]*timeline.Restart) []string {
	var names []string
	for other, theirs := range byCluster {
		if other != cluster && anyConcurrent(byCluster[cluster], theirs) {
			names = append(names, other.String())
		}
	}
	slices.Sort(names)
	return names
}

// componentPair is the names of two components, in alphabetical order.
type componentPair struct{ first, second string }

func componentsOf(a, b *timeline.Restart) componentPair {
	x, y := a.Pod.Group.Component, b.Pod.Group.Component
	return componentPair{first: min(x, y), second: max(x, y)}
}

// overlappingComponents returns, in order, each pair of components that had restarts under way at once.
func overlappingComponents(restarts []*timeline.Restart) []componentPair {
	var pairs []componentPair
	for i, a := range restarts {
		for _, b := range restarts[:i] {
			pair := componentsOf(a, b)
			if pair.first != pair.second && concurrent(a, b) && !slices.Contains(pairs, pair) {
				pairs = append(pairs, pair)
			}
		}
	}
	slices.SortFunc(pairs, func(a, b componentPair) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.second, b.second))
	})
	return pairs
}

// windowSeconds is the length of the longest chain of restarts that waited for one another, or 0 if a start time is missing.
// Components that overlap are taken to roll independently.
func windowSeconds(restarts []*timeline.Restart, overlapping []componentPair, startSeconds map[string]int) int {
	longest := 0
	// endsAfter holds, for each restart, the seconds from the start of the rollout to its end.
	endsAfter := make([]int, len(restarts))
	for i, r := range restarts {
		seconds := cmp.Or(startSeconds[r.Pod.Group.Component], startSeconds[""])
		if seconds == 0 {
			return 0
		}
		waited := 0
		for j, earlier := range restarts[:i] {
			if earlier.End < r.Down && !slices.Contains(overlapping, componentsOf(r, earlier)) {
				waited = max(waited, endsAfter[j])
			}
		}
		endsAfter[i] = waited + seconds
		longest = max(longest, endsAfter[i])
	}
	return longest
}
