package shorthand

import (
	"bytes"
	"encoding/json"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// stepDepth is the depth of a step in a scenario: the root holds a list, which holds the step.
const stepDepth = 2

// Format turns a harness.Scenario, given as JSON, into a scenario file as a person would write it.
func Format(scenario json.RawMessage) ([]byte, error) {
	var problems input.Problems
	d := input.ParseOne("the scenario", scenario, &problems)
	if problems != nil {
		return nil, errors.New(problems[0])
	}
	for _, invariant := range items(d, "invariants") {
		shortenInvariant(invariant)
	}
	restyle(d.Root, 0)

	out := bytes.NewBufferString("apiVersion: rolldrill/v1\nkind: Scenario\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(d.Root); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// shortenInvariant turns "{name: NAME, OPTIONS}" into "NAME: {OPTIONS}" or, if there are no options, "NAME".
func shortenInvariant(node *yaml.Node) {
	name, options := node.Content[1], node.Content[2:]
	if len(options) == 0 {
		*node = *name
		return
	}
	node.Content = []*yaml.Node{name, input.Mapping(options...)}
}

// restyle drops the quotes and braces of JSON down to the steps, and keeps what is within a step on one line.
func restyle(node *yaml.Node, depth int) {
	// With the tag set, a string that looks like a number keeps its quotes.
	node.Tag = node.ShortTag()
	node.Style = 0
	if depth > stepDepth && node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		restyle(child, depth+1)
	}
}
