package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A dip is the state of a component just after one of its members went down.
type dip struct {
	group timeline.Group
	// outage is the one that has just begun.
	outage timeline.Outage
	// members counts those that have ever been up, and down holds the outages among them.
	members int
	down    []timeline.Outage
	// spare counts the surge pods that are up.
	spare int
}

// dips returns each component's dips during the judged steps, in order. A cluster that is being deleted has none.
func dips(t *timeline.Timeline) [][]dip {
	deleted := map[timeline.Group][]*timeline.Object{}
	for _, o := range t.Objects.All {
		if o.DeletedBy != "" && t.Objects.IsCluster(o) && t.DeletedByScenario(o) {
			cluster := timeline.Group{Namespace: o.Namespace, Cluster: o.Name}
			deleted[cluster] = append(deleted[cluster], o)
		}
	}
	var all [][]dip
	for _, members := range groupBy(t.Members, func(m *timeline.Member) timeline.Group { return m.Group }) {
		var found []dip
		for _, m := range members {
			for _, outage := range slices.Concat(m.Outages, surplusLost(m)) {
				gone := slices.ContainsFunc(deleted[m.Group.Whole()], func(o *timeline.Object) bool {
					return o.Deleted <= outage.From && t.ChangeStart(o.Deleted) == t.ChangeStart(outage.From)
				})
				if outage.From >= t.Start && m.Group.Component != "" && !gone {
					found = append(found, dipAt(members, outage))
				}
			}
		}
		if found != nil {
			slices.SortFunc(found, func(a, b dip) int { return a.outage.From - b.outage.From })
			all = append(all, found)
		}
	}
	return all
}

// surplusLost returns, as outages of no length, the deletions of pods whose replacements were up already.
func surplusLost(m *timeline.Member) (outages []timeline.Outage) {
	for _, pod := range m.Pods {
		if at := pod.Deleted; at != timeline.Never && m.Surge(at-1) > m.Surge(at) {
			outages = append(outages, timeline.Outage{From: at, To: at, Pod: pod})
		}
	}
	return outages
}

func dipAt(members []*timeline.Member, outage timeline.Outage) dip {
	d := dip{group: members[0].Group, outage: outage}
	for _, m := range members {
		if d.spare += m.Surge(outage.From); m.Joined <= outage.From {
			d.members++
		}
		if o := m.OutageAt(outage.From); o != nil {
			d.down = append(d.down, *o)
		}
	}
	return d
}

func (d dip) count(blame timeline.Blame) (n int) {
	for _, o := range d.down {
		if o.Blame == blame {
			n++
		}
	}
	return n
}

// exceeds reports whether more members are down than a budget allows, through the operator's doing:
// it has just taken one down, or the faults alone would have stayed within the budget.
func (d dip) exceeds(budget int) bool {
	injected, disrupted := d.count(timeline.Injected), d.count(timeline.Disrupted)
	return injected+disrupted > budget && disrupted > 0 && (d.outage.Blame == timeline.Disrupted || injected <= budget)
}

// worst returns the first dip with the most members down.
func worst(dips []dip) dip {
	return slices.MaxFunc(dips, func(a, b dip) int { return len(a.down) - len(b.down) })
}

func (d dip) violation(t *timeline.Timeline, message string) result.Violation {
	happened := "went down"
	if d.outage.Pod.Deleted == d.outage.From {
		happened = "was deleted"
	}
	last := fmt.Sprintf("%s %s (event %d)", d.outage.Pod.Name, happened, t.Seq(d.outage.From))
	var details []string
	var restarts []*timeline.Restart
	// A registered voter need not have a pod.
	d.down = slices.DeleteFunc(slices.Clone(d.down), func(o timeline.Outage) bool { return o.Pod == nil })
	for _, o := range d.down {
		if state := map[timeline.Blame]string{timeline.Disrupted: "down", timeline.Injected: "unready", timeline.ScaledIn: "scaled in"}; o != d.outage {
			details = append(details, fmt.Sprintf("%s was already %s when %s", o.Pod.Name, state[o.Blame], last))
		}
		if i := slices.IndexFunc(t.Restarts, func(r *timeline.Restart) bool { return r.Down == o.From }); i >= 0 {
			restarts = append(restarts, t.Restarts[i])
		}
	}
	if details == nil {
		details = []string{last}
	}
	v := witness(t, message, details, restarts...)
	v.Events = nil
	for _, o := range d.down {
		v.Events = append(v.Events, t.Seq(o.From))
	}
	return v
}
