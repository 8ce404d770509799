package plan

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// An invariantPlanner checks invariants, and finds the kinds that must be recorded for them.
// It comes after the steps, when the catalog has every kind.
type invariantPlanner struct {
	report  *reporter
	catalog *catalog
	// profile is nil if it could not be read.
	profile *profile.Profile

	invariants []trace.Invariant
	extraKinds []string
}

func (p *invariantPlanner) addAll(invariants []trace.Invariant) {
	for i, inv := range invariants {
		at := itemPath("invariants", i)
		p.addKinds(inv, at)
		p.check(inv, at)
		p.invariants = append(p.invariants, inv)
	}
}

func (p *invariantPlanner) addKinds(inv trace.Invariant, at string) {
	if inv.Name == "crd-safe" {
		p.extraKinds = append(p.extraKinds, "CustomResourceDefinition")
	}
	for i, value := range inv.Values {
		p.addKindOf(value.Object, itemPath(at+".values", i))
	}
	for i, object := range inv.Objects {
		p.addKindOf(object, itemPath(at+".objects", i))
	}
}

// addKindOf checks a reference to an object, and notes its kind if that is built in. Custom kinds are always recorded.
func (p *invariantPlanner) addKindOf(object, at string) {
	ref, ok := p.catalog.parseRef(object, at)
	if ok && p.catalog.kinds.Builtin(ref.Kind) {
		p.extraKinds = append(p.extraKinds, ref.Kind)
	}
}

func (p *invariantPlanner) check(inv trace.Invariant, at string) {
	if !inv.Custom {
		for _, mistake := range invariant.Validate(inv, p.profile) {
			p.report.add(at, mistake)
		}
		return
	}
	builtIn := slices.Contains(invariant.Names(), inv.Name)
	repeated := slices.ContainsFunc(p.invariants, func(earlier trace.Invariant) bool { return earlier.Name == inv.Name })
	if inv.Name == "" || builtIn || repeated {
		p.report.add(at, fmt.Sprintf("name %q: an invariant with a Check needs a name of its own", inv.Name))
	}
}
