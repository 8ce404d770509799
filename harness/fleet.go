package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Fleet is a user's resources, with or without the objects that an operator made of them.
type Fleet struct {
	// Paths are files and folders. "-" is standard input. There need be none if From is a chart that holds the resources.
	Paths []string
	// Context names a live cluster instead, which is only read. Kubeconfig and Namespace narrow it.
	Context, Kubeconfig, Namespace string
	// Profile is detected from the kinds if it is "". An unknown operator gets a generic one.
	Profile string
	// From and To are the old and the new release.
	From, To string
	// KeepValues become those of the scenario.
	KeepValues []string
}

// Scenario returns the upgrade of the fleet as it stands. Unready pods become faults.
// Save makes a folder of it that holds no secret.
func (f Fleet) Scenario(ctx context.Context) (Scenario, error) {
	var problems input.Problems
	objects, unread, err := f.read(ctx, &problems)
	if err != nil {
		return Scenario{}, err
	}
	inChart := f.chartResources(ctx, &problems)
	place := cmp.Or(f.Context, strings.Join(f.Paths, ", "), f.From)
	s := Scenario{Name: "upgrade", Profile: f.Profile, Releases: map[string]string{}, KeepValues: f.KeepValues}
	if s.Profile == "" {
		s.Profile, s.origin.GenericProfile = detectProfile(slices.Concat(objects, inChart), unread, place, &problems)
	}
	if s.Profile == "" {
		return s, &InputError{slices.Concat(problems, unread.Notes())}
	}
	prof, _ := s.origin.LoadProfile(s.Profile, &problems)
	if problems != nil {
		return s, &InputError{problems}
	}
	if err := unread.Needed(prof, objects); err != nil {
		return Scenario{}, fmt.Errorf("context %s: %w", f.Context, err)
	}
	selected := dump.SelectProduct(objects, prof.Resources, &problems)
	chartHasCluster := slices.ContainsFunc(inChart, func(m input.Manifest) bool { return slices.Contains(prof.Resources, m.GVK.Kind) })
	if selected.Objects == nil && !chartHasCluster {
		problems.Add(place, "there is no resource of kind "+strings.Join(prof.Resources, " or "))
	}
	if problems != nil {
		return s, &InputError{slices.Concat(problems, unread.Notes())}
	}

	s.notes = slices.Concat(unread.Notes(), selected.Notes)
	if f.From != "" {
		s.Releases["old"] = f.From
	}
	if f.To != "" {
		s.Releases["new"] = f.To
	}
	s.Setup = []Step{{Operator: "old"}}
	if selected.Objects != nil {
		s.origin.Dump = selected
		s.Setup = []Step{{Install: "old"}, {Apply: plan.DumpFile}, {Operator: "old"}}
	}
	for _, pod := range selected.Unready {
		s.Steps = append(s.Steps, Step{Fault: &Fault{Unready: pod}})
	}
	s.Steps = append(s.Steps, Step{Operator: "new"})
	s.Invariants = fleetInvariants(prof)
	return s, nil
}

// Notes say what was left out or changed in making a scenario of a Fleet.
func (s Scenario) Notes() []string { return s.notes }

// read returns the objects of the live cluster, and then those of the files.
func (f Fleet) read(ctx context.Context, problems *input.Problems) (objects []input.Manifest, unread dump.Unread, err error) {
	if f.Context != "" {
		objects, unread, err = dump.Live(ctx, f.Kubeconfig, f.Context, f.Namespace, problems)
		if err != nil {
			return nil, nil, err
		}
	}
	budget := input.NewFleetBudget()
	for _, path := range f.Paths {
		objects = append(objects, budget.ReadManifests(input.Host, path, path, problems)...)
	}
	return objects, unread, nil
}

// chartResources returns the custom resources that the old release brings along, if it is a chart. Those of other products are left out.
func (f Fleet) chartResources(ctx context.Context, problems *input.Problems) []input.Manifest {
	loader := release.Loader{Context: ctx, Progress: func(string) {}, Problems: problems, Kubernetes: binaries.Request{}.Wanted()}
	return loader.ChartResources(f.From, "from")
}

// detectProfile returns the name of the built-in profile that fits the objects. If none fits, it generates
// a profile and returns its file too. If the name is "", problems says why.
func detectProfile(objects []input.Manifest, unread dump.Unread, place string, problems *input.Problems) (name string, generic []byte) {
	unowned := map[string]bool{}
	var groupKinds []schema.GroupKind
	for _, m := range objects {
		if dump.IsCustom(m) && dump.Owners(m) == nil {
			unowned[m.GVK.Kind] = true
			groupKinds = append(groupKinds, m.GVK.GroupKind())
		}
	}
	kinds := slices.Sorted(maps.Keys(unowned))
	matching := profiles.ForKinds(groupKinds)
	if matching == nil {
		// The product may be one whose resources could not be listed. A generic profile would put others in their place.
		matching = profiles.ForKinds(unread.Failed())
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(matching) > 1:
		problems.Add("profile", "the resources fit "+strings.Join(matching, " and ")+"; choose one with --profile")
	case len(kinds) > 0:
		return plan.GenericProfileFile, profiles.Generic(kinds)
	case len(*problems) == 0:
		problems.Add(place, "there is no custom resource among the objects")
	}
	return "", nil
}

// fleetInvariants returns those of the usual invariants of an upgrade that the profile can support.
func fleetInvariants(prof *profile.Profile) []Invariant {
	var invariants []Invariant
	for _, name := range []string{"no-restart", "quorum", "config-valid", "objects-survive", "converges"} {
		if invariant.Validate(trace.Invariant{Name: name}, prof) == nil {
			invariants = append(invariants, Invariant{Name: name})
		}
	}
	if prof.Leader != nil {
		invariants = append(invariants, Invariant{Name: "leader-last"})
	}
	return invariants
}
