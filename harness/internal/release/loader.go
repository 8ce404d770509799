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
	// Kubernetes is the version for which a chart is rendered before there is a cluster. It may be "".
	Kubernetes string
	// loadingCompanion is set in the copy of the Loader that loads a companion.
	loadingCompanion bool
	// choice is that of the release being loaded. Its reference and its release.yaml fill it in.
	choice *choice
}

// Load returns nil if the release cannot be read at all. Mistakes in the reference are reported at place.
func (l Loader) Load(ref, place string) *Release {
	return l.loadWith(nil, ref, place)
}

// loadWith takes a chart from a rendering, if that is not nil.
func (l Loader) loadWith(rendered *renderedChart, ref, place string) *Release {
	l.choice = newChoice(rendered)
	r := l.load(ref, place)
	if r != nil {
		l.supplyPrograms(r, place)
	}
	return r
}

func (l Loader) load(ref, place string) *Release {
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
	extra := s.extras()
	l.choice.add(extra)
	if s.scheme == "image" {
		l.choice.image = s.location
	}
	var r *Release
	switch s.scheme {
	case "folder":
		r = l.loadFolder(s.location, filepath.Base(absolute(s.location)), place)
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
	l.addExtras(r, extra, place)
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
	manifests := tree{}.readManifests([]string{path.Join(ref, "manifests")}, place, problems)
	extra, extraPlace := l.readReleaseFile(path.Join(ref, "release.yaml"))
	if manifests == nil {
		// What the user says of the workloads cannot be checked. The program still can.
		extra.Deployment, extra.Programs = "", nil
	}
	l.choice.add(extra)
	r.arrange(manifests, *l.choice, place, problems)
	l.addExtras(r, extra, extraPlace)
	if err := useFolder(r, dir, extra.Image); err != nil {
		problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
	}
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

// readReleaseFile reads release.yaml, if there is one, and says where its companions are.
// Its env is a mapping or, as in a Deployment, a list.
func (l Loader) readReleaseFile(file string) (extra extras, place string) {
	problems := l.Problems
	// A symbolic link to nothing is a file that cannot be read, and not one that was left out.
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return extra, file
	}
	data, err := input.ReadFile(input.Host, file)
	if err != nil {
		problems.Add(file, input.Cause(err))
		return extra, file
	}
	d := input.ParseOne(file, data, problems)
	if d == nil {
		return extra, file
	}
	if env := d.Find("env"); env != nil && env.Kind == yaml.MappingNode {
		list := &yaml.Node{Kind: yaml.SequenceNode, Line: env.Line}
		for pair := range slices.Chunk(env.Content, 2) {
			list.Content = append(list.Content, input.Mapping(input.Text("name"), pair[0], input.Text("value"), pair[1]))
		}
		*env = *list
	}
	input.Decode(d, &extra, problems)
	for i, ref := range extra.Companions {
		extra.Companions[i] = Rebase(ref, path.Dir(file))
	}
	for name, program := range extra.Programs {
		extra.Programs[name] = rebaseProgram(program, path.Dir(file))
	}
	return extra, d.Place("companions")
}

// extras are what release.yaml, or the options of a reference, add to a release.
type extras struct {
	Args       []string        `json:"args"`
	Env        []corev1.EnvVar `json:"env"`
	Companions []string        `json:"companions"`
	// Deployment names the operator's. Programs are those of the others, by their names.
	Deployment string            `json:"deployment"`
	Programs   map[string]string `json:"programs"`
	// Image says what the operator's image would.
	Image Image `json:"image"`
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
			// The companion's own manifests may have had several workloads.
			r.Companions = slices.Concat(r.Companions, companion.Companions, []*Release{companion})
			companion.Companions = nil
		}
	}
}
