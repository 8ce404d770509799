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

func (l Loader) fromSource(s source, place string) (*Release, error) {
	build := s.fromModule
	switch s.scheme {
	case "image":
		return l.fromImage(s, place)
	case "helm":
		return l.fromChart(s, place)
	case "git":
		build = s.fromGit
	}
	dir, err := build(l.Context)
	if err != nil {
		return nil, err
	}
	return l.loadFolder(dir, s.version, place), nil
}

func (l Loader) extract(image, command string) (string, error) {
	if l.Images == nil {
		return "", errors.New("set Options.Images to images.Extract, from package clusters/images")
	}
	return l.Images(l.Context, image, command, l.Progress)
}

func (l Loader) fromImage(s source, place string) (*Release, error) {
	r := &Release{Label: filepath.Base(s.what)}
	var manifests []input.Manifest
	for _, path := range s.list("manifests") {
		manifests = append(manifests, input.ReadManifests(input.Host, path, place, l.Problems)...)
	}
	if manifests != nil {
		r.adopt(manifests, place, l.Problems)
	}
	dir, err := l.extract(s.what, cmp.Or(s.options.Get("binary"), r.command))
	if err != nil {
		return nil, err
	}
	if r.setProgram(filepath.Join(dir, "operator")); s.options.Has("manifests") {
		if manifests == nil {
			return nil, nil
		}
		return r, nil
	}
	if _, err := os.Stat(filepath.Join(dir, "manifests")); err != nil {
		return nil, errors.New("the image has no /manifests; name the CRDs and RBAC, as in ?manifests=./deploy, or use a helm: release")
	}
	return l.loadFolder(dir, r.Label, place), nil
}

func (l Loader) fromChart(s source, place string) (*Release, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		return nil, errors.New("helm is not on PATH")
	}
	namespace := cmp.Or(s.options.Get("namespace"), "default")
	render := func(extra ...string) ([]input.Manifest, error) {
		args := append([]string{"template", cmp.Or(s.options.Get("name"), "operator"), s.what, "--namespace", namespace, "--skip-tests"}, extra...)
		for _, flag := range []string{"version", "repo", "values", "set"} {
			for _, value := range s.options[flag] {
				args = append(args, "--"+flag+"="+value)
			}
		}
		text, err := workshop{ctx: l.Context}.run("helm", args...)
		return input.ParseManifests("helm template "+s.what, []byte(text+"\n"), l.Problems), err
	}
	manifests, err := render("--include-crds")
	if err != nil {
		return nil, err
	}
	// Helm tracks neither hooks nor the crds folder.
	tracked, err := render("--no-hooks")
	if err != nil {
		return nil, err
	}
	r := &Release{Label: strings.TrimSpace(filepath.Base(s.what) + " " + s.options.Get("version")), Chart: &Chart{tracked}, namespace: namespace}
	r.adopt(manifests, place, l.Problems)
	if program := s.options.Get("operator"); program != "" {
		r.setProgram(absolute(program))
		return r, executable(r.Program)
	}
	image := cmp.Or(s.options.Get("image"), r.Pod.Spec.Containers[0].Image)
	if image == "" {
		return nil, errors.New("the chart has no Deployment that names an image; give ?image=REF or ?operator=FILE")
	}
	dir, err := l.extract(image, cmp.Or(s.options.Get("binary"), r.command))
	r.setProgram(filepath.Join(dir, "operator"))
	return r, err
}

// Pruned returns the objects that Helm deletes on an upgrade to next, unless they are marked to be kept.
func (r *Release) Pruned(next *Release) []input.Manifest {
	if r.Chart == nil || next.Chart == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Chart.Tracked), func(old input.Manifest) bool {
		return slices.ContainsFunc(next.Chart.Tracked, func(m input.Manifest) bool {
			return m.GVK.GroupKind() == old.GVK.GroupKind() && m.Name == old.Name && cmp.Or(m.Namespace, next.Pod.Namespace) == cmp.Or(old.Namespace, r.Pod.Namespace)
		})
	})
}
