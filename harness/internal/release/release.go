// Package release loads an operator release: its program, its manifests and how its Deployment runs it.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Release is ready to be installed and run.
type Release struct {
	// Label is short, for reports: the folder's name, or the builtin reference.
	Label string
	// Program is the executable, and Name what it is to be called as.
	Program, Name string

	// CRDs are also among Manifests, which are all that is to be installed.
	CRDs      []*apiextensionsv1.CustomResourceDefinition
	Manifests []input.Manifest
	// Notes say what was left out or made up.
	Notes []string

	// Pod is the operator's. It has one container, whose Args are all the program's arguments.
	Pod corev1.Pod
	// Secrets are also among Manifests.
	Secrets []*corev1.Secret
	// Companions run beside it.
	Companions []*Release

	// Chart is nil unless Helm would install it.
	Chart *Chart
	// Identity are the arguments without which Program would not be this release.
	Identity []string

	origin string
	// namespace is that of objects that name none, and command the first word of the container's.
	namespace, command string
}

var scheme = regexp.MustCompile(`^([a-z]+):`)

// IsFolder reports whether a reference is a path.
func IsFolder(ref string) bool { return !scheme.MatchString(ref) }

// Same reports whether two releases were loaded from one place.
func (r *Release) Same(other *Release) bool { return r.origin == other.origin }

// Loader loads releases, building or fetching those that are not cached.
type Loader struct {
	Context  context.Context
	Progress func(string)
	Problems *input.Problems
	// Images returns a folder with the operator of an image.
	Images func(ctx context.Context, image, command string, progress func(string)) (string, error)
	// companion is set while one is being loaded.
	companion bool
}

// Load returns nil if the release cannot be read at all. Mistakes in the reference are reported at place.
func (l Loader) Load(ref, place string) *Release {
	if IsFolder(ref) {
		return l.loadFolder(ref, filepath.Base(absolute(ref)), place)
	}
	if name, isBuiltin := strings.CutPrefix(ref, "builtin:"); isBuiltin {
		return loadBuiltin(name, place, l.Problems)
	}
	s, err := parseSource(ref)
	var r *Release
	if s.progress = l.Progress; err == nil {
		r, err = l.fromSource(s, place)
	}
	if err != nil {
		l.Problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
		return nil
	}
	if r != nil {
		extra := extras{Args: s.options["arg"], Companions: s.options["companion"]}
		for _, assignment := range s.options["env"] {
			name, value, _ := strings.Cut(assignment, "=")
			extra.Env = append(extra.Env, corev1.EnvVar{Name: name, Value: value})
		}
		r.origin = ref
		l.add(r, extra, place)
	}
	return r
}

// AddCompanions adds default companions, but for those whose kinds the release's own define.
func (l Loader) AddCompanions(r *Release, refs []string, place string) {
	own := slices.Clone(r.Companions)
	for _, ref := range refs {
		c := l.Load(ref, place)
		if c != nil && !slices.ContainsFunc(append(own, r), func(other *Release) bool { return other.Same(c) || other != r && other.sharesKind(c) }) {
			// The release's own definitions of the same kinds stand.
			c.Manifests = slices.DeleteFunc(c.Manifests, func(m input.Manifest) bool { return r.defines(m.Name) })
			r.Companions = append(r.Companions, c)
		}
	}
}

func (r *Release) defines(name string) bool {
	return slices.ContainsFunc(r.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == name })
}

func (r *Release) sharesKind(other *Release) bool {
	return slices.ContainsFunc(other.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return r.defines(crd.Name) })
}

func absolute(name string) string {
	abs, _ := filepath.Abs(name)
	return abs
}

