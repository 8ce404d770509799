// Package shorthand translates between the short forms that a scenario file may use and the long forms
// that match the fields of harness.Scenario.
package shorthand

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Expand rewrites each step and invariant of a scenario in its long form. Nodes keep their line numbers.
func Expand(d *input.Document, problems *input.Problems) {
	for _, step := range slices.Concat(items(d, "setup"), items(d, "steps")) {
		expandHeal(step)
		unwrapObject(step, "pause")
		unwrapObject(step, "resume")
		wrapValue(step, "exec", yaml.SequenceNode, "command")
		wrapValue(step, "sql", yaml.ScalarNode, "statement")
	}
	for _, invariant := range items(d, "invariants") {
		expandInvariant(d, invariant, problems)
	}
}

// items returns the items of a top-level list, or nil if the field is no list.
func items(d *input.Document, field string) []*yaml.Node {
	list := d.Find(field)
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	return list.Content
}

// expandHeal turns the other ways to write a heal step into "heal: all" or "heal: VALUE".
func expandHeal(step *yaml.Node) {
	if step.Kind == yaml.ScalarNode && step.Value == "heal" {
		*step = *input.Mapping(input.Text("heal"), &yaml.Node{Kind: yaml.MappingNode, Line: step.Line})
	}
	heal := input.Child(step, "heal")
	if heal == nil {
		return
	}
	isMapping := heal.Kind == yaml.MappingNode
	switch {
	case isMapping && len(heal.Content) == 2:
		// The fault is written as it was injected, as in "heal: {unready: POD}".
		*heal = *heal.Content[1]
	case isMapping && len(heal.Content) == 0, heal.ShortTag() == "!!null", heal.Value == "true":
		heal.Kind = yaml.ScalarNode
		heal.Tag = "!!str"
		heal.Value = "all"
	}
}

// unwrapObject turns "ACTION: {object: NAME}" into "ACTION: NAME".
func unwrapObject(step *yaml.Node, action string) {
	value := input.Child(step, action)
	if value != nil && len(value.Content) == 2 && value.Content[0].Value == "object" {
		*value = *value.Content[1]
	}
}

// wrapValue turns "ACTION: VALUE" into "ACTION: {FIELD: VALUE}", if the value is of that kind.
func wrapValue(step *yaml.Node, action string, kind yaml.Kind, field string) {
	value := input.Child(step, action)
	if value != nil && value.Kind == kind {
		*value = *input.Mapping(input.Text(field), new(*value))
		value.Line = step.Line
	}
}

// expandInvariant turns "NAME" and "NAME: {OPTIONS}" into "{name: NAME, OPTIONS}".
func expandInvariant(d *input.Document, node *yaml.Node, problems *input.Problems) {
	if node.Kind == yaml.ScalarNode {
		*node = *input.Mapping(input.Text("name"), new(*node))
		return
	}
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 || node.Content[0].Value == "name" {
		return
	}
	name, options := node.Content[0], node.Content[1]
	if len(node.Content) > 2 {
		stray := node.Content[2]
		problems.Add(d.At(stray), fmt.Sprintf("%q stands beside %q; indent it if it is an option, or give it a dash of its own",
			stray.Value, name.Value))
	}
	node.Content = []*yaml.Node{input.Text("name"), name}
	if options.Kind == yaml.MappingNode {
		node.Content = append(node.Content, options.Content...)
	} else if options.ShortTag() != "!!null" {
		problems.Add(d.At(options), fmt.Sprintf("%s: want a mapping of options, got %q", name.Value, cmp.Or(options.Value, "a list")))
	}
}
