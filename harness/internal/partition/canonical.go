package partition

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// A rewriter returns the text that stands for a string. The path has the fields that lead to it, and is never empty.
type rewriter func(path []string, text string) string

// omitted are the paths that canonical leaves out. An object need not state its namespace, so the caller adds that.
var omitted = [][]string{{"metadata", "namespace"}, {"metadata", "ownerReferences", "uid"}}

// canonical returns an object as one line that does not depend on the order of its keys, or on the style of its file.
func canonical(object *input.Document, rewrite rewriter) string {
	return string(appendCanonical(nil, treeOf(object), nil, rewrite))
}

func appendCanonical(out []byte, node *yaml.Node, path []string, rewrite rewriter) []byte {
	switch {
	case node.Kind == yaml.MappingNode:
		out = append(out, '{')
		pairs := slices.SortedFunc(slices.Chunk(node.Content, 2), func(a, b []*yaml.Node) int { return cmp.Compare(a[0].Value, b[0].Value) })
		for _, pair := range pairs {
			inner := append(slices.Clip(path), pair[0].Value)
			if !slices.ContainsFunc(omitted, func(other []string) bool { return slices.Equal(inner, other) }) {
				out = appendCanonical(strconv.AppendQuote(out, pair[0].Value), pair[1], inner, rewrite)
			}
		}
		return append(out, '}')
	case node.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = appendCanonical(out, item, path, rewrite)
		}
		return append(out, ']')
	case node.ShortTag() == "!!str":
		return strconv.AppendQuote(out, rewrite(path, node.Value))
	}
	return append(append(out, (&input.Document{Root: node}).JSON()...), ',')
}

// Digest is equal for two fleets that have the same objects and unready pods, in whatever order.
func (f Fleet) Digest() string {
	lines := slices.Clone(f.Unready)
	for _, m := range f.Objects {
		sum := sha256.Sum256([]byte(f.namespaceOf(m) + " " + canonical(m.Document, func(_ []string, text string) string { return text })))
		lines = append(lines, string(sum[:]))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
