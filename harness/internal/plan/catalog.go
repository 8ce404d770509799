package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// A catalog holds a scenario's releases, and the kinds that the API server will have after the steps planned so far.
type catalog struct {
	report *reporter
	// releases has a nil entry for each release that is bound to a name but could not be loaded.
	releases map[string]*release.Release
	kinds    *input.Kinds
	// incomplete says that a step installs a release that is not available. That release may define any kind,
	// so unknown kinds are no longer reported.
	incomplete bool
}

func newCatalog(report *reporter) *catalog {
	return &catalog{report: report, releases: map[string]*release.Release{}, kinds: input.NewKinds()}
}

// load loads each release, and gives it the profile's companions. The profile may be nil.
func (c *catalog) load(loader release.Loader, refs map[string]string, prof *profile.Profile, profileFile *input.Document) {
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		r := loader.Load(refs[name], c.report.place("releases."+name))
		if r != nil && prof != nil {
			loader.AddCompanions(r, prof.Companions, profileFile.Place("companions"))
		}
		c.releases[name] = r
	}
	c.tellChartsApart()
}

// tellChartsApart adds the scenario's names to the labels of charts that have one name and version.
func (c *catalog) tellChartsApart() {
	byLabel := map[string][]string{}
	for name, r := range c.releases {
		if r != nil && r.Chart != nil {
			byLabel[r.Label] = append(byLabel[r.Label], name)
		}
	}
	for _, names := range byLabel {
		for _, name := range names {
			if len(names) > 1 {
				c.releases[name].Label += " (" + name + ")"
			}
		}
	}
}

// lookUp returns the release that is bound to a name. If it returns nil, the reason has been reported.
func (c *catalog) lookUp(name, at string) *release.Release {
	r, bound := c.releases[name]
	if !bound {
		names := slices.Collect(maps.Keys(c.releases))
		c.report.add(at, input.Unknown("release", name, names)+" (bind it under releases, or with --release)")
	}
	return r
}

// install is lookUp for a step that installs the release's CRDs. Later steps may use their kinds.
func (c *catalog) install(name, at string) *release.Release {
	r := c.lookUp(name, at)
	if r == nil {
		c.incomplete = true
		return nil
	}
	// The release comes last, so that its own definition of a kind replaces a companion's.
	for _, each := range append(slices.Clone(r.Companions), r) {
		for _, crd := range each.CRDs {
			c.kinds.Define(crd)
		}
	}
	return r
}

// checkManifest checks a manifest against the schema of its kind, and cuts out the parts that do not fit.
func (c *catalog) checkManifest(m input.Manifest) {
	if c.kinds.Knows(m.GVK) || !c.incomplete {
		c.kinds.Check(m, &c.report.problems)
	}
}

// parseRef reads Kind/namespace/name or Kind/name. It reports whether the text is well formed and its kind known.
func (c *catalog) parseRef(text, at string) (drill.Ref, bool) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		c.report.add(at, fmt.Sprintf("%q: want Kind/namespace/name", text))
		return drill.Ref{}, false
	}
	ref := drill.Ref{Kind: parts[0], Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		ref.Namespace = parts[1]
	}
	known := c.hasKind(ref.Kind)
	if !known && !c.incomplete {
		c.report.add(at, input.Unknown("kind", ref.Kind, c.kinds.Names()))
	}
	return ref, known
}

// checkResources requires that one of the profile's kinds is defined. The others may belong to optional CRDs.
func (c *catalog) checkResources(prof *profile.Profile, profileFile *input.Document) {
	if c.incomplete || len(prof.Resources) == 0 || slices.ContainsFunc(prof.Resources, c.hasKind) {
		return
	}
	unknown := input.Unknown("kind", prof.Resources[0], c.kinds.Names())
	c.report.problems.Add(profileFile.Place("resources"), "resources: no release defines it: "+unknown)
}

// mayHave reports whether a kind may have a field, now or under any release's CRD. That is true of a kind that is not known.
func (c *catalog) mayHave(kind string, field []string) bool {
	if c.incomplete || !c.hasKind(kind) || c.kinds.MayHave(kind, field) {
		return true
	}
	for _, r := range c.releases {
		if r == nil {
			continue
		}
		kinds := input.NewKinds()
		for _, crd := range r.CRDs {
			kinds.Define(crd)
		}
		if kinds.MayHave(kind, field) {
			return true
		}
	}
	return false
}

func (c *catalog) hasKind(kind string) bool { return c.kinds.Versions(kind) != nil }
