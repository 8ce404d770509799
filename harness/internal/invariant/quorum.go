package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func quorum(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	for _, c := range t.Profile.Components {
		if c.Quorum != "" && isExpected(t, c) && !wasEverUp(t, c.Name) {
			f.doubt(fmt.Sprintf("no pod of the voting component %q was ever up", c.Name))
		}
	}
	components := availabilityAtOutages(t)
	for _, loss := range slices.Concat(quorumLosses(t, components, f), tabletLosses(t, components, f)) {
		f.violate(loss.Witness)
	}
}

// quorumLosses returns the majorities that were lost. It adds a doubt for each that may have been.
func quorumLosses(t *timeline.Timeline, components [][]availability, f *findings) []finding.Breach {
	var losses []finding.Breach
	for _, states := range components {
		if t.Votes(states[0].group) {
			losses = append(losses, lostToOutages(t, withoutStops(t, states), f)...)
		}
	}
	if t.Database == trace.Simulated {
		for _, db := range t.Databases {
			losses = append(losses, lostToStatements(t, db)...)
		}
	}
	return losses
}

// withoutStops leaves out the departures by which the scenario stops a component as a whole. It then needs no majority.
func withoutStops(t *timeline.Timeline, states []availability) []availability {
	return filter(states, func(a availability) bool {
		moment := a.outage.From
		stays := func(pod *timeline.Pod) bool {
			workload := pod.Workload()
			wanted := workload == nil || (workload.Deleted > moment && workload.AsOf(moment).Workload.Replicas > 0)
			return pod.Group == a.group && pod.Created() <= moment && pod.Deleted >= moment && wanted
		}
		return a.outage.Blame != timeline.ScaledIn || slices.ContainsFunc(t.Pods, stays)
	})
}

// isExpected reports whether the run had a cluster of a kind that has the component.
func isExpected(t *timeline.Timeline, c profile.Component) bool {
	return c.Resource == "" || slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool { return o.Kind == c.Resource })
}

func wasEverUp(t *timeline.Timeline, component string) bool {
	return slices.ContainsFunc(t.Members, func(m *timeline.Member) bool {
		return m.Group.Component == component && m.Joined != timeline.Never
	})
}

func majority(voters int) int { return voters/2 + 1 }

func quorumMessage(group timeline.Group, up, voters int) string {
	return fmt.Sprintf("%s: %d of %d voters up, needs %d", group, up, voters, majority(voters))
}

// lostToOutages returns the worst moment at which one component had lost its majority, if there is one.
func lostToOutages(t *timeline.Timeline, states []availability, f *findings) []finding.Breach {
	var losses []availability
	for _, a := range states {
		a = voterAvailability(t, a)
		if a.exceeds(a.size() - majority(a.size())) {
			losses = append(losses, a)
		} else if dependsOnDeregistration(a) {
			f.doubt(fmt.Sprintf("%s: quorum is lost unless the scaled-in voters were deregistered, which cannot be seen", a.group))
		}
	}
	if losses == nil {
		return nil
	}
	a := worst(losses)
	witness := a.violation(t, quorumMessage(a.group, a.up(), a.size()))
	return []finding.Breach{{Group: a.group, Up: a.up(), Members: a.size(), Needed: majority(a.size()), Witness: witness}}
}

// dependsOnDeregistration reports whether the majority is lost if the scaled-in members still count as voters,
// and faults alone would not have lost it.
func dependsOnDeregistration(a availability) bool {
	needed := majority(a.members)
	lostToFaults := a.members-a.count(timeline.Injected) < needed
	return a.count(timeline.ScaledIn) > 0 && a.up() < needed && !lostToFaults
}

// voterAvailability recounts a component over the voters that its database has registered, if those are known.
// A voter that was scaled in and not deregistered is then simply down.
func voterAvailability(t *timeline.Timeline, pods availability) availability {
	db := t.DatabaseOf(pods.group.Whole())
	if db == nil || t.Database != trace.Simulated {
		return pods
	}
	moment := pods.outage.From
	voters := availability{group: pods.group, outage: pods.outage, surge: pods.surge}
	// Unless it turns out to be a voter's, the outage that has just begun is not held against the operator.
	voters.outage.Blame = timeline.Injected
	for _, n := range db.Nodes {
		if !n.AsOf(moment).Voter {
			continue
		}
		voters.members++
		i := slices.IndexFunc(pods.down, func(o timeline.Outage) bool { return o.Pod.Name == n.Name() })
		if i < 0 {
			pod := n.PodAt(moment)
			if pod == nil || pod.Member.Joined > moment {
				voters.down = append(voters.down, timeline.Outage{Blame: blameForAbsentVoter(n)})
			}
			continue
		}
		voters.add(pods.down[i], pods.outage)
	}
	return voters
}

// blameForAbsentVoter puts a voter that has never been up down to whoever registered it.
func blameForAbsentVoter(n *timeline.Node) timeline.Blame {
	if slices.ContainsFunc(n.States, func(s timeline.NodeState) bool { return s.Voter && sentByRelease(s.By) }) {
		return timeline.Disrupted
	}
	return timeline.Injected
}

// lostToStatements covers a majority that is lost to a statement, with no pod going down.
func lostToStatements(t *timeline.Timeline, db *timeline.Database) []finding.Breach {
	var losses []finding.Breach
	for _, n := range db.Nodes {
		for _, s := range n.States {
			changed := s.Voter != n.AsOf(s.At-1).Voter
			if !changed || s.At < t.Start || !sentByRelease(s.By) {
				continue
			}
			alive, voters := countVoters(db, s.At)
			if alive >= majority(voters) {
				continue
			}
			verb := "dropped"
			if s.Voter {
				verb = "added"
			}
			witness := result.Violation{
				Message: quorumMessage(db.Cluster, alive, voters),
				Details: []string{fmt.Sprintf("%s %s the voter %s (event %d)", s.By, verb, n.Name(), t.Seq(s.At))},
				Events:  []int{t.Seq(s.At)},
			}
			losses = append(losses, finding.Breach{Group: db.Cluster, Up: alive, Members: voters, Needed: majority(voters), Witness: witness})
		}
	}
	return losses
}

func countVoters(db *timeline.Database, moment int) (alive, voters int) {
	for _, n := range db.Nodes {
		state := n.AsOf(moment)
		if !state.Voter {
			continue
		}
		voters++
		if state.Alive {
			alive++
		}
	}
	return alive, voters
}
