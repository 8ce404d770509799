package invariant

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// maxUnavailable reports, for each component, the worst moment at which it was over its budget.
func maxUnavailable(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	doubtUnassignedRestarts(t, f)
	covers := func(g timeline.Group) bool { return spec.Component == "" || g.Component == spec.Component }
	if spec.Component != "" && !slices.ContainsFunc(t.Members, func(m *timeline.Member) bool { return covers(m.Group) }) {
		f.doubt(fmt.Sprintf("no pod matches the component %q", spec.Component))
	}
	for _, states := range availabilityAtOutages(t) {
		if !covers(states[0].group) {
			continue
		}
		overBudget := filter(states, func(a availability) bool { return a.exceeds(unavailableBudget(t, spec, a) + a.surge) })
		if overBudget == nil {
			continue
		}
		a := worst(overBudget)
		down := a.size() - a.up() - a.surge
		message := fmt.Sprintf("%s: %d of %d members down, the budget is %d", a.group, down, a.size(), unavailableBudget(t, spec, a))
		f.violate(a.violation(t, message))
	}
}

// unavailableBudget is the invariant's max, or else the component's maxUnavailable rounded down, or else 1.
func unavailableBudget(t *timeline.Timeline, spec trace.Invariant, a availability) int {
	if spec.Max != nil {
		return *spec.Max
	}
	limit := intstr.ValueOrDefault(t.Profile.Component(a.group.Component).MaxUnavailable, intstr.FromInt(1))
	// A malformed limit gives 0, the strictest budget.
	budget, _ := intstr.GetScaledValueFromIntOrPercent(limit, a.size(), false)
	return budget
}
