package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// These are the values of a chart's option crds. It says what becomes of the folder crds/ in an upgrade.
const (
	// UpgradeCRDs applies it first, as users do by hand.
	UpgradeCRDs = "upgrade"
	// KeepCRDs leaves it to Helm, which never upgrades it.
	KeepCRDs = "keep"
)

// Chart says how Helm is to install a release.
//
// A release is loaded from what its chart renders with no cluster. That tells which programs it needs, and lets
// a scenario be checked. What a run installs is what Helm renders for its control plane; see AsInstalled.
type Chart struct {
	// Name and Namespace are those of Helm's release.
	Name, Namespace string
	// Path is the chart's folder or archive on this machine, and Values are the flags that give it its values.
	Path   string
	Values []string
	// CRDs is the option crds, or "" if it was not given.
	CRDs string
	// CRDFolder has the objects of the chart's crds/ folders, and Objects those of its templates.
	CRDFolder, Objects []input.Manifest

	// source is the chart as the user named it, with the flags that say where it is.
	source []string
	// label is the chart's name and version, and crdText is CRDFolder as Helm printed it.
	label, crdText string
	// loader, place and profileCompanions are what the release was loaded with.
	loader            Loader
	place             string
	profileCompanions []string
}

// A renderedChart is a chart that has been fetched, with the text of its templates.
type renderedChart struct {
	chart Chart
	text  string
}

// fromChart loads a helm: reference.
func (l Loader) fromChart(s source, place string) (*Release, error) {
	rendered := l.choice.rendering
	if rendered == nil {
		var err error
		rendered, err = l.render(s)
		if err != nil {
			return nil, err
		}
	}
	chart := rendered.chart
	chart.loader, chart.place = l, place
	chart.CRDFolder = l.parseRendered(s, chart.crdText)
	chart.Objects = l.parseRendered(s, rendered.text)
	manifests := slices.Concat(chart.CRDFolder, chart.Objects)

	r := &Release{Label: chart.label, Chart: &chart, namespace: chart.Namespace, fromChart: map[*input.Document]bool{}}
	for _, m := range manifests {
		r.fromChart[m.Document] = true
	}
	l.choice.image = s.options.Get("image")
	r.arrange(manifests, *l.choice, place, l.Problems)
	return r, l.useChartProgram(s, r)
}

// parseRendered returns the objects that Helm has printed, without the hooks that no install or upgrade runs.
func (l Loader) parseRendered(s source, text string) []input.Manifest {
	if text == "" {
		return nil
	}
	manifests := input.ParseManifests("helm template "+s.location, []byte(text+"\n"), l.Problems)
	lines := strings.Split(text, "\n")
	for _, m := range manifests {
		l.choice.inSubchart[m.Document] = isFromSubchart(lines[:min(m.Root.Line, len(lines))])
	}
	return slices.DeleteFunc(manifests, func(m input.Manifest) bool {
		events := hookEvents(m)
		return events != "" && !strings.Contains(events, "install") && !strings.Contains(events, "upgrade")
	})
}

// hookEvents returns the events at which Helm creates an object, or "" if it is no hook.
func hookEvents(m input.Manifest) string {
	annotations := m.Find("metadata.annotations")
	if annotations == nil {
		return ""
	}
	events := input.Child(annotations, trace.HelmHookAnnotation)
	if events == nil {
		return ""
	}
	return events.Value
}

// isFromSubchart reports whether a chart's dependency rendered the last of these lines. Helm says so in a comment above each object.
func isFromSubchart(lines []string) bool {
	for _, line := range slices.Backward(lines) {
		if template, found := strings.CutPrefix(line, SourceComment); found {
			_, inChart, _ := strings.Cut(template, "/")
			return strings.HasPrefix(inChart, "charts/")
		}
	}
	return false
}

// AsInstalled loads the release of a chart again, from the templates and hooks as Helm has rendered them for a cluster.
func AsInstalled(ctx context.Context, r *Release, text string) (*Release, error) {
	var problems input.Problems
	l := r.Chart.loader
	l.Context, l.Problems = ctx, &problems
	chart := *r.Chart
	chart.label = r.Label
	installed := l.loadWith(&renderedChart{chart, text}, r.origin, chart.place)
	if installed != nil {
		l.AddCompanions(installed, chart.profileCompanions, chart.place)
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "\n"))
	}
	return installed, nil
}

// LeftToHelm reports whether one of the release's manifests is as its chart has it, so that it needs no installing but Helm's.
func (r *Release) LeftToHelm(m input.Manifest) bool { return r.fromChart[m.Document] }

// SameRelease reports whether Helm takes two charts for versions of one release.
func (c *Chart) SameRelease(other *Chart) bool {
	return c.Name == other.Name && c.Namespace == other.Namespace
}

// newChart reads the options of a reference. It does not look at the chart.
func newChart(s source) (Chart, error) {
	chart := Chart{
		Name:      cmp.Or(s.options.Get("name"), "operator"),
		Namespace: cmp.Or(s.options.Get("namespace"), "default"),
		CRDs:      s.options.Get("crds"),
		Values:    s.flags("values", "set"),
		source:    append([]string{s.location}, s.flags("version", "repo")...),
	}
	if strings.HasPrefix(s.location, ".") {
		chart.source[0] = absolute(s.location)
	}
	choices := []string{UpgradeCRDs, KeepCRDs}
	if chart.CRDs != "" && !slices.Contains(choices, chart.CRDs) {
		return chart, errors.New("option crds: " + input.Unknown("value", chart.CRDs, choices))
	}
	if strings.HasPrefix(chart.Name, "-") {
		return chart, fmt.Errorf("option name: %q is no name of a Helm release", chart.Name)
	}
	return chart, nil
}
