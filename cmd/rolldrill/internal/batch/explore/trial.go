package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness"
)

// Trial is a variation of a scenario: some faults, another seed, or both.
type Trial struct {
	Faults []harness.Fault
	Seed   int64
}

// Apply returns the scenario with the trial's seed, and with its faults before the judged steps.
func (t Trial) Apply(s harness.Scenario) harness.Scenario {
	var steps []harness.Step
	for _, fault := range t.Faults {
		steps = append(steps, harness.Step{Fault: &fault})
	}
	s.Steps = append(steps, s.Steps...)
	s.Seed = t.Seed
	return s
}

// Judging returns the scenario with only those of the given invariants that the trial does not excuse.
// If expect is not among them, its steps go too, since they would bring it back.
func (t Trial) Judging(s harness.Scenario, invariants []harness.Invariant) harness.Scenario {
	s.Invariants = slices.DeleteFunc(slices.Clone(invariants), func(inv harness.Invariant) bool { return t.excuses(inv.Name) })
	if !slices.ContainsFunc(s.Invariants, func(inv harness.Invariant) bool { return inv.Name == "expect" }) {
		s.Steps = slices.DeleteFunc(slices.Clone(s.Steps), func(step harness.Step) bool { return step.Expect != nil })
	}
	return s
}

// excuses reports whether an invariant may fail in the trial through no fault of the operator. A pod stays unready
// until after the last step, and an operator that rightly waits for it has not yet done what the expect steps look for.
func (t Trial) excuses(invariant string) bool {
	return invariant == "expect" && slices.ContainsFunc(t.Faults, func(f harness.Fault) bool { return f.Unready != "" })
}

// Describe reads like "unready default/sr-fe-0 and seed 2".
func (t Trial) Describe() string {
	var parts []string
	for _, fault := range t.Faults {
		parts = append(parts, fault.String())
	}
	if t.Seed != 0 {
		parts = append(parts, fmt.Sprint("seed ", t.Seed))
	}
	return strings.Join(parts, " and ")
}

// smaller returns the trial without each of its parts in turn. It never returns an empty trial, which is the base run.
func (t Trial) smaller() []Trial {
	var trials []Trial
	for i := range t.Faults {
		others := slices.Delete(slices.Clone(t.Faults), i, i+1)
		trials = append(trials, Trial{Faults: others, Seed: t.Seed})
	}
	if t.Seed != 0 {
		trials = append(trials, Trial{Faults: t.Faults})
	}
	return slices.DeleteFunc(trials, Trial.isEmpty)
}

func (t Trial) isEmpty() bool { return len(t.Faults) == 0 && t.Seed == 0 }
