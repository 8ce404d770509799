package invariant

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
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
		var losses []dip
		for _, d := range component {
			up := d.members - len(d.down)
			if voters := d.members - d.count(timeline.ScaledIn); d.exceeds(voters - majority(voters)) {
				losses = append(losses, d)
			} else if up < majority(d.members) && d.members-d.count(timeline.Injected) >= majority(d.members) {
				f.doubt(fmt.Sprintf("%s: quorum is lost unless the scaled-in voters were deregistered, which cannot be seen", d.group))
			}
		}
		if losses != nil {
			d := worst(losses)
			voters := d.members - d.count(timeline.ScaledIn)
			f.violate(d.violation(t, fmt.Sprintf("%s: %d of %d voters up, needs %d", d.group, d.members-len(d.down), voters, majority(voters))))
		}
	}
}

func majority(voters int) int { return voters/2 + 1 }
