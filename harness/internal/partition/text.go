package partition

import (
	"encoding/base64"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A value is a string of a document, with the name of the field that holds it.
type value struct{ field, text string }

// treeOf returns a copy of a document's nodes, which leaves the document as it is.
func treeOf(d *input.Document) *yaml.Node { return d.Clone().Root }

// valuesOf returns the strings under a node, which may be nil.
func valuesOf(node *yaml.Node) []value { return appendValues(nil, node, "") }

func appendValues(values []value, node *yaml.Node, field string) []value {
	switch {
	case node == nil:
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			values = appendValues(values, pair[1], pair[0].Value)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			values = appendValues(values, item, field)
		}
	case node.ShortTag() == "!!str":
		values = append(values, value{field, node.Value})
	}
	return values
}

// values returns the strings in which an object may name another. A Secret's are decoded.
func (o *object) values() []value {
	tree := treeOf(o.Document)
	values := slices.DeleteFunc(valuesOf(tree), func(v value) bool { return v.field == "apiVersion" || v.field == "uid" })
	if o.GVK.Kind != "Secret" {
		return values
	}
	for _, v := range valuesOf(input.Child(tree, "data")) {
		decoded, _ := base64.StdEncoding.DecodeString(v.text)
		values = append(values, value{v.field, string(decoded)})
	}
	return values
}

// textsOf returns the keys and the other scalars under a node, which may be nil.
func textsOf(node *yaml.Node) []string {
	if node == nil {
		return nil
	}
	texts := []string{node.Value}
	for _, child := range node.Content {
		texts = append(texts, textsOf(child)...)
	}
	return texts
}

// contentOf returns the keys and the values of a ConfigMap or a Secret. Those in base64 are also given decoded.
func contentOf(tree *yaml.Node) []string {
	var texts []string
	for _, field := range contentFields {
		for _, text := range textsOf(input.Child(tree, field)) {
			decoded, _ := base64.StdEncoding.DecodeString(text)
			texts = append(texts, text, string(decoded))
		}
	}
	return texts
}

// hasKey reports whether a mapping under a node has a key that fits.
func hasKey(node *yaml.Node, fits func(string) bool) bool {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if (isKey && fits(child.Value)) || hasKey(child, fits) {
			return true
		}
	}
	return false
}

func isAlphanumeric(r rune) bool {
	return ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') || ('0' <= r && r <= '9')
}

// labelsOf returns the DNS labels in a text. Those of "db-fe.shop:9030" are db-fe, shop and 9030.
func labelsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isAlphanumeric(r) && r != '-' })
}

// A span is the bytes of a text from start up to, but not including, end.
type span struct{ start, end int }

// wordsOf returns where a text has runs of letters and digits.
func wordsOf(text string) []span {
	var words []span
	for i, r := range text {
		last := len(words) - 1
		switch {
		case !isAlphanumeric(r):
		case last >= 0 && words[last].end == i:
			words[last].end++
		default:
			words = append(words, span{i, i + 1})
		}
	}
	return words
}

// phrasesOf yields each run of at most so many words, from left to right and the longest first.
func phrasesOf(text string, most int) iter.Seq[span] {
	return func(yield func(span) bool) {
		words := wordsOf(text)
		for i, first := range words {
			for _, last := range slices.Backward(words[i:min(i+most, len(words))]) {
				if !yield(span{first.start, last.end}) {
					return
				}
			}
		}
	}
}
