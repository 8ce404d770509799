package release

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Chart is what Helm would remember of a release.
type Chart struct {
	// Tracked are the objects that an upgrade deletes if the next release lacks them.
	Tracked []input.Manifest
}

// extract returns a folder with the operator of an image.
func (l Loader) extract(image, command string) (string, error) {
	if l.Images == nil {
		return "", errors.New("set Options.Images to images.Extract, from package clusters/images")
	}
	return l.Images(l.Context, image, command, l.Progress)
}

// fromImage loads an image: reference. If it returns neither a release nor an error, Problems says why.
func (l Loader) fromImage(s source, place string) (*Release, error) {
	r := &Release{Label: filepath.Base(s.location)}
	var manifests []input.Manifest
	for _, path := range s.list("manifests") {
		manifests = append(manifests, input.ReadManifests(input.Host, path, place, l.Problems)...)
	}
	if manifests != nil {
		r.setManifests(manifests, place, l.Problems)
	}
	dir, err := l.extract(s.location, cmp.Or(s.options.Get("binary"), r.command))
	if err != nil {
		return nil, err
	}
	if s.options.Has("manifests") {
		if manifests == nil {
			return nil, nil
		}
		r.setProgram(filepath.Join(dir, "operator"))
		return r, nil
	}
	if _, err := os.Stat(filepath.Join(dir, "manifests")); err != nil {
		return nil, errors.New("the image has no /manifests; name the CRDs and RBAC, as in ?manifests=./deploy, or use a helm: release")
	}
	return l.loadFolder(dir, r.Label, place), nil
}

// fromChart loads a helm: reference.
func (l Loader) fromChart(s source, place string) (*Release, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return nil, errors.New("helm is not on PATH")
	}
	namespace := cmp.Or(s.options.Get("namespace"), "default")
	manifests, err := l.renderChart(s, namespace, "--include-crds")
	if err != nil {
		return nil, err
	}
	// Helm tracks neither hooks nor the crds folder.
	tracked, err := l.renderChart(s, namespace, "--no-hooks")
	if err != nil {
		return nil, err
	}
	label := strings.TrimSpace(filepath.Base(s.location) + " " + s.options.Get("version"))
	r := &Release{Label: label, Chart: &Chart{tracked}, namespace: namespace}
	r.setManifests(manifests, place, l.Problems)
	program, err := l.chartProgram(s, r)
	if err != nil {
		return nil, err
	}
	r.setProgram(program)
	return r, nil
}

func (l Loader) renderChart(s source, namespace, extraFlag string) ([]input.Manifest, error) {
	name := cmp.Or(s.options.Get("name"), "operator")
	args := []string{"template", name, s.location, "--namespace", namespace, "--skip-tests", extraFlag}
	for _, flag := range []string{"version", "repo", "values", "set"} {
		for _, value := range s.options[flag] {
			args = append(args, "--"+flag+"="+value)
		}
	}
	text, err := commandRunner{ctx: l.Context}.run("helm", args...)
	if err != nil {
		return nil, err
	}
	return input.ParseManifests("helm template "+s.location, []byte(text+"\n"), l.Problems), nil
}

// chartProgram returns the operator of a chart: the file that the reference names, or else the one in the image.
func (l Loader) chartProgram(s source, r *Release) (string, error) {
	if file := s.options.Get("operator"); file != "" {
		program := absolute(file)
		return program, checkExecutable(program)
	}
	image := cmp.Or(s.options.Get("image"), r.Pod.Spec.Containers[0].Image)
	if image == "" {
		return "", errors.New("the chart has no Deployment that names an image; give ?image=REF or ?operator=FILE")
	}
	dir, err := l.extract(image, cmp.Or(s.options.Get("binary"), r.command))
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "operator"), nil
}

// Pruned returns the objects that Helm deletes on an upgrade to next, unless they are marked to be kept.
func (r *Release) Pruned(next *Release) []input.Manifest {
	if r.Chart == nil || next.Chart == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Chart.Tracked), func(old input.Manifest) bool {
		return slices.ContainsFunc(next.Chart.Tracked, func(m input.Manifest) bool {
			sameNamespace := cmp.Or(m.Namespace, next.Pod.Namespace) == cmp.Or(old.Namespace, r.Pod.Namespace)
			return sameNamespace && m.Name == old.Name && m.GVK.GroupKind() == old.GVK.GroupKind()
		})
	})
}
