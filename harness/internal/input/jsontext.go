package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// JSON is not given to the YAML library, which refuses or changes some of it: surrogate pairs, long keys, DEL and
// line separators in strings. It is read by encoding/json into the nodes that YAML would have.

// A jsonMistake is a syntax error in JSON.
type jsonMistake struct {
	message string
	offset  int
	// firstLine is where the document begins, and line is that of the offset.
	firstLine, line int
}

// skipped takes any JSON value, and copies nothing.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// jsonValueAt returns the JSON value with which a span of a text starts. A json.Decoder would hold copies of a large one.
func jsonValueAt(text []byte, within span) (span, *jsonMistake) {
	rest := text[within.start:within.end]
	syntax, failed := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &skipped{}))
	if !failed {
		return within, nil
	}
	// The first character that follows a whole value counts as an error too.
	length := max(int(syntax.Offset)-1, 0)
	if json.Valid(rest[:length]) {
		return span{within.start, within.start + length}, nil
	}
	return span{}, &jsonMistake{message: syntax.Error(), offset: within.start + length}
}

// skipFiller returns where the next value in a span starts. It passes over space, comments, byte order marks and end markers.
func skipFiller(text []byte, within span) int {
	rest := text[within.start:within.end]
	for {
		rest = bytes.TrimLeft(rest, " \t\r\n"+byteOrderMark)
		if !bytes.HasPrefix(rest, []byte("#")) && !isMarker(rest, "...") {
			return within.end - len(rest)
		}
		end := bytes.IndexAny(rest, "\r\n\u0085\u2028\u2029")
		if end < 0 {
			return within.end
		}
		rest = rest[end:]
	}
}

// isJSONStream reports whether a span holds JSON objects or arrays, and nothing else. If it does not, but has
// a value that starts as one with quoted keys does, the mistake in that value is returned.
func isJSONStream(text []byte, within span) (bool, *jsonMistake) {
	found := false
	for {
		within.start = skipFiller(text, within)
		rest := text[within.start:within.end]
		if len(rest) == 0 {
			return found, nil
		}
		if rest[0] != '{' && rest[0] != '[' {
			if found {
				return false, &jsonMistake{message: "text follows the end of a value", offset: within.start}
			}
			return false, nil
		}
		value, mistake := jsonValueAt(text, within)
		if mistake != nil && bytes.HasPrefix(bytes.TrimLeft(rest, "[{ \t\r\n"), []byte(`"`)) {
			return false, mistake
		}
		if mistake != nil {
			return false, nil
		}
		found = true
		within.start = value.end
	}
}

// jsonValues returns the values of a valid stream, or the keys and values inside a valid object or array.
func jsonValues(text []byte, within span) iter.Seq[span] {
	return func(yield func(span) bool) {
		for rest := within; ; {
			rest.start = skipFiller(text, rest)
			if rest.start == rest.end {
				return
			}
			value, _ := jsonValueAt(text, rest)
			rest.start = value.end
			if rest.start < rest.end && (text[rest.start] == ',' || text[rest.start] == ':') {
				rest.start++
			}
			value.end = value.start + len(bytes.TrimRight(text[value.start:value.end], " \t\r\n"))
			if !yield(value) {
				return
			}
		}
	}
}

// inside returns what lies between the brackets of a value.
func (s span) inside() span { return span{s.start + 1, s.end - 1} }

// findJSONItems returns the array that would hold the items, if a valid JSON value were a List: the value itself, or its field "items".
func findJSONItems(text []byte) (array span, found bool) {
	whole := span{0, len(text)}
	if text[0] == '[' {
		return whole, true
	}
	isKey, afterItems := true, false
	for value := range jsonValues(text, whole.inside()) {
		if afterItems {
			return value, text[value.start] == '['
		}
		afterItems = isKey && string(text[value.start:value.end]) == `"items"`
		isKey = !isKey
	}
	return span{}, false
}

// jsonNodes turns one valid JSON value into nodes. Their lines count from the start of the text.
func jsonNodes(text []byte) (*yaml.Node, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	lines := lineCounter{text: text}
	// open holds the mappings and lists that have begun and not ended, after a holder for the value itself.
	open := []*yaml.Node{{}}
	for len(open) > 1 || open[0].Content == nil {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node := nodeOfToken(token)
		// No token spans lines, so its end is on its line.
		node.Line = 1 + lines.before(int(decoder.InputOffset()))
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return open[0].Content[0], nil
}

func nodeOfToken(token json.Token) *yaml.Node {
	switch value := token.(type) {
	case json.Delim:
		if value == '{' {
			return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Style: yaml.FlowStyle}
		}
		return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Style: yaml.FlowStyle}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: value}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(value)}
	case json.Number:
		if strings.ContainsAny(value.String(), ".eE") {
			return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Value: value.String()}
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: value.String()}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
}
