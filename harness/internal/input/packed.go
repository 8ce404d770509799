package input

import (
	"unique"

	"go.yaml.in/yaml/v3"
)

// A packedTree is a node followed by the packed trees of its children. It takes about a tenth of the memory
// of the nodes. It has no comments and no columns, and is never changed.
type packedTree []packedNode

type packedNode struct {
	// value is shared by all equal nodes. The objects of a fleet repeat most of their keys and values.
	value unique.Handle[nodeValue]
	line  int32
	// size counts this node and all below it.
	size int32
}

type nodeValue struct {
	kind      yaml.Kind
	style     yaml.Style
	tag, text string
}

// Pack lets go of the document's nodes, and keeps what they say in a compact form. Root is nil afterwards.
// All methods still work. Those that change the document, and Find, whose caller may, unpack it first.
func (d *Document) Pack() {
	if d.packed == nil {
		d.packed = appendPacked(make(packedTree, 0, countNodes(d.Root)), d.Root)
		d.Root = nil
	}
}

// unpack undoes Pack, and returns Root.
func (d *Document) unpack() *yaml.Node {
	if d.packed != nil {
		d.Root = d.packed.nodes()
		d.packed = nil
	}
	return d.Root
}

func countNodes(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += countNodes(child)
	}
	return count
}

func appendPacked(tree packedTree, node *yaml.Node) packedTree {
	start := len(tree)
	tree = append(tree, packedNode{value: unique.Make(nodeValue{node.Kind, node.Style, node.Tag, node.Value}), line: int32(node.Line)})
	for _, child := range node.Content {
		tree = appendPacked(tree, child)
	}
	tree[start].size = int32(len(tree) - start)
	return tree
}

// nodes returns the tree as new nodes.
func (t packedTree) nodes() *yaml.Node {
	value := t[0].value.Value()
	node := &yaml.Node{Kind: value.kind, Style: value.style, Tag: value.tag, Value: value.text, Line: int(t[0].line)}
	for rest := t[1:]; len(rest) > 0; {
		var child packedTree
		child, rest = rest.cut()
		node.Content = append(node.Content, child.nodes())
	}
	return node
}

// cut splits the first of a row of trees from the others.
func (t packedTree) cut() (first, rest packedTree) { return t[:t[0].size], t[t[0].size:] }

// descend follows a path for as long as it names keys of mappings. It returns where it got to, and the steps that are left.
func (t packedTree) descend(steps []string) (packedTree, []string) {
	if len(steps) == 0 || t[0].value.Value().kind != yaml.MappingNode {
		return t, steps
	}
	for rest := t[1:]; len(rest) > 0; {
		var key, value packedTree
		key, rest = rest.cut()
		value, rest = rest.cut()
		if key[0].value.Value().text == steps[0] {
			return value.descend(steps[1:])
		}
	}
	return t, steps
}
