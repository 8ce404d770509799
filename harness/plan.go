package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// InputError lists what is wrong with a scenario and the files that it names. Nothing was started.
type InputError struct {
	// Problems each begin with a file and line or, for a scenario written in Go, a field.
	Problems []string
}

func (e *InputError) Error() string { return strings.Join(e.Problems, "\n") }

// A plan is a scenario with every file read and checked.
type plan struct {
	Scenario
	problems input.Problems

	profile         *profile.Profile
	steps, epilogue []drill.Step
	invariants      []trace.Invariant
	// extraKinds are the built-in kinds that invariants name.
	extraKinds []string

	// manifests and tools are all that the steps apply and run.
	manifests []input.Manifest
	tools     []string

	// What is known at the step being planned.
	releases map[string]*release.Release
	kinds    *input.Kinds
	applied  []drill.Ref
	faults   []string
	// unreadable says that a release could not be loaded, so that unknown kinds are no news.
	unreadable bool
}

func newPlan(ctx context.Context, s Scenario, options Options) *plan {
	if s.origin.files == nil {
		s.origin.files = input.Host
	}
	p := &plan{Scenario: s, problems: slices.Clone(s.origin.problems), releases: map[string]*release.Release{}, kinds: input.NewKinds()}
	var profileFile *input.Document
	p.profile, profileFile = s.loadProfile(&p.problems)
	loader := release.Loader{Context: ctx, Progress: options.progress(), Images: options.Images, Problems: &p.problems}
	for _, name := range slices.Sorted(maps.Keys(s.Releases)) {
		if p.releases[name] = loader.Load(s.Releases[name], p.place("releases."+name)); p.releases[name] != nil && p.profile != nil {
			loader.Accompany(p.releases[name], p.profile.Companions, profileFile.Place("companions"))
		}
	}
	for i, step := range s.Setup {
		p.addStep(step, fmt.Sprintf("setup[%d]", i), true)
	}
	if s.origin.preflight != nil {
		p.addSwap("old", trace.Step{Setup: true, For: trace.ForControl}, &p.steps)
	}
	for i, step := range s.Steps {
		if p.addStep(step, fmt.Sprintf("steps[%d]", i), false); p.needsSecondRun(i) {
			p.steps = append(p.steps, p.steps[len(p.steps)-1])
		}
	}
	if s.origin.preflight != nil {
		p.addSwap("new", trace.Step{Epilogue: true, For: trace.ForControl}, &p.epilogue)
		p.addSwap("old", trace.Step{Epilogue: true, For: trace.ForRollback}, &p.epilogue)
		p.checkStartTimes()
	}
	for i, inv := range s.Invariants {
		p.addInvariant(inv, fmt.Sprintf("invariants[%d]", i))
	}

	if len(s.Steps) == 0 {
		p.complain("steps", "there is no step to judge")
	}
	if len(s.Invariants) == 0 {
		p.complain("invariants", "there is no invariant, so the scenario could never fail")
	}
	if !slices.ContainsFunc(p.steps, func(step drill.Step) bool { return step.Action == "operator" }) {
		p.complain("setup", "no step starts an operator")
	} else if p.profile != nil && !p.unreadable {
		p.checkResources(profileFile)
	}
	return p
}

func (s Scenario) loadProfile(problems *input.Problems) (*profile.Profile, *input.Document) {
	place := s.origin.document.Place("profile")
	switch {
	case s.Profile == "":
		problems.Add(place, "name a built-in profile or a file")
		return nil, nil
	case s.Profile == genericFile && s.origin.generic != nil:
		return profiles.Parse(genericFile, s.origin.generic, problems)
	}
	return profiles.Load(s.Profile, cmp.Or(s.origin.files, input.Host), s.origin.resolve(s.Profile), place, problems)
}

func (p *plan) addSwap(name string, step trace.Step, to *[]drill.Step) {
	step.Action, step.Target = "operator", name
	*to = append(*to, drill.Step{Step: step, Place: step.For, Run: drill.Swap(p.release(name, "releases"))})
}

