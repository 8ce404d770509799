package release

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Loader loads releases, building or fetching those that are not cached.
type Loader struct {
	Context  context.Context
	Progress func(string)
	Problems *input.Problems
	// Images returns a folder with the operator of an image.
	Images func(ctx context.Context, image, command string, progress func(string)) (string, error)
	// loadingCompanion is set in the copy of the Loader that loads a companion.
	loadingCompanion bool
}

// Load returns nil if the release cannot be read at all. Mistakes in the reference are reported at place.
func (l Loader) Load(ref, place string) *Release {
	if IsFolder(ref) {
		return l.loadFolder(ref, filepath.Base(absolute(ref)), place)
	}
	if strings.HasPrefix(ref, builtinPrefix) {
		return loadBuiltin(ref, place, l.Problems)
	}
	r, err := l.loadSource(ref, place)
	if err != nil {
		l.Problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
		return nil
	}
	return r
}

// loadSource loads a release that must be fetched, built or rendered.
// If it returns neither a release nor an error, Problems says why.
func (l Loader) loadSource(ref, place string) (*Release, error) {
	s, err := parseSource(ref)
	if err != nil {
		return nil, err
	}
	s.progress = l.Progress
	var r *Release
	switch s.scheme {
	case "image":
		r, err = l.fromImage(s, place)
	case "helm":
		r, err = l.fromChart(s, place)
	default:
		r, err = l.fromCode(s, place)
	}
	if err != nil || r == nil {
		return nil, err
	}
	r.origin = ref
	l.addExtras(r, s.extras(), place)
	return r, nil
}

// fromCode loads a go: or git: reference.
func (l Loader) fromCode(s source, place string) (*Release, error) {
	build := s.fromModule
	if s.scheme == "git" {
		build = s.fromGit
	}
	dir, err := build(l.Context)
	if err != nil {
		return nil, err
	}
	return l.loadFolder(dir, s.version, place), nil
}

// AddCompanions gives a release a profile's default companions. It leaves out one that is the release itself,
// and one whose place is taken by a companion that the release already has.
func (l Loader) AddCompanions(r *Release, refs []string, place string) {
	own := slices.Clone(r.Companions)
	for _, ref := range refs {
		c := l.Load(ref, place)
		if c == nil || c.Same(r) {
			continue
		}
		replaced := slices.ContainsFunc(own, func(other *Release) bool { return other.Same(c) || other.sharesKind(c) })
		if replaced {
			continue
		}
		// Where both have a CRD, the release's own is the one that is installed.
		c.Manifests = slices.DeleteFunc(c.Manifests, func(m input.Manifest) bool { return r.definesCRD(m.Name) })
		r.Companions = append(r.Companions, c)
	}
}

func absolute(name string) string {
	abs, _ := filepath.Abs(name)
	return abs
}

func (l Loader) loadFolder(ref, label, place string) *Release {
	problems := l.Problems
	dir := absolute(ref)
	_, err := os.ReadDir(dir)
	if err == nil && ref == "" {
		// An empty reference must not stand for the working directory.
		err = fs.ErrNotExist
	}
	if err != nil {
		problems.Add(place, fmt.Sprintf("release %q: %s; want a folder with operator and manifests/, or builtin:NAME@N", ref, input.Cause(err)))
		return nil
	}
	r := &Release{Label: label, origin: dir}
	r.setProgram(filepath.Join(dir, "operator"))
	if err := checkExecutable(r.Program); err != nil {
		problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
	}
	manifests := input.ReadManifests(input.Host, path.Join(ref, "manifests"), place, problems)
	r.setManifests(manifests, place, problems)
	l.readReleaseFile(r, path.Join(ref, "release.yaml"))
	if manifests == nil {
		return nil
	}
	return r
}

func checkExecutable(file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return fmt.Errorf("operator: %s", input.Cause(err))
	}
	if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return errors.New("operator is not an executable file")
	}
	return nil
}

// readReleaseFile applies release.yaml, if there is one. Its env is a mapping or, as in a Deployment, a list.
func (l Loader) readReleaseFile(r *Release, file string) {
	problems := l.Problems
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil {
		problems.Add(file, input.Cause(err))
		return
	}
	d := input.ParseOne(file, data, problems)
	if d == nil {
		return
	}
	if env := d.Find("env"); env != nil && env.Kind == yaml.MappingNode {
		list := &yaml.Node{Kind: yaml.SequenceNode, Line: env.Line}
		for pair := range slices.Chunk(env.Content, 2) {
			list.Content = append(list.Content, input.Mapping(input.Text("name"), pair[0], input.Text("value"), pair[1]))
		}
		*env = *list
	}
	var extra extras
	input.Decode(d, &extra, problems)
	for i, ref := range extra.Companions {
		extra.Companions[i] = Rebase(ref, path.Dir(file))
	}
	l.addExtras(r, extra, d.Place("companions"))
}

// extras are what release.yaml, or the options of a reference, add to a release.
type extras struct {
	Args       []string        `json:"args"`
	Env        []corev1.EnvVar `json:"env"`
	Companions []string        `json:"companions"`
}

func (l Loader) addExtras(r *Release, extra extras, place string) {
	c := &r.Pod.Spec.Containers[0]
	c.Args = append(c.Args, extra.Args...)
	c.Env = append(c.Env, extra.Env...)
	if l.loadingCompanion && extra.Companions != nil {
		l.Problems.Add(place, "a companion cannot have companions")
		return
	}
	l.loadingCompanion = true
	for _, ref := range extra.Companions {
		companion := l.Load(ref, place)
		if companion != nil {
			r.Companions = append(r.Companions, companion)
		}
	}
}
