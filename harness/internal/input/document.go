// Package input reads the YAML that users write. It reports every mistake, each with its file and line.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Problems collects mistakes in the order in which they were found.
type Problems []string

// Add records a mistake at a place such as "file.yaml:12". Repeats are dropped.
func (p *Problems) Add(place, message string) {
	if line := place + ": " + message; !slices.Contains(*p, line) {
		*p = append(*p, line)
	}
}

// Document is one YAML document, with aliases and merge keys expanded.
type Document struct {
	File string
	Root *yaml.Node
	// confidential keeps values out of messages.
	confidential bool
	// mistakes are the paths at which a check against a schema has found one.
	mistakes []string
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)

// Parse returns the file's documents, less empty and broken ones.
func Parse(file string, data []byte, problems *Problems) []*Document {
	var documents []*Document
	decoder := yaml.NewDecoder(bytes.NewReader(clean(data)))
	e := expander{problems: problems, budget: maxExpansion}
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
				problems.Add(file+":"+m[1], "not valid YAML: "+m[2])
			} else {
				problems.Add(file, "not valid YAML: "+strings.TrimPrefix(err.Error(), "yaml: "))
			}
			return documents
		}
		d := &Document{File: file}
		e.Document = d
		if d.Root = e.expand(node.Content[0], 0, false); e.budget < 0 {
			return documents
		}
		if !isNull(d.Root) {
			documents = append(documents, d)
		}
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

type expander struct {
	*Document
	problems *Problems
	budget   int
}

func (e *expander) expand(node *yaml.Node, depth int, aliased bool) *yaml.Node {
	switch {
	case e.budget < 0:
		return node
	case aliased && (e.budget == 0 || depth > maxDepth):
		e.problems.Add(e.At(node), "aliases expand without bound, or to over a million values")
		e.budget = -1
	case depth > maxDepth:
		e.problems.Add(e.At(node), fmt.Sprintf("values are nested over %d deep", maxDepth))
		e.budget = -1
	case aliased:
		e.budget--
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1, true)
	}
	out := *node
	out.Content, out.Anchor = nil, ""
	for _, child := range node.Content {
		out.Content = append(out.Content, e.expand(child, depth+1, aliased))
	}
	if out.Kind == yaml.MappingNode && e.budget >= 0 {
		e.mergeKeys(&out)
	}
	return &out
}

func (e *expander) mergeKeys(mapping *yaml.Node) {
	var own, merged []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		switch first, repeated := seen[key.Value]; {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode &&
			!slices.ContainsFunc(value.Content, func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }):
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

// Clone returns a copy that a check can cut without harm to the original.
func (d *Document) Clone() *Document {
	e := expander{Document: d, problems: &Problems{}, budget: math.MaxInt}
	return &Document{File: d.File, Root: e.expand(d.Root, 0, false)}
}

// At returns "file:line" for a node.
func (d *Document) At(node *yaml.Node) string { return d.File + ":" + strconv.Itoa(node.Line) }

// Place returns "file:line" for a path such as "steps[1].operator", or for as much of it as exists.
// A nil document, which stands for a value written in Go, returns the path.
func (d *Document) Place(path string) string {
	if d == nil {
		return path
	}
	node, _ := d.walk(path)
	return d.At(node)
}

// Find returns the node at a path, or nil.
func (d *Document) Find(path string) *yaml.Node {
	if node, whole := d.walk(path); whole {
		return node
	}
	return nil
}

// Text returns the scalar at a path, or "".
func (d *Document) Text(path string) string {
	if node := d.Find(path); node != nil && !isNull(node) {
		return node.Value
	}
	return ""
}

func (d *Document) walk(path string) (node *yaml.Node, whole bool) {
	node = d.Root
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		next := Child(node, step)
		if next == nil {
			return node, false
		}
		node = next
	}
	return node, true
}

// Child returns a mapping's value for a key, or a list's item for an index. It returns nil if there is none.
func Child(node *yaml.Node, name string) *yaml.Node {
	if i, err := strconv.Atoi(name); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
		return node.Content[i]
	}
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == name {
				return pair[1]
			}
		}
	}
	return nil
}

// JSON returns the document as JSON.
func (d *Document) JSON() json.RawMessage { return appendJSON(nil, d.Root) }

func appendJSON(out []byte, node *yaml.Node) []byte {
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for pair := range slices.Chunk(node.Content, 2) {
			key, _ := json.Marshal(pair[0].Value)
			out = append(appendJSON(append(append(out, key...), ':'), pair[1]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = append(appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	var text []byte
	switch node.ShortTag() {
	case "!!null":
		text = []byte("null")
	case "!!bool":
		text = scalarJSON[bool](node)
	case "!!int":
		text = scalarJSON[int64](node)
	case "!!float":
		text = scalarJSON[float64](node)
	}
	if text == nil {
		text, _ = json.Marshal(node.Value)
	}
	return append(out, text...)
}

// scalarJSON returns nil for what JSON cannot hold, such as .inf.
func scalarJSON[T bool | int64 | float64](node *yaml.Node) []byte {
	var value T
	if node.Decode(&value) != nil {
		return nil
	}
	text, _ := json.Marshal(value)
	return text
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// Unknown words the complaint about a name that is not among the valid ones, and offers the nearest.
func Unknown(what, name string, valid []string) string {
	message := fmt.Sprintf("unknown %s %q", what, name)
	if len(valid) == 0 {
		return message
	}
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(s)) }
	valid = slices.Compact(slices.Sorted(slices.Values(valid)))
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case distance(nearest) <= max(2, len(name)/3), len(valid) == 1:
		return fmt.Sprintf("%s; did you mean %q?", message, nearest)
	case len(valid) <= 20:
		return fmt.Sprintf("%s; the nearest is %q, of: %s", message, nearest, strings.Join(valid, ", "))
	}
	return fmt.Sprintf("%s; the nearest is %q", message, nearest)
}

// Text returns a string node.
func Text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// Mapping returns a mapping of alternating keys and values, on the line of the first value.
func Mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: content[1].Line, Content: content}
}
