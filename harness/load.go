package harness

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Load reads a scenario file. It fails only if the file is no scenario at all. Other mistakes are
// reported by Validate and Run, together with those in the files that the scenario names.
func Load(file string) (Scenario, error) { return LoadFS(input.Host, file) }

// LoadFS is Load for a scenario that lies, with its profile and manifests, in files.
func LoadFS(files fs.FS, file string) (Scenario, error) {
	data, err := input.ReadFile(files, file)
	if err != nil {
		return Scenario{}, &InputError{[]string{file + ": " + input.Cause(err)}}
	}
	var problems input.Problems
	d := input.ParseOne(file, data, &problems)
	if d == nil {
		return Scenario{}, &InputError{problems}
	}
	if !d.CheckKind("Scenario", &problems) && d.Find("steps") == nil {
		return Scenario{}, &InputError{problems}
	}
	for _, step := range slices.Concat(items(d, "setup"), items(d, "steps")) {
		spellOutHeal(step)
		for _, action := range []string{"pause", "resume"} {
			if target := (&input.Document{Root: step}).Find(action); target != nil && len(target.Content) == 2 && target.Content[0].Value == "object" {
				*target = *target.Content[1]
			}
		}
		if exec := (&input.Document{Root: step}).Find("exec"); exec != nil && exec.Kind == yaml.SequenceNode {
			*exec = *input.Mapping(input.Text("command"), new(*exec))
			exec.Line = step.Line
		}
		if sql := (&input.Document{Root: step}).Find("sql"); sql != nil && sql.Kind == yaml.ScalarNode {
			*sql = *input.Mapping(input.Text("statement"), new(*sql))
			sql.Line = step.Line
		}
	}
	for _, invariant := range items(d, "invariants") {
		spellOutInvariant(d, invariant, &problems)
	}
	var s Scenario
	input.Decode(d, &s, &problems)
	s.origin = origin{files: files, document: d, problems: problems}
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	for name, ref := range s.Releases {
		s.Releases[name] = release.Rebase(ref, path.Dir(file))
	}
	return s, nil
}

func (o origin) resolve(name string) string {
	if o.document == nil || path.IsAbs(name) {
		return name
	}
	return path.Join(path.Dir(o.document.File), name)
}

func items(d *input.Document, field string) []*yaml.Node {
	if list := d.Find(field); list != nil && list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return nil
}

// spellOutHeal turns the other ways to write a heal step into "heal: all" or "heal: VALUE".
func spellOutHeal(step *yaml.Node) {
	if step.Kind == yaml.ScalarNode && step.Value == "heal" {
		*step = *input.Mapping(input.Text("heal"), &yaml.Node{Kind: yaml.MappingNode, Line: step.Line})
	}
	switch heal := (&input.Document{Root: step}).Find("heal"); {
	case heal == nil:
	case heal.Kind == yaml.MappingNode && len(heal.Content) == 2:
		*heal = *heal.Content[1]
	case heal.Kind == yaml.MappingNode && len(heal.Content) == 0, heal.ShortTag() == "!!null", heal.Value == "true":
		heal.Kind, heal.Tag, heal.Value = yaml.ScalarNode, "!!str", "all"
	}
}

// spellOutInvariant turns "NAME" and "NAME: {OPTIONS}" into "{name: NAME, OPTIONS}".
func spellOutInvariant(d *input.Document, node *yaml.Node, problems *input.Problems) {
	if node.Kind == yaml.ScalarNode {
		*node = *input.Mapping(input.Text("name"), new(*node))
		return
	}
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 || node.Content[0].Value == "name" {
		return
	}
	name, options := node.Content[0], node.Content[1]
	if len(node.Content) > 2 {
		problems.Add(d.At(node.Content[2]), fmt.Sprintf("%q stands beside %q; indent it if it is an option, or give it a dash of its own",
			node.Content[2].Value, name.Value))
	}
	node.Content = []*yaml.Node{input.Text("name"), name}
	if options.Kind == yaml.MappingNode {
		node.Content = append(node.Content, options.Content...)
	} else if options.ShortTag() != "!!null" {
		problems.Add(d.At(options), fmt.Sprintf("%s: want a mapping of options, got %q", name.Value, cmp.Or(options.Value, "a list")))
	}
}
