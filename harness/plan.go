package harness

import (
	"context"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/expect"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// newPlan hands a scenario to package plan, which checks it.
func newPlan(ctx context.Context, s Scenario, options Options) (*plan.Plan, error) {
	scenario := plan.Scenario{
		Profile:    s.Profile,
		Releases:   s.Releases,
		CatchUp:    s.CatchUp,
		Setup:      planSteps(s.Setup),
		Steps:      planSteps(s.Steps),
		Invariants: planInvariants(s.Invariants),
		KeepValues: s.KeepValues,
		Product:    s.Product,
		Origin:     s.origin,
	}
	p, problems := plan.New(ctx, scenario, plan.Options{Backend: options.backend(), Progress: options.progress(), Images: options.Images})
	// An interrupted build of a release is among the problems, but it is no mistake of the user's.
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	}
	if problems != nil {
		return nil, &InputError{problems}
	}
	return p, nil
}

func planSteps(steps []Step) []plan.Step {
	var converted []plan.Step
	for _, s := range steps {
		converted = append(converted, plan.Step{
			Operator: s.Operator,
			Helm:     s.Helm,
			Install:  s.Install,
			Apply:    s.Apply,
			Patch:    (*plan.Patch)(s.Patch),
			Delete:   s.Delete,
			Pause:    s.Pause,
			Resume:   s.Resume,
			Exec:     (*plan.Exec)(s.Exec),
			SQL:      (*plan.SQL)(s.SQL),
			Fault:    s.Fault,
			Heal:     s.Heal,
			Leader:   s.Leader,
			Expect:   (*expect.Spec)(s.Expect),
			Do:       s.Do,
			Copies:   s.Copies,
			Until:    (*plan.Until)(s.Until),
		})
	}
	return converted
}

func planInvariants(invariants []Invariant) []trace.Invariant {
	var converted []trace.Invariant
	for _, inv := range invariants {
		converted = append(converted, trace.Invariant{
			Name:      inv.Name,
			Allow:     inv.Allow,
			Across:    inv.Across,
			Max:       inv.Max,
			Component: inv.Component,
			Objects:   inv.Objects,
			Of:        inv.Of,
			Values:    inv.Values,
			Custom:    inv.Check != nil,
		})
	}
	return converted
}
