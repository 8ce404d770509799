package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/scenarios"
)

// Binding says which release a name in a scenario stands for.
type Binding struct{ Name, Ref string }

// Apply sets the release in each scenario that starts one of that name. It is an error if none does,
// because a misspelt name would otherwise let the scenarios pass on their default releases.
func (b Binding) Apply(all []scenarios.Found) error {
	started := map[string]bool{}
	for i := range all {
		s := &all[i]
		names := startedReleases(s.Scenario)
		maps.Copy(started, names)
		if !names[b.Name] {
			continue
		}
		if s.Releases == nil {
			s.Releases = map[string]string{}
		}
		s.Releases[b.Name] = b.Ref
	}
	if len(all) == 0 || started[b.Name] {
		return nil
	}
	names := slices.Sorted(maps.Keys(started))
	return fmt.Errorf("no step starts a release %q; they start: %s", b.Name, strings.Join(names, ", "))
}

// startedReleases returns the names of the releases that a scenario's steps use.
func startedReleases(s harness.Scenario) map[string]bool {
	names := map[string]bool{}
	for _, step := range slices.Concat(s.Setup, s.Steps) {
		name := cmp.Or(step.Operator, step.Helm, step.Install)
		if name == "" && step.Exec != nil {
			name = step.Exec.Release
		}
		if name != "" {
			names[name] = true
		}
	}
	return names
}

// InEffect returns the bindings that hold in a scenario.
func InEffect(bindings []Binding, s harness.Scenario) []Binding {
	var held []Binding
	for _, b := range bindings {
		if s.Releases[b.Name] == b.Ref {
			held = append(held, b)
		}
	}
	return held
}
