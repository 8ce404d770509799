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
