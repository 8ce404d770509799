package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Preflight returns the scenario with a control and a rollback added, and has its result describe each tenant.
// It fails for any finding that says stop.
// startTimes gives, by component or under "" for all, how long a pod takes to restart in production.
func (s Scenario) Preflight(startTimes map[string]time.Duration) Scenario {
	seconds := map[string]int{}
	for component, length := range startTimes {
		seconds[component] = int(length.Round(time.Second).Seconds())
	}
	s.Name = "preflight"
	s.origin.Preflight = &trace.Preflight{StartSeconds: seconds}
	s.Invariants = slices.Clone(s.Invariants)
	if !slices.ContainsFunc(s.Invariants, func(inv Invariant) bool { return inv.Name == "no-harm" }) {
		s.Invariants = append(s.Invariants, Invariant{Name: "no-harm"})
	}
	s.Invariants = append(s.Invariants, Invariant{Name: "stable-rendering", Check: checkStableRendering})
	return s
}

// checkStableRendering fails for each component that restarts when an operator is replaced by the same release.
func checkStableRendering(t *trace.Trace, _ []result.Restart) error {
	var errs []error
	for _, tenant := range invariant.Judge(t).Tenants {
		for _, c := range tenant.Components {
			if c.Unstable != nil {
				errs = append(errs, fmt.Errorf("%s %s restarts whenever the operator does: %s", tenant.Name(), c.Name, strings.Join(c.Unstable, ", ")))
			}
		}
	}
	return errors.Join(errs...)
}

// Staged returns a scenario that pauses all but one of the tenants that restart in a run, upgrades,
// and resumes them from the cheapest on. It is false if there is no need for that, or no way to pause.
// The scenario has not been played. Package remedy makes plans that have, also where there is no pause.
func (s Scenario) Staged(run result.Run) (Scenario, bool) {
	clusters := clustersByRestarts(run)
	prof, _ := s.origin.LoadProfile(s.Profile, &input.Problems{})
	if len(clusters) < 2 || prof == nil || prof.Pause == nil {
		return s, false
	}
	paused := clusters[1:]
	var steps []Step
	for _, cluster := range paused {
		steps = append(steps, Step{Pause: cluster})
	}
	steps = append(steps, Step{Operator: "new"})
	for _, cluster := range paused {
		steps = append(steps, Step{Resume: cluster})
	}
	s.Name = "staged-upgrade"
	s.Description = "One tenant restarts at a time."
	s.Steps = steps
	s.Invariants = []Invariant{{Name: "no-overlap", Across: "clusters"}, {Name: "paused-untouched"}, {Name: "converges"}}
	s.origin.Preflight = nil
	return s, true
}

// clustersByRestarts returns the clusters that restart in a run, those with the fewest restarts first. Ties go by name.
func clustersByRestarts(run result.Run) []string {
	restarts := map[string]int{}
	// A restart has the namespace of its pod. Only a tenant has that of the resource.
	for _, tenant := range run.Tenants {
		for _, c := range tenant.Components {
			if count := c.InPlace + c.Recreated; count > 0 {
				restarts[tenant.Name()] += count
			}
		}
	}
	if len(restarts) == 0 {
		for _, r := range run.Restarts {
			restarts[r.Namespace+"/"+r.Cluster]++
		}
	}
	return slices.SortedFunc(maps.Keys(restarts), func(a, b string) int {
		return cmp.Or(restarts[a]-restarts[b], strings.Compare(a, b))
	})
}
