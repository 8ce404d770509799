package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

var urlLogin = regexp.MustCompile(`://[^/@\s]*:[^/@\s]*@`)

// Save writes a scenario file whose paths lead to the same files from where it lies.
// Those that exist only in memory are written beside it. Go functions cannot be saved, and a URL's login is not.
func (s Scenario) Save(file string) error {
	dir := filepath.Dir(file)
	here, err := wayBack(dir)
	if err != nil {
		return err
	}
	keep := func(name string) string {
		data, inMemory, readErr := s.origin.inMemory(name)
		if !inMemory {
			return release.Rebase(s.origin.resolve(name), here)
		}
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, path.Base(name)), data, 0o644))
		return path.Base(name)
	}
	if !slices.Contains(profiles.Names(), s.Profile) {
		s.Profile = keep(s.Profile)
	}
	s.Releases, s.Setup, s.Steps = maps.Clone(s.Releases), slices.Clone(s.Setup), slices.Clone(s.Steps)
	for name, ref := range s.Releases {
		s.Releases[name] = urlLogin.ReplaceAllString(release.Rebase(ref, here), "://")
	}
	for _, steps := range [][]Step{s.Setup, s.Steps} {
		for i, step := range steps {
			switch {
			case step.Do != nil:
				return errors.New("a step that is a Go function cannot be saved")
			case step.Apply != "":
				steps[i].Apply = keep(step.Apply)
			case step.Exec != nil && step.Exec.Release == "" && len(step.Exec.Command) > 0 && strings.Contains(step.Exec.Command[0], "/"):
				program := keep(step.Exec.Command[0])
				if !strings.Contains(program, "/") {
					program = "./" + program
				}
				steps[i].Exec = &Exec{Command: append([]string{program}, step.Exec.Command[1:]...)}
			}
		}
	}
	s.Invariants = slices.DeleteFunc(slices.Clone(s.Invariants), func(i Invariant) bool { return i.Check != nil })
	text, encodeErr := s.encode()
	if err := errors.Join(err, encodeErr); err != nil {
		return fmt.Errorf("saving %s: %w", file, err)
	}
	return os.WriteFile(file, text, 0o644)
}

// wayBack makes a folder, and returns the path from there to the working directory: a relative one if it lies inside that.
func wayBack(dir string) (string, error) {
	here, err := os.Getwd()
	if err = errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsLocal(resolved) {
		return filepath.Rel(resolved, ".")
	}
	return here, nil
}

// inMemory returns the content of a file that is not on the host.
func (o origin) inMemory(name string) (data []byte, is bool, err error) {
	switch {
	case name == dumpFile && o.dump != nil:
		data, err = o.dump.Shareable()
	case name == genericFile && o.generic != nil:
		data = o.generic
	case o.files != nil && o.files != input.Host:
		data, err = fs.ReadFile(o.files, o.resolve(name))
	default:
		return nil, false, nil
	}
	return data, true, err
}

func (s Scenario) encode() ([]byte, error) {
	raw, err := json.Marshal(s)
	var document yaml.Node
	if err == nil {
		err = yaml.Unmarshal(raw, &document)
	}
	if err != nil {
		return nil, err
	}
	d := &input.Document{Root: document.Content[0]}
	for _, inv := range items(d, "invariants") {
		if name := inv.Content[1]; len(inv.Content) == 2 {
			*inv = *name
		} else {
			inv.Content = []*yaml.Node{name, input.Mapping(inv.Content[2:]...)}
		}
	}
	restyle(d.Root, 0)
	out := bytes.NewBufferString("apiVersion: rolldrill/v1\nkind: Scenario\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(d.Root), encoder.Close())
	return out.Bytes(), err
}

// restyle gives each step a line.
func restyle(node *yaml.Node, depth int) {
	if node.Tag, node.Style = node.ShortTag(), 0; depth > 2 && node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		restyle(child, depth+1)
	}
}
