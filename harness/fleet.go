package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Fleet is a user's resources, with or without the objects that an operator made of them.
type Fleet struct {
	// Paths are files and folders. "-" is standard input.
	Paths []string
	// Context names a live cluster instead, which is only read. Kubeconfig and Namespace narrow it.
	Context, Kubeconfig, Namespace string
	// Profile is detected from the kinds if it is "". An unknown operator gets a generic one.
	Profile string
	// From and To are the old and the new release.
	From, To string
}

// Scenario returns the upgrade of the fleet as it stands. Unready pods become faults.
// Save makes a folder of it that holds no secret.
func (f Fleet) Scenario(ctx context.Context) (Scenario, error) {
	var problems input.Problems
	var all []input.Manifest
	var notes []string
	if f.Context != "" {
		var err error
		if all, notes, err = dump.Live(ctx, f.Kubeconfig, f.Context, f.Namespace, &problems); err != nil {
			return Scenario{}, err
		}
	}
	for _, path := range f.Paths {
		all = append(all, input.ReadManifests(input.Host, path, path, &problems)...)
	}
	s := Scenario{Name: "upgrade", Profile: f.Profile, Releases: map[string]string{}, origin: origin{files: input.Host}}
	place := cmp.Or(f.Context, strings.Join(f.Paths, ", "))
	p := s.detectProfile(all, place, &problems)
	if p == nil || problems != nil {
		return s, &InputError{problems}
	}
	var groups []string
	for _, m := range all {
		if slices.Contains(p.Resources, m.GVK.Kind) {
			groups = append(groups, m.GVK.Group)
		}
	}
	// A product's other kinds, such as an AlertmanagerConfig, may feed into its pods.
	d := dump.Select(all, func(m input.Manifest) bool { return dump.IsCustom(m) && slices.Contains(groups, m.GVK.Group) }, &problems)
	if d.Objects == nil {
		problems.Add(place, "there is no resource of kind "+strings.Join(p.Resources, " or "))
	}
	if problems != nil {
		return s, &InputError{problems}
	}
	for name, ref := range map[string]string{"old": f.From, "new": f.To} {
		if ref != "" {
			s.Releases[name] = ref
		}
	}
	s.origin.dump, s.origin.notes = d, slices.Concat(notes, d.Notes)
	s.Setup = []Step{{Install: "old"}, {Apply: dumpFile}, {Operator: "old"}}
	for _, pod := range d.Unready {
		s.Steps = append(s.Steps, Step{Fault: &Fault{Unready: pod}})
	}
	s.Steps = append(s.Steps, Step{Operator: "new"})
	for _, name := range []string{"no-restart", "quorum", "config-valid", "objects-survive", "converges"} {
		if invariant.Validate(trace.Invariant{Name: name}, p) == nil {
			s.Invariants = append(s.Invariants, Invariant{Name: name})
		}
	}
	return s, nil
}

// dumpFile stands for the objects of a Fleet, and is their name once saved.
const dumpFile = "objects.yaml"

func (s *Scenario) detectProfile(all []input.Manifest, place string, problems *input.Problems) *profile.Profile {
	load := func(name string) *profile.Profile {
		p, _ := profiles.Load(name, input.Host, name, "profile", problems)
		return p
	}
	if s.Profile != "" {
		return load(s.Profile)
	}
	roots := map[string]bool{}
	for _, m := range all {
		if dump.IsCustom(m) && dump.Owners(m) == nil {
			roots[m.GVK.Kind] = true
		}
	}
	matching := slices.DeleteFunc(profiles.Names(), func(name string) bool {
		return !slices.ContainsFunc(load(name).Resources, func(kind string) bool { return roots[kind] })
	})
	switch {
	case len(matching) == 1:
		s.Profile = matching[0]
		return load(s.Profile)
	case len(matching) > 1:
		problems.Add("profile", "the resources fit "+strings.Join(matching, " and ")+"; choose one with --profile")
	case len(roots) > 0:
		s.Profile, s.origin.generic = genericFile, profiles.Generic(slices.Sorted(maps.Keys(roots)))
		p, _ := profiles.Parse(genericFile, s.origin.generic, problems)
		return p
	case len(*problems) == 0:
		problems.Add(place, "there is no custom resource among the objects")
	}
	return nil
}

// genericFile stands for a profile that was made up, and is its name once saved.
const genericFile = "profile.yaml"

// Preflight returns the scenario with a control and a rollback added, and has its result describe each tenant.
// startTimes gives, by component or under "" for all, how long a pod takes to restart in production.
func (s Scenario) Preflight(startTimes map[string]time.Duration) Scenario {
	s.Name, s.origin.preflight = "preflight", &trace.Preflight{StartSeconds: map[string]int{}}
	for component, length := range startTimes {
		s.origin.preflight.StartSeconds[component] = int(length.Round(time.Second).Seconds())
	}
	s.Invariants = append(slices.Clone(s.Invariants), Invariant{Name: "stable-rendering", Check: func(t *trace.Trace, _ []result.Restart) (err error) {
		var errs []error
		for _, tenant := range invariant.Judge(t).Tenants {
			for _, c := range tenant.Components {
				if c.Unstable != nil {
					errs = append(errs, fmt.Errorf("%s/%s %s restarts whenever the operator does: %s", tenant.Namespace, tenant.Cluster, c.Name, strings.Join(c.Unstable, ", ")))
				}
			}
		}
		return errors.Join(errs...)
	}})
	return s
}

// Staged returns a scenario that pauses all but one of the tenants that restart in a run, upgrades,
// and resumes them from the cheapest on. It is false if there is no need for that, or no way to pause.
func (s Scenario) Staged(run result.Run) (Scenario, bool) {
	cost := map[string]int{}
	for _, r := range run.Restarts {
		cost[r.Namespace+"/"+r.Cluster]++
	}
	p, _ := s.loadProfile(&input.Problems{})
	if len(cost) < 2 || p == nil || p.Pause == nil {
		return s, false
	}
	later := slices.SortedFunc(maps.Keys(cost), func(a, b string) int { return cmp.Or(cost[a]-cost[b], strings.Compare(a, b)) })[1:]
	s.Name, s.Description, s.origin.preflight, s.Steps = "staged-upgrade", "One tenant restarts at a time.", nil, nil
	for _, cluster := range later {
		s.Steps = append(s.Steps, Step{Pause: cluster})
	}
	s.Steps = append(s.Steps, Step{Operator: "new"})
	for _, cluster := range later {
		s.Steps = append(s.Steps, Step{Resume: cluster})
	}
	s.Invariants = []Invariant{{Name: "no-overlap", Across: "clusters"}, {Name: "paused-untouched"}, {Name: "converges"}}
	return s, true
}

// Notes say what was left out or changed in making a scenario of a Fleet.
func (s Scenario) Notes() []string { return s.origin.notes }
