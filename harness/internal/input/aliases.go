package input

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// expandInPlace puts what aliases and merge keys stand for in their place, in a tree that nothing else holds.
// It copies only what an alias may stand for.
func (p *parser) expandInPlace(node *yaml.Node, depth int) *yaml.Node {
	switch {
	case p.failed:
		return node
	case depth > maxDepth:
		p.fail(node.Line, limitError(fmt.Sprintf("values are nested over %d deep", maxDepth)))
		return node
	case node.Kind == yaml.AliasNode && p.refusesAliases:
		p.fail(node.Line, errors.New("an alias stands outside the items of a List"))
		return node
	case node.Kind == yaml.AliasNode || node.Anchor != "":
		return p.expandCopy(node, node.Line, depth)
	}
	for i, child := range node.Content {
		node.Content[i] = p.expandInPlace(child, depth+1)
	}
	if node.Kind == yaml.MappingNode && !p.failed {
		p.mergeKeys(node)
	}
	return node
}

// expandCopy is expandInPlace for a tree that must stay as it is. line is that of the anchor or alias for which the copy is made.
func (p *parser) expandCopy(node *yaml.Node, line, depth int) *yaml.Node {
	if node.Kind == yaml.AliasNode && p.refusesAliases {
		return p.expandInPlace(node, depth)
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if p.failed || !p.passes(line, p.spendOnCopy(node, depth)) {
		return node
	}
	out := *node
	out.Content = nil
	out.Anchor = ""
	for _, child := range node.Content {
		out.Content = append(out.Content, p.expandCopy(child, line, depth+1))
	}
	if out.Kind == yaml.MappingNode && !p.failed {
		p.mergeKeys(&out)
	}
	return &out
}

// spendOnCopy counts one node. Its text is shared for now, but is spelled out each time that the document is written.
func (p *parser) spendOnCopy(node *yaml.Node, depth int) error {
	if depth > maxDepth {
		return limitError(fmt.Sprintf("aliases expand without end, or to values that are nested over %d deep", maxDepth))
	}
	one := size{bytes: len(node.Value) + len(node.HeadComment) + len(node.LineComment) + len(node.FootComment), marks: 1}
	// The standard tags are not written.
	if node.Style&yaml.TaggedStyle != 0 {
		one.bytes += len(node.Tag)
	}
	p.copied = p.copied.plus(one)
	if err := aliasLimit.check("what aliases expand to", p.copied); err != nil {
		return err
	}
	p.budget.spent = p.budget.spent.plus(one)
	return p.budget.limit.check("the input, with what its aliases expand to,", p.budget.spent)
}

// mergeKeys resolves the "<<" keys of a mapping, and reports keys that are repeated or are no text.
func (p *parser) mergeKeys(mapping *yaml.Node) {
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
			p.problems.Add(p.at(key.Line), "a key must be plain text; is this an unrendered template?")
		case repeated:
			p.problems.Add(p.at(key.Line), fmt.Sprintf("%q is already set on line %d", shortName(key.Value), first))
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
