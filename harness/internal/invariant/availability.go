package invariant

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// availability is the state of a component just after one of its members went down.
type availability struct {
	group timeline.Group
	// outage is the one that has just begun.
	outage timeline.Outage
	// members counts those that have ever been up, and down holds the outages among them.
	members int
	down    []timeline.Outage
	// surge counts the pods that are up beyond one for each member.
	surge int
}

// availabilityAtOutages returns, for each component that had any, its availability at each outage of the
// judged steps, in order. The outages of a cluster that the scenario is deleting are left out.
// So is the exit of a process, since what led to it is judged.
func availabilityAtOutages(t *timeline.Timeline) [][]availability {
	deleted := deletedClusters(t)
	var components [][]availability
	for _, members := range groupBy(t.Members, memberGroup) {
		group := members[0].Group
		if group.Component == "" {
			continue
		}
		var found []availability
		for _, m := range members {
			for _, outage := range slices.Concat(m.Outages, surgeLosses(m)) {
				exited := outage.Pod.AsOf(outage.From).Pod.Exited
				if outage.From >= t.Start && !exited && !followsDeletion(t, outage, deleted[group.Whole()]) {
					found = append(found, availabilityAt(members, outage))
				}
			}
		}
		if found != nil {
			slices.SortFunc(found, func(a, b availability) int { return cmp.Compare(a.outage.From, b.outage.From) })
			components = append(components, found)
		}
	}
	return components
}

// deletedClusters returns the clusters that the scenario deleted. One name may have been used several times.
func deletedClusters(t *timeline.Timeline) map[timeline.Group][]*timeline.Object {
	deleted := map[timeline.Group][]*timeline.Object{}
	for _, o := range t.Objects.All {
		if o.DeletedBy == trace.ByScenario && t.Objects.IsCluster(o) {
			deleted[o.AsCluster()] = append(deleted[o.AsCluster()], o)
		}
	}
	return deleted
}

// followsDeletion reports whether an outage came after the deletion of one of the clusters, as part of the same change.
func followsDeletion(t *timeline.Timeline, outage timeline.Outage, clusters []*timeline.Object) bool {
	return slices.ContainsFunc(clusters, func(o *timeline.Object) bool {
		return o.Deleted <= outage.From && t.ChangeStart(o.Deleted) == t.ChangeStart(outage.From)
	})
}

// surgeLosses returns, as outages of no length, the deletions of pods whose replacements were up already.
func surgeLosses(m *timeline.Member) []timeline.Outage {
	var outages []timeline.Outage
	for _, pod := range m.Pods {
		if pod.Deleted != timeline.Never && m.Surge(pod.Deleted-1) > m.Surge(pod.Deleted) {
			outages = append(outages, timeline.Outage{From: pod.Deleted, To: pod.Deleted, Pod: pod})
		}
	}
	return outages
}

func availabilityAt(members []*timeline.Member, outage timeline.Outage) availability {
	a := availability{group: members[0].Group, outage: outage}
	for _, m := range members {
		a.surge += m.Surge(outage.From)
		if m.Joined <= outage.From {
			a.members++
		}
		ongoing := m.OutageAt(outage.From)
		if ongoing != nil {
			a.down = append(a.down, *ongoing)
		}
	}
	return a
}

// add counts the outage of a member that the database still has registered. If it was scaled in, it is then simply down.
// begun is the outage that has just begun.
func (a *availability) add(outage, begun timeline.Outage) {
	hasJustBegun := outage == begun
	if outage.Blame == timeline.ScaledIn {
		outage.Blame = timeline.Disrupted
	}
	a.down = append(a.down, outage)
	if hasJustBegun {
		a.outage = outage
	}
}

// count returns how many members are down for a reason.
func (a availability) count(blame timeline.Blame) int {
	n := 0
	for _, o := range a.down {
		if o.Blame == blame {
			n++
		}
	}
	return n
}

// up counts the members that are up.
func (a availability) up() int { return a.members - len(a.down) }

// size counts the members that have not been scaled in.
func (a availability) size() int { return a.members - a.count(timeline.ScaledIn) }

// exceeds reports whether more members are down than a budget allows, through the operator's doing:
// it has just taken one down, or the faults alone would have stayed within the budget.
func (a availability) exceeds(budget int) bool {
	injected := a.count(timeline.Injected)
	disrupted := a.count(timeline.Disrupted)
	if disrupted == 0 || injected+disrupted <= budget {
		return false
	}
	return a.outage.Blame == timeline.Disrupted || injected <= budget
}

// worst returns the first state with the most members down.
func worst(states []availability) availability {
	return slices.MaxFunc(states, func(a, b availability) int { return cmp.Compare(len(a.down), len(b.down)) })
}

// outageStates words the state of a member that is down, by the reason.
var outageStates = map[timeline.Blame]string{timeline.Disrupted: "down", timeline.Injected: "unready", timeline.ScaledIn: "scaled in"}

// violation names the members that were down, and the causes of their restarts.
func (a availability) violation(t *timeline.Timeline, message string) result.Violation {
	happened := "went down"
	if a.outage.Pod.Deleted == a.outage.From {
		happened = "was deleted"
	}
	latest := fmt.Sprintf("%s %s (event %d)", a.outage.Pod.Name, happened, t.Seq(a.outage.From))

	var details []string
	var events []int
	var restarts []*timeline.Restart
	for _, o := range a.down {
		// A registered voter need not have a pod.
		if o.Pod == nil {
			continue
		}
		events = append(events, t.Seq(o.From))
		if o.To <= a.outage.From && o != a.outage {
			details = append(details, fmt.Sprintf("%s had not caught up when %s", o.Pod.Name, latest))
		} else if o != a.outage {
			details = append(details, fmt.Sprintf("%s was already %s when %s", o.Pod.Name, outageStates[o.Blame], latest))
		}
		i := slices.IndexFunc(t.Restarts, func(r *timeline.Restart) bool { return r.Down == o.From })
		if i >= 0 {
			restarts = append(restarts, t.Restarts[i])
		}
	}
	if details == nil {
		details = []string{latest}
	}
	v := restartViolation(t, message, details, restarts...)
	v.Events = events
	return v
}
