package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// addChartObjects lets later steps name the objects of a release's chart. The release may be nil.
func (p *stepPlanner) addChartObjects(r *release.Release) {
	if r == nil || r.Chart == nil {
		return
	}
	for _, m := range r.Foreign {
		var crd apiextensionsv1.CustomResourceDefinition
		if !p.catalog.kinds.Knows(m.GVK) && json.Unmarshal(install.EmptyCRD(m).JSON(), &crd) == nil {
			p.catalog.kinds.Define(&crd)
		}
	}
	for _, m := range r.Chart.Objects {
		if !isClusterScoped(m, p.catalog.releases) {
			m.Namespace = cmp.Or(m.Namespace, r.Chart.Namespace)
		}
		p.manifests = append(p.manifests, m)
	}
}

// LeavesCRDsOpen reports whether two releases are charts whose crds/ differ, and the second does not say whether those are upgraded.
func (p *Plan) LeavesCRDsOpen(from, to string) bool {
	old, next := p.releases[from], p.releases[to]
	if old == nil || next == nil || old.Chart == nil || next.Chart == nil || next.Chart.CRDs != "" {
		return false
	}
	return !slices.EqualFunc(old.Chart.CRDFolder, next.Chart.CRDFolder, func(a, b input.Manifest) bool { return bytes.Equal(a.JSON(), b.JSON()) })
}

// helm checks a step that upgrades the chart of the running operator.
func (p *stepPlanner) helm(name, at string) drill.Action {
	next := p.catalog.install(name, at)
	p.addChartObjects(next)
	running := ""
	for _, step := range p.steps {
		if step.Action == "operator" {
			running = step.Target
		}
	}
	current := p.catalog.releases[running]
	switch {
	case next == nil:
	case next.Chart == nil:
		p.report.add(at, fmt.Sprintf("helm: the release %q is no helm: reference", name))
	case running == "":
		p.report.add(at, "helm: no operator is running; the step operator installs a chart")
	case current != nil && (current.Chart == nil || !current.Chart.SameRelease(next.Chart)):
		p.report.add(at, fmt.Sprintf("helm: the running release %q must be a chart with the same name and namespace as %q", running, name))
	}
	return drill.HelmUpgrade(next)
}