func (p *plan) checkStartTimes() {
	if p.profile == nil || p.profile.Components == nil {
		return
	}
	var names []string
	for _, c := range p.profile.Components {
		names = append(names, c.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.origin.preflight.StartSeconds)) {
		if name != "" && !slices.Contains(names, name) {
			p.problems.Add("start time", input.Unknown("component", name, names))
		}
	}
}

// needsSecondRun reports whether idempotent is about an exec step that the scenario does not itself repeat.
func (p *plan) needsSecondRun(i int) bool {
	exec, last := p.Steps[i].Exec, p.steps[len(p.steps)-1]
	same := slices.DeleteFunc(slices.Clone(p.Steps), func(s Step) bool { return !reflect.DeepEqual(s.Exec, exec) })
	return exec != nil && len(same) == 1 &&
		slices.ContainsFunc(p.Invariants, func(inv Invariant) bool { return inv.Name == "idempotent" && strings.Contains(last.Target, inv.Of) })
}

// checkResources wants one of the profile's kinds defined. The others may belong to optional CRDs.
func (p *plan) checkResources(file *input.Document) {
	if len(p.profile.Resources) > 0 && !slices.ContainsFunc(p.profile.Resources, func(kind string) bool { return p.kinds.Versions(kind) != nil }) {
		p.problems.Add(file.Place("resources"), "resources: no release defines it: "+input.Unknown("kind", p.profile.Resources[0], p.kinds.Names()))
	}
}

func (p *plan) addInvariant(inv Invariant, at string) {
	spec := trace.Invariant{
		Name: inv.Name, Allow: inv.Allow, Across: inv.Across, Max: inv.Max, Component: inv.Component, Custom: inv.Check != nil,
		Of: inv.Of, Values: inv.Values,
	}
	if inv.Name == "crd-safe" {
		p.extraKinds = append(p.extraKinds, "CustomResourceDefinition")
	}
	for i, value := range inv.Values {
		if ref, ok := p.ref(value.Object, fmt.Sprintf("%s.values[%d]", at, i)); ok && p.kinds.Builtin(ref.Kind) {
			p.extraKinds = append(p.extraKinds, ref.Kind)
		}
	}
	for i, text := range inv.Objects {
		if ref, ok := p.ref(text, fmt.Sprintf("%s.objects[%d]", at, i)); ok && p.kinds.Builtin(ref.Kind) {
			p.extraKinds = append(p.extraKinds, ref.Kind)
		}
		spec.Objects = append(spec.Objects, text)
	}
	taken := slices.Contains(invariant.Names(), inv.Name) || slices.ContainsFunc(p.invariants, func(i trace.Invariant) bool { return i.Name == inv.Name })
	if !spec.Custom {
		for _, fault := range invariant.Validate(spec, p.profile) {
			p.complain(at, fault)
		}
	} else if inv.Name == "" || taken {
		p.complain(at, fmt.Sprintf("name %q: an invariant with a Check needs a name of its own", inv.Name))
	}
	p.invariants = append(p.invariants, spec)
}

// ref reads Kind/namespace/name or Kind/name.
func (p *plan) ref(text, at string) (drill.Ref, bool) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		p.complain(at, fmt.Sprintf("%q: want Kind/namespace/name", text))
		return drill.Ref{}, false
	}
	ref := drill.Ref{Kind: parts[0], Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		ref.Namespace = parts[1]
	}
	known := p.kinds.Versions(ref.Kind) != nil
	if !known && !p.unreadable {
		p.complain(at, input.Unknown("kind", ref.Kind, p.kinds.Names()))
	}
	return ref, known
}

func (p *plan) place(path string) string { return p.origin.document.Place(path) }

func (p *plan) complain(path, message string) { p.problems.Add(p.place(path), message) }

func namespaced(ref drill.Ref) string {
	return ref.Kind + "/" + cmp.Or(ref.Namespace, "default") + "/" + ref.Name
}
