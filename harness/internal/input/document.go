// Package input reads the YAML and JSON that users write. It reports every mistake, each with its file and line.
package input

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is one YAML document or JSON value, with aliases and merge keys expanded.
type Document struct {
	File string
	// Root is nil while the document is packed.
	Root   *yaml.Node
	packed packedTree
	// confidential keeps values out of messages.
	confidential bool
	// mistakes are the paths at which a check against a schema has found one.
	mistakes []string
}

// Clone returns a copy that a check can cut without harm to the original. The copy is not packed.
func (d *Document) Clone() *Document {
	clone := &Document{File: d.File, packed: d.packed, confidential: d.confidential}
	if d.packed == "" {
		clone.Root = copyTree(d.Root)
	}
	clone.unpack()
	return clone
}

func copyTree(node *yaml.Node) *yaml.Node {
	out := *node
	out.Content = nil
	for _, child := range node.Content {
		out.Content = append(out.Content, copyTree(child))
	}
	return &out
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
	d.unpack()
	return d.Peek(path)
}

// Peek is Find for a caller that does not change the node. A packed document stays packed.
func (d *Document) Peek(path string) *yaml.Node {
	if node, whole := d.walk(path); whole {
		return node
	}
	return nil
}

// Text returns the scalar at a path, or "".
func (d *Document) Text(path string) string {
	if node := d.Peek(path); node != nil && !isNull(node) {
		return node.Value
	}
	return ""
}

// walk returns the last node on a path that exists, and whether that is the end of the path.
func (d *Document) walk(path string) (node *yaml.Node, whole bool) {
	steps := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	node = d.Root
	if d.packed != "" {
		var part packedTree
		part, steps = d.packed.descend(steps)
		node = part.nodes()
	}
	for _, step := range steps {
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
	if node.Kind == yaml.SequenceNode {
		i, err := strconv.Atoi(name)
		if err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i]
		}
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

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// isText reports whether a node becomes a string in JSON. A date does, as it does for kubectl.
func isText(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.ShortTag() == "!!str" || node.ShortTag() == "!!timestamp")
}

// Text returns a string node.
func Text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// Mapping returns a mapping of alternating keys and values, on the line of the first value.
func Mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: content[1].Line, Content: content}
}
