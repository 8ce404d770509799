package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)

// Parse returns the file's documents, less empty and broken ones.
func Parse(file string, data []byte, problems *Problems) []*Document {
	e := expander{problems: problems, budget: maxExpansion}
	return slices.Collect(e.documents(file, normalize(data), 0))
}

// documents parses normalized text one document at a time. depth is how deep its documents lie in the file.
func (e *expander) documents(file string, text []byte, depth int) iter.Seq[*Document] {
	return func(yield func(*Document) bool) {
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		for {
			var node yaml.Node
			err := decoder.Decode(&node)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				reportSyntaxError(file, err, e.problems)
				return
			}
			d := &Document{File: file}
			e.Document = d
			d.Root = e.expandInPlace(node.Content[0], depth)
			if e.failed {
				return
			}
			if !isNull(d.Root) && !yield(d) {
				return
			}
		}
	}
}

// reportSyntaxError moves the line number, which the YAML library gives only in its message, to the place.
func reportSyntaxError(file string, err error, problems *Problems) {
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		problems.Add(file+":"+m[1], "not valid YAML: "+m[2])
	} else {
		problems.Add(file, "not valid YAML: "+strings.TrimPrefix(err.Error(), "yaml: "))
	}
}

// ParseOne is Parse for a file that must hold exactly one mapping. It returns nil otherwise.
func ParseOne(file string, data []byte, problems *Problems) *Document {
	before := len(*problems)
	documents := Parse(file, data, problems)
	switch {
	case len(documents) > 1:
		problems.Add(documents[1].Place(""), "a second YAML document; this file takes one")
	case len(documents) == 1 && documents[0].Root.Kind != yaml.MappingNode:
		problems.Add(documents[0].Place(""), "want a mapping, got "+documents[0].describe(documents[0].Root))
	case len(documents) == 1:
		return documents[0]
	case len(*problems) == before:
		problems.Add(file+":1", "the file is empty")
	}
	return nil
}

// An expander copies nodes, and puts what aliases and merge keys stand for in their place.
type expander struct {
	*Document
	problems *Problems
	// budget is the number of values that aliases may still add.
	budget int
	// failed says that a limit was reached. Nothing more is expanded then.
	failed bool
}

// expandInPlace is expand for a node that nothing else holds. It copies only what an alias may stand for.
func (e *expander) expandInPlace(node *yaml.Node, depth int) *yaml.Node {
	if e.failed || depth > maxDepth || node.Kind == yaml.AliasNode || node.Anchor != "" {
		return e.expand(node, depth, false)
	}
	for i, child := range node.Content {
		node.Content[i] = e.expandInPlace(child, depth+1)
	}
	if node.Kind == yaml.MappingNode && !e.failed {
		e.mergeKeys(node)
	}
	return node
}

// expand returns a copy of a node. aliased says that the node was reached through an alias.
func (e *expander) expand(node *yaml.Node, depth int, aliased bool) *yaml.Node {
	switch {
	case e.failed:
		return node
	case aliased && (e.budget == 0 || depth > maxDepth):
		e.problems.Add(e.At(node), "aliases expand without bound, or to over a million values")
		e.failed = true
	case depth > maxDepth:
		e.problems.Add(e.At(node), fmt.Sprintf("values are nested over %d deep", maxDepth))
		e.failed = true
	case aliased:
		e.budget--
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1, true)
	}
	out := *node
	out.Content = nil
	out.Anchor = ""
	for _, child := range node.Content {
		out.Content = append(out.Content, e.expand(child, depth+1, aliased))
	}
	if out.Kind == yaml.MappingNode && !e.failed {
		e.mergeKeys(&out)
	}
	return &out
}

// mergeKeys resolves the "<<" keys of a mapping, and reports keys that are repeated or are no text.
func (e *expander) mergeKeys(mapping *yaml.Node) {
	var own, merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		first, repeated := seen[key.Value]
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge" && isListOfMappings(value):
			for _, item := range value.Content {
				merged = append(merged, item.Content...)
			}
		case key.Kind != yaml.ScalarNode:
			e.problems.Add(e.At(key), "a key must be plain text; is this an unrendered template?")
		case repeated:
			e.problems.Add(e.At(key), fmt.Sprintf("%q is already set on line %d", key.Value, first))
		default:
			seen[key.Value] = key.Line
			own = append(own, pair...)
		}
	}
	for pair := range slices.Chunk(merged, 2) {
		if _, overridden := seen[pair[0].Value]; !overridden {
			seen[pair[0].Value] = pair[0].Line
			own = append(own, pair...)
		}
	}
	mapping.Content = own
}

func isListOfMappings(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode &&
		!slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return item.Kind != yaml.MappingNode })
}
