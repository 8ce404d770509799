package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// replication is how many replicas a tablet has, if there are that many members to hold them.
const replication = 3

// tabletLosses returns, for each component that has one, the worst moment at which a tablet had no majority of current replicas.
// It finds nothing unless the profile has catchUp. A real cluster has so many tablets that any members share some,
// so it does not ask where each one lies.
func tabletLosses(t *timeline.Timeline, components [][]availability, f *findings) []finding.Breach {
	if t.Profile.CatchUp == nil {
		return nil
	}
	if t.Database != trace.Simulated {
		f.doubt("only the FE simulator, in the sandbox, can tell whether replicas have caught up")
		return nil
	}
	var breaches []finding.Breach
	for _, states := range components {
		db := t.DatabaseOf(states[0].group.Whole())
		if db == nil {
			continue
		}
		var losses []availability
		for _, a := range withoutStops(t, states) {
			holders := holderAvailability(db, a)
			copies := min(holders.members, replication)
			if holders.exceeds(copies - majority(copies)) {
				losses = append(losses, holders)
			}
		}
		if losses != nil {
			breaches = append(breaches, tabletBreach(t, worst(losses)))
		}
	}
	return breaches
}

// holderAvailability recounts a component over its members that hold replicas. One that is still catching up counts as down.
func holderAvailability(db *timeline.Database, pods availability) availability {
	moment := pods.outage.From
	holders := availability{group: pods.group, outage: pods.outage}
	// Unless it turns out to be a holder's, the outage that has just begun is not held against the operator.
	holders.outage.Blame = timeline.Injected
	for _, n := range db.Nodes {
		pod, state := n.PodAt(moment), n.AsOf(moment)
		if pod == nil || pod.Group != pods.group || state.Replicas == 0 {
			continue
		}
		holders.members++
		outage := pod.Member.OutageAt(moment)
		if outage == nil && state.Behind {
			outage = lastOutage(pod.Member, moment)
		}
		if outage != nil {
			holders.add(*outage, pods.outage)
		}
	}
	return holders
}

// lastOutage returns the last of a member that had begun by a moment, or nil.
func lastOutage(m *timeline.Member, moment int) *timeline.Outage {
	for i, outage := range slices.Backward(m.Outages) {
		if outage.From <= moment {
			return &m.Outages[i]
		}
	}
	return nil
}

func tabletBreach(t *timeline.Timeline, a availability) finding.Breach {
	copies := min(a.members, replication)
	current := max(copies-len(a.down), 0)
	message := fmt.Sprintf("%s: a tablet has %d of %d replicas current, needs %d", a.group, current, copies, majority(copies))
	return finding.Breach{Group: a.group, Up: current, Members: copies, Needed: majority(copies), Witness: a.violation(t, message)}
}
