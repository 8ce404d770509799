package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// JSON returns the document as JSON.
func (d *Document) JSON() json.RawMessage { return appendJSON(nil, d.Peek("")) }

// JSONToYAML writes a JSON object as kubectl would print it.
func JSONToYAML(object json.RawMessage) ([]byte, error) {
	var problems Problems
	d := ParseOne("JSON", object, &problems)
	if problems != nil {
		return nil, errors.New(problems[0])
	}
	// The library that kubectl uses reads its JSON as YAML, so it gets a spelling in which YAML changes nothing.
	escaped, err := yaml.Marshal(d.Root)
	if err != nil {
		return nil, err
	}
	return kubeyaml.JSONToYAML(escaped)
}

func appendJSON(out []byte, node *yaml.Node) []byte {
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for pair := range slices.Chunk(node.Content, 2) {
			key, _ := json.Marshal(pair[0].Value)
			out = append(out, key...)
			out = append(out, ':')
			out = appendJSON(out, pair[1])
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = appendJSON(out, item)
			out = append(out, ',')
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
	if text == nil && isHugeNumber(node) {
		text = []byte(node.Value)
	}
	if text == nil {
		text, _ = json.Marshal(node.Value)
	}
	return append(out, text...)
}

// isHugeNumber reports whether a scalar that does not fit 64 bits is a number as JSON writes it.
func isHugeNumber(node *yaml.Node) bool {
	isNumber := node.ShortTag() == "!!int" || node.ShortTag() == "!!float"
	return isNumber && jsonNumber.MatchString(node.Value)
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
