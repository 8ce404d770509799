package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func quorum(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	doubtStrays(t, f)
	for _, c := range t.Profile.Components {
		if c.Quorum != "" && !slices.ContainsFunc(t.Members, func(m *timeline.Member) bool { return m.Group.Component == c.Name && m.Joined != timeline.Never }) {
			f.doubt(fmt.Sprintf("no pod of the voting component %q was ever up", c.Name))
		}
	}
	for _, component := range dips(t) {
		if t.Profile.Component(component[0].group.Component).Quorum == "" {
			continue
		}
		db := t.DatabaseOf(component[0].group.Whole())
		var losses []dip
		for _, d := range component {
			if db != nil && t.Database == trace.Simulated {
				d = registered(db, d)
			}
			up := d.members - len(d.down)
			if voters := d.members - d.count(timeline.ScaledIn); d.exceeds(voters - majority(voters)) {
				losses = append(losses, d)
			} else if up < majority(d.members) && d.count(timeline.ScaledIn) > 0 && d.members-d.count(timeline.Injected) >= majority(d.members) {
				f.doubt(fmt.Sprintf("%s: quorum is lost unless the scaled-in voters were deregistered, which cannot be seen", d.group))
			}
		}
		if losses != nil {
			d := worst(losses)
			voters := d.members - d.count(timeline.ScaledIn)
			f.violate(d.violation(t, fmt.Sprintf("%s: %d of %d voters up, needs %d", d.group, d.members-len(d.down), voters, majority(voters))))
		}
	}
	if t.Database == trace.Simulated {
		for _, db := range t.Databases {
			judgeRosterChanges(t, db, f)
		}
	}
}

func majority(voters int) int { return voters/2 + 1 }

// registered recounts a dip over the database's voters. One that was scaled in and not deregistered is simply down.
func registered(db *timeline.Database, d dip) dip {
	moment, outages := d.outage.From, d.down
	d.members, d.down = 0, nil
	own := d.outage
	d.outage.Blame = timeline.Injected
	for _, n := range db.Nodes {
		if !n.AsOf(moment).Voter {
			continue
		}
		d.members++
		i := slices.IndexFunc(outages, func(o timeline.Outage) bool { return o.Pod.Name == n.Name() })
		switch pod := n.PodAt(moment); {
		case i < 0 && (pod == nil || pod.Member.Joined > moment):
			// It has never been up. That is the doing of whoever registered it.
			absent := timeline.Outage{Blame: timeline.Injected}
			if slices.ContainsFunc(n.States, func(s timeline.NodeState) bool { return s.Voter && byOperator(s.By) }) {
				absent.Blame = timeline.Disrupted
			}
			d.down = append(d.down, absent)
		case i >= 0:
			o := outages[i]
			if o.Blame == timeline.ScaledIn {
				o.Blame = timeline.Disrupted
			}
			if d.down = append(d.down, o); outages[i] == own {
				d.outage = o
			}
		}
	}
	return d
}

// judgeRosterChanges covers a majority that is lost to a statement, with no pod going down.
func judgeRosterChanges(t *timeline.Timeline, db *timeline.Database, f *findings) {
	for _, changed := range db.Nodes {
		for _, s := range changed.States {
			if s.At < t.Start || !byOperator(s.By) || s.Voter == changed.AsOf(s.At-1).Voter {
				continue
			}
			voters, up := 0, 0
			for _, n := range db.Nodes {
				if state := n.AsOf(s.At); state.Voter && state.Alive {
					voters, up = voters+1, up+1
				} else if state.Voter {
					voters++
				}
			}
			if verb := map[bool]string{true: "added", false: "dropped"}[s.Voter]; up < majority(voters) {
				f.violate(result.Violation{
					Message: fmt.Sprintf("%s: %d of %d voters up, needs %d", db.Cluster, up, voters, majority(voters)),
					Details: []string{fmt.Sprintf("%s %s the voter %s (event %d)", s.By, verb, changed.Name(), t.Seq(s.At))}, Events: []int{t.Seq(s.At)},
				})
			}
		}
	}
}
