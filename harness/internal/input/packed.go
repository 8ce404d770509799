package input

import (
	"encoding/binary"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A packedTree is a node followed by the packed trees of its children. It takes about a tenth of the memory of the
// nodes, and never much more than their text, whatever they hold. It has no comments and no columns.
//
// A node is its kind, its style and the index of its tag, a byte each, and then its line. The tag itself follows if it
// has no index. Last come the node's value and its children. Each of these texts has its length before it.
type packedTree string

// usualTags are packed as their index. Any other tag has the index -1.
var usualTags = []string{"", "!!str", "!!map", "!!seq", "!!int", "!!bool", "!!null", "!!float", "!!timestamp"}

// Pack lets go of the document's nodes, and keeps what they say in a compact form. Root is nil afterwards.
// All methods still work. Those that change the document, and Find, whose caller may, unpack it first.
func (d *Document) Pack() {
	if d.packed == "" {
		d.packed = packedTree(appendPacked(nil, d.Root))
		d.Root = nil
	}
}

// unpack undoes Pack, and returns Root.
func (d *Document) unpack() *yaml.Node {
	if d.packed != "" {
		d.Root = d.packed.nodes()
		d.packed = ""
	}
	return d.Root
}

func appendPacked(out []byte, node *yaml.Node) []byte {
	tag := slices.Index(usualTags, node.Tag)
	out = append(out, byte(node.Kind), byte(node.Style), byte(tag))
	out = binary.AppendUvarint(out, uint64(node.Line))
	if tag < 0 {
		out = append(binary.AppendUvarint(out, uint64(len(node.Tag))), node.Tag...)
	}
	out = append(binary.AppendUvarint(out, uint64(len(node.Value))), node.Value...)
	start := len(out)
	for _, child := range node.Content {
		out = appendPacked(out, child)
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(out, start, binary.AppendUvarint(length[:0], uint64(len(out)-start))...)
}

// cut takes the first of a row of trees apart. The node has no children yet.
func (t packedTree) cut() (node yaml.Node, children, rest packedTree) {
	node.Kind, node.Style = yaml.Kind(t[0]), yaml.Style(t[1])
	tag := int(int8(t[2]))
	node.Line, rest = t[3:].cutNumber()
	if tag < 0 {
		node.Tag, rest = rest.cutText()
	} else {
		node.Tag = usualTags[tag]
	}
	node.Value, rest = rest.cutText()
	inner, rest := rest.cutText()
	return node, packedTree(inner), rest
}

func (t packedTree) cutNumber() (int, packedTree) {
	number, width := binary.Uvarint([]byte(t[:min(len(t), binary.MaxVarintLen64)]))
	return int(number), t[width:]
}

func (t packedTree) cutText() (string, packedTree) {
	length, rest := t.cutNumber()
	return string(rest[:length]), rest[length:]
}

// nodes returns the first of a row of trees as new nodes.
func (t packedTree) nodes() *yaml.Node {
	node, _ := t.cutNodes()
	return node
}

func (t packedTree) cutNodes() (*yaml.Node, packedTree) {
	node, children, rest := t.cut()
	for children != "" {
		var child *yaml.Node
		child, children = children.cutNodes()
		node.Content = append(node.Content, child)
	}
	return &node, rest
}

// descend follows a path for as long as it names keys of mappings. It returns where it got to, and the steps that are left.
func (t packedTree) descend(steps []string) (packedTree, []string) {
	node, fields, _ := t.cut()
	if len(steps) == 0 || node.Kind != yaml.MappingNode {
		return t, steps
	}
	for fields != "" {
		key, _, value := fields.cut()
		if key.Value == steps[0] {
			return value.descend(steps[1:])
		}
		_, _, fields = value.cut()
	}
	return t, steps
}
