package invariant

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func maxUnavailable(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	doubtStrays(t, f)
	if spec.Component != "" && !slices.ContainsFunc(t.Members, func(m *timeline.Member) bool { return m.Group.Component == spec.Component }) {
		f.doubt(fmt.Sprintf("no pod matches the component %q", spec.Component))
	}
	size := func(d dip) int { return d.members - d.count(timeline.ScaledIn) }
	budget := func(d dip) int {
		if spec.Max != nil {
			return *spec.Max
		}
		limit := intstr.ValueOrDefault(t.Profile.Component(d.group.Component).MaxUnavailable, intstr.FromInt(1))
		n, _ := intstr.GetScaledValueFromIntOrPercent(limit, size(d), false)
		return n
	}
	for _, component := range dips(t) {
		if spec.Component != "" && spec.Component != component[0].group.Component {
			continue
		}
		if over := slices.DeleteFunc(component, func(d dip) bool { return !d.exceeds(budget(d) + d.spare) }); len(over) > 0 {
			d := worst(over)
			f.violate(d.violation(t, fmt.Sprintf("%s: %d of %d members down, the budget is %d",
				d.group, len(d.down)-d.count(timeline.ScaledIn)-d.spare, size(d), budget(d))))
		}
	}
}
