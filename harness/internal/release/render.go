package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/clusters/cache"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// SourceComment begins the line in which Helm names the file that an object came from.
const SourceComment = "# Source: "

var (
	sourceLine = regexp.MustCompile(`(?m)^` + SourceComment + `(.*)$`)
	// inCRDFolder matches the files in crds/ of a chart or of its dependencies. Some versions of Helm leave out the chart's name.
	inCRDFolder   = regexp.MustCompile(`^([^/]+/(charts/[^/]+/)*)?crds/`)
	stableVersion = regexp.MustCompile(`^v\d+$`)
)

// ChartResources returns the objects in a chart that are of kinds which it defines itself. It returns nil if the reference is no chart.
func (l Loader) ChartResources(ref, place string) []input.Manifest {
	if !IsChart(ref) {
		return nil
	}
	s, err := parseSource(ref)
	var rendered *renderedChart
	if err == nil {
		rendered, err = l.render(s)
	}
	if err != nil {
		l.Problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
		return nil
	}
	l.choice = newChoice(nil)
	objects := l.parseRendered(s, rendered.text)
	crds := ofKind(slices.Concat(l.parseRendered(s, rendered.chart.crdText), objects), "CustomResourceDefinition")
	return slices.DeleteFunc(objects, func(m input.Manifest) bool {
		return !slices.ContainsFunc(crds, func(crd input.Manifest) bool {
			return crd.Text("spec.group") == m.GVK.Group && crd.Text("spec.names.kind") == m.GVK.Kind
		})
	})
}

// IsChart reports whether a reference names a Helm chart.
func IsChart(ref string) bool { return strings.HasPrefix(ref, "helm:") }

// render fetches a chart, and renders it with no cluster.
func (l Loader) render(s source) (*renderedChart, error) {
	chart, err := newChart(s)
	if err != nil {
		return nil, err
	}
	if err := chart.checkValuesLimits(); err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("helm"); err != nil {
		return nil, errors.New("helm is not on PATH")
	}
	chart.Path, err = l.fetchChart(s)
	if err != nil {
		return nil, err
	}
	chart.label, err = l.chartLabel(chart.Path)
	if err != nil {
		return nil, err
	}
	// Helm installs crds/ before it renders, so the templates may ask for those kinds. That takes a first look at them.
	crdText, err := l.helm("show", "crds", chart.Path)
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"template", chart.Name, chart.Path, "--namespace", chart.Namespace, "--skip-tests", "--include-crds"},
		chart.Values, apiVersionFlags(crdText))
	if l.Kubernetes != "" {
		args = append(args, "--kube-version", l.Kubernetes)
	}
	text, err := l.helm(args...)
	if err != nil {
		return nil, err
	}
	chart.crdText, text = splitCRDFolder(text)
	return &renderedChart{chart, text}, nil
}

func (l Loader) helm(args ...string) (string, error) {
	return commandRunner{ctx: l.Context}.run("helm", args...)
}

// fetchChart returns the path of a chart on this machine. One from a repository or a registry is put in the cache,
// so that a run installs the very chart that was checked.
func (l Loader) fetchChart(s source) (string, error) {
	_, err := os.Stat(s.location)
	looksLikePath := filepath.IsAbs(s.location) || strings.HasPrefix(s.location, ".")
	if !s.options.Has("repo") && (err == nil || looksLikePath) {
		return absolute(s.location), err
	}
	download, err := os.MkdirTemp("", "rolldrill-chart-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(download)
	if _, err := l.helm(append([]string{"pull", s.location, "--destination", download}, s.flags("version", "repo")...)...); err != nil {
		return "", err
	}
	files, err := os.ReadDir(download)
	if err != nil || len(files) != 1 {
		return "", errors.Join(errors.New("helm pull left no archive"), err)
	}
	archive, err := os.ReadFile(filepath.Join(download, files[0].Name()))
	if err != nil {
		return "", err
	}
	const name = "chart.tgz"
	dir, err := cache.Get(l.Context, fmt.Sprintf("chart-%.16x", sha256.Sum256(archive)), l.Progress, func(dir, _ string) error {
		return os.WriteFile(filepath.Join(dir, name), archive, 0o644)
	})
	return filepath.Join(dir, name), err
}

// chartLabel reads like "kube-starrocks 1.11.0".
func (l Loader) chartLabel(path string) (string, error) {
	text, err := l.helm("show", "chart", path)
	if err != nil {
		return "", err
	}
	var metadata struct{ Name, Version string }
	err = yaml.Unmarshal([]byte(text), &metadata)
	return metadata.Name + " " + metadata.Version, err
}

// flags returns some options of a reference as Helm's flags of the same names.
func (s source) flags(options ...string) []string {
	var flags []string
	for _, option := range options {
		for _, value := range s.options[option] {
			flags = append(flags, "--"+option+"="+value)
		}
	}
	return flags
}

// apiVersionFlags tells helm template of the stable built-in kinds, and of those that some CRDs serve.
// The mistakes of the CRDs are reported when they are loaded.
func apiVersionFlags(crdText string) []string {
	var flags []string
	for kind := range scheme.Scheme.AllKnownTypes() {
		if stableVersion.MatchString(kind.Version) && scheme.Scheme.Recognizes(kind.GroupVersion().WithKind(kind.Kind+"List")) {
			flags = append(flags, "--api-versions="+kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	var ignored input.Problems
	for _, m := range ofKind(input.ParseManifests("crds", []byte(crdText+"\n"), &ignored), "CustomResourceDefinition") {
		crd := unmarshal[apiextensionsv1.CustomResourceDefinition](m, &ignored).Spec
		for _, version := range crd.Versions {
			if version.Served {
				flag := "--api-versions=" + crd.Group + "/" + version.Name
				flags = append(flags, flag, flag+"/"+crd.Names.Kind)
			}
		}
	}
	return flags
}

// splitCRDFolder divides what helm template has printed into the files of crds/ and the templates.
func splitCRDFolder(text string) (crds, templates string) {
	var folder, rest strings.Builder
	sources := sourceLine.FindAllStringSubmatchIndex(text, -1)
	for i, match := range sources {
		end := len(text)
		if i+1 < len(sources) {
			end = sources[i+1][0]
		}
		part, file := &rest, text[match[2]:match[3]]
		if inCRDFolder.MatchString(file) {
			part = &folder
		}
		part.WriteString("---\n" + text[match[0]:end] + "\n")
	}
	return folder.String(), rest.String()
}
