// Package release loads an operator release: its program, its manifests and how its Deployment runs it.
package release

import (
	"cmp"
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
}

var scheme = regexp.MustCompile(`^([a-z]+):`)

// IsFolder reports whether a reference is a path.
func IsFolder(ref string) bool { return !scheme.MatchString(ref) }

// Load returns nil if the release cannot be read at all. Mistakes in the reference are reported at place.
func Load(ref, place string, problems *input.Problems) *Release {
	if IsFolder(ref) {
		return loadFolder(ref, place, problems)
	}
	name, isBuiltin := strings.CutPrefix(ref, "builtin:")
	if !isBuiltin {
		problems.Add(place, fmt.Sprintf("release %q: want a folder or builtin:NAME@N[+FLAW]", ref))
		return nil
	}
	return loadBuiltin(name, place, problems)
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
		r := &Release{Label: "builtin:" + ref, Program: program, Name: standin.Command}
		r.adopt(input.ParseManifests(r.Label, s.Manifests, problems), place, problems)
		r.Pod.Spec.Containers[0].Args = append([]string{name, version}, parts[1:]...)
		return r
	}
	complain(input.Unknown("stand-in", name, names))
	return nil
}

func loadFolder(ref, place string, problems *input.Problems) *Release {
	dir, err := filepath.Abs(ref)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil || ref == "" {
		problems.Add(place, fmt.Sprintf("release %q: %s; want a folder with operator and manifests/, or builtin:NAME@N", ref, input.Cause(cmp.Or(err, fs.ErrNotExist))))
		return nil
	}
	r := &Release{Label: filepath.Base(dir), Program: filepath.Join(dir, "operator")}
	r.Name = r.Program
	if info, err := os.Stat(r.Program); err != nil {
		problems.Add(place, fmt.Sprintf("release %q: operator: %s", ref, input.Cause(err)))
	} else if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		problems.Add(place, fmt.Sprintf("release %q: operator is not an executable file", ref))
	}
	manifests := input.ReadManifests(input.Host, path.Join(ref, "manifests"), place, problems)
	r.adopt(manifests, place, problems)
	r.extend(path.Join(ref, "release.yaml"), problems)
	if manifests == nil {
		return nil
	}
	return r
}

// extend applies release.yaml, whose env is a mapping or, as in a Deployment, a list.
func (r *Release) extend(file string, problems *input.Problems) {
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
	var extra struct {
		Args []string        `json:"args"`
		Env  []corev1.EnvVar `json:"env"`
	}
	input.Decode(d, &extra, problems)
	c := &r.Pod.Spec.Containers[0]
	c.Args, c.Env = append(c.Args, extra.Args...), append(c.Env, extra.Env...)
}

func unmarshal[T any](m input.Manifest, problems *input.Problems) *T {
	value := new(T)
	if err := json.Unmarshal(m.JSON(), value); err != nil {
		problems.Add(m.Place(""), err.Error())
	}
	return value
}