func loadBuiltin(ref, place string, problems *input.Problems) *Release {
	before := len(*problems)
	complain := func(message string) { problems.Add(place, fmt.Sprintf("release %q: %s", "builtin:"+ref, message)) }
	parts := strings.Split(ref, "+")
	name, version, _ := strings.Cut(parts[0], "@")
	var names, flaws []string
	for _, s := range standin.All() {
		if names = append(names, s.Name); s.Name != name {
			continue
		}
		if !slices.Contains(s.Versions, version) {
			complain(input.Unknown("version", version, s.Versions))
		}
		for _, flaw := range s.Flaws {
			flaws = append(flaws, flaw[0])
		}
		for _, flaw := range parts[1:] {
			if !slices.Contains(flaws, flaw) {
				complain(input.Unknown("flaw", flaw, flaws))
			}
		}
		program, err := os.Executable()
		if err != nil {
			complain(err.Error())
		}
		if len(*problems) > before {
			return nil
		}
		r := &Release{Label: "builtin:" + ref, Program: program, Name: standin.Command, origin: "builtin:" + ref}
		manifests := input.ParseManifests(r.Label, []byte(s.Manifests(version, parts[1:])), problems)
		if s.Chart {
			r.Chart = &Chart{manifests}
		}
		r.adopt(manifests, place, problems)
		r.Identity = append([]string{name, version}, parts[1:]...)
		r.Pod.Spec.Containers[0].Args = r.Identity
		return r
	}
	complain(input.Unknown("stand-in", name, names))
	return nil
}

func (l Loader) loadFolder(ref, label, place string) *Release {
	dir, problems := absolute(ref), l.Problems
	if _, err := os.ReadDir(dir); err != nil || ref == "" {
		problems.Add(place, fmt.Sprintf("release %q: %s; want a folder with operator and manifests/, or builtin:NAME@N", ref, input.Cause(cmp.Or(err, fs.ErrNotExist))))
		return nil
	}
	r := &Release{Label: label, origin: dir}
	r.setProgram(filepath.Join(dir, "operator"))
	if err := executable(r.Program); err != nil {
		problems.Add(place, fmt.Sprintf("release %q: %v", ref, err))
	}
	manifests := input.ReadManifests(input.Host, path.Join(ref, "manifests"), place, problems)
	r.adopt(manifests, place, problems)
	l.extend(r, path.Join(ref, "release.yaml"))
	if manifests == nil {
		return nil
	}
	return r
}

func (r *Release) setProgram(file string) { r.Program, r.Name = file, file }

func executable(file string) error {
	if info, err := os.Stat(file); err != nil {
		return fmt.Errorf("operator: %s", input.Cause(err))
	} else if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return errors.New("operator is not an executable file")
	}
	return nil
}

// extend applies release.yaml, whose env is a mapping or, as in a Deployment, a list.
func (l Loader) extend(r *Release, file string) {
	problems := l.Problems
	data, err := os.ReadFile(file)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			problems.Add(file, input.Cause(err))
		}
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
	l.add(r, extra, d.Place("companions"))
}

type extras struct {
	Args       []string        `json:"args"`
	Env        []corev1.EnvVar `json:"env"`
	Companions []string        `json:"companions"`
}

func (l Loader) add(r *Release, extra extras, place string) {
	c := &r.Pod.Spec.Containers[0]
	c.Args, c.Env = append(c.Args, extra.Args...), append(c.Env, extra.Env...)
	if l.companion && extra.Companions != nil {
		l.Problems.Add(place, "a companion cannot have companions")
		return
	}
	l.companion = true
	for _, ref := range extra.Companions {
		if companion := l.Load(ref, place); companion != nil {
			r.Companions = append(r.Companions, companion)
		}
	}
}

func unmarshal[T any](m input.Manifest, problems *input.Problems) *T {
	value := new(T)
	if err := json.Unmarshal(m.JSON(), value); err != nil {
		problems.Add(m.Place(""), err.Error())
	}
	return value
}

const toolManifests = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: rolldrill-tool},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
  subjects: [{kind: ServiceAccount, name: rolldrill-tool, namespace: default}]}`

// Tool returns the release's program as one that is given these arguments, and every right.
func (r *Release) Tool(args []string) *Release {
	tool := &Release{Label: r.Label, Program: r.Program, Name: r.Name}
	var none input.Problems
	tool.adopt(input.ParseManifests("tool", []byte(toolManifests), &none), "", &none)
	if tool.Pod.Spec.Containers[0].Args = args; r.Identity != nil {
		tool.Pod.Spec.Containers[0].Args = slices.Concat(r.Identity, []string{"--"}, args)
	}
	return tool
}
