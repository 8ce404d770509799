package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Footprint returns the CRDs and namespaces that the run will create. An attached cluster must not have them already.
func (p *Plan) Footprint() (crds, namespaces []string) {
	manifests := slices.Clone(p.manifests)
	for _, name := range p.usedReleases() {
		for _, r := range p.withCompanions(name) {
			manifests = append(manifests, r.Manifests...)
			namespaces = append(namespaces, r.Pod.Namespace)
			if r.Chart != nil {
				namespaces = append(namespaces, r.Chart.Namespace)
			}
		}
	}
	for _, m := range manifests {
		switch m.GVK.Kind {
		case "CustomResourceDefinition":
			crds = append(crds, m.Name)
		case "Namespace":
			namespaces = append(namespaces, m.Name)
		default:
			namespaces = append(namespaces, m.Namespace)
		}
	}
	// An attached run puts what belongs in the default namespace into one of its own.
	namespaces = slices.DeleteFunc(namespaces, func(name string) bool { return name == "" || name == corev1.NamespaceDefault })
	return crds, namespaces
}

// usedReleases returns, in order, the names of the releases that were loaded and that a step starts or installs.
func (p *Plan) usedReleases() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(p.releases)) {
		used := slices.ContainsFunc(p.Steps, func(step drill.Step) bool { return step.Target == name })
		if used && p.releases[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

// withCompanions returns the release of that name, followed by its companions.
func (p *Plan) withCompanions(name string) []*release.Release {
	r := p.releases[name]
	return append([]*release.Release{r}, r.Companions...)
}

// FirstRelease returns the release that the setup begins by installing, or nil.
func (p *Plan) FirstRelease() *release.Release {
	if len(p.Steps) == 0 {
		return nil
	}
	first := p.Steps[0]
	if !first.Setup || (first.Action != "operator" && first.Action != "install") {
		return nil
	}
	return p.releases[first.Target]
}
