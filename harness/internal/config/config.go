// Package config reads a config file of any usual format as a flat list of keys and values, in the file's order.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"github.com/pelletier/go-toml"
	"go.yaml.in/yaml/v3"
)

// maxEntries keeps data that is no config, such as a dashboard, out of the trace.
const maxEntries = 5000

var (
	// extension finds the format in a name. A digest may follow it, as in config.toml-eaedff3.
	extension  = regexp.MustCompile(`\.(toml|ya?ml|json|conf|cnf|cfg|ini|env|properties|sh|xml)\b[^.]*$`)
	assignment = regexp.MustCompile(`^\s*(?:[#!].*|[\w.-]+\s*=.*)?$`)
)

// A value is text, or else a table or list of values.
type value struct {
	key, text string
	list      bool
	items     []value
}

// Flatten returns each key, such as fileservice[S3].s3.bucket, with its value. An entry of a list
// goes by its name, or by its position if it has none; a name that recurs gets #2, #3 and so on.
// A file of no known format has no keys. It is an error only if the name promises a format.
//
// Each entry is a key and then its value, which is the form in which a trace stores them.
func Flatten(name, text string) (entries [][2]string, err error) {
	root, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	settings := root.appendSettings(nil, "")
	if len(settings) > maxEntries {
		return nil, nil
	}
	for _, s := range settings {
		entries = append(entries, [2]string{s.key, s.text})
	}
	return entries, nil
}

func parse(name, text string) (root value, err error) {
	// The TOML parser panics on some malformed input.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	format := ""
	if match := extension.FindStringSubmatch(name); match != nil {
		format = match[1]
	}
	switch format {
	case "toml":
		return fromTOML(text)
	case "yaml", "yml", "json":
		return fromYAML(text)
	case "properties":
		return fromProperties(text)
	case "sh", "xml":
		return value{}, nil
	}
	// A ConfigMap's key with no extension and one line of text is a single setting.
	oneLine := !strings.Contains(strings.TrimSpace(text), "\n")
	if format == "" && oneLine && !strings.HasPrefix(text, "{") {
		return value{items: []value{{key: "value", text: strings.TrimSpace(text)}}}, nil
	}
	return guessFormat(text), nil
}

// guessFormat returns the text as read by the first parser that finds keys in it.
func guessFormat(text string) value {
	parsers := []func(string) (value, error){fromTOML, fromYAML}
	if onlyAssignments(text) {
		parsers[0] = fromProperties
	}
	for _, parser := range parsers {
		root, err := parser(text)
		if err == nil && root.items != nil {
			return root
		}
	}
	return value{}
}

// onlyAssignments reports whether each line is blank, a comment or KEY=VALUE.
func onlyAssignments(text string) bool {
	for line := range strings.SplitSeq(text, "\n") {
		if !assignment.MatchString(line) {
			return false
		}
	}
	return true
}

// A setting is the full key of a value that has no parts, with its text.
type setting struct{ key, text string }

// appendSettings appends the settings in a value, which is at that path.
func (v value) appendSettings(settings []setting, path string) []setting {
	switch {
	case v.items == nil && path == "":
		return settings
	case v.items == nil:
		return append(settings, setting{path, v.text})
	case v.list:
		return v.appendList(settings, path)
	}
	for _, item := range v.items {
		settings = item.appendSettings(settings, strings.TrimPrefix(path+"."+item.key, "."))
	}
	return settings
}

// appendList is appendSettings for a list. A list of plain values is one setting.
func (v value) appendList(settings []setting, path string) []setting {
	nested := slices.ContainsFunc(v.items, func(item value) bool { return item.items != nil })
	if !nested {
		var texts []string
		for _, item := range v.items {
			texts = append(texts, item.text)
		}
		return append(settings, setting{path, "[" + strings.Join(texts, ", ") + "]"})
	}
	seen := map[string]int{}
	for i, item := range v.items {
		key := cmp.Or(item.name(), fmt.Sprint("#", i+1))
		seen[key]++
		if seen[key] > 1 {
			key = fmt.Sprint(key, "#", seen[key])
		}
		settings = item.appendSettings(settings, path+"["+key+"]")
	}
	return settings
}

// name returns the text of a table's field "name", or "".
func (v value) name() string {
	for _, field := range v.items {
		if field.key == "name" && field.text != "" {
			return field.text
		}
	}
	return ""
}

func fromProperties(text string) (root value, err error) {
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		return root, err
	}
	for _, key := range parsed.Keys() {
		root.items = append(root.items, value{key: key, text: strings.TrimSpace(parsed.GetString(key, ""))})
	}
	return root, nil
}

func fromYAML(text string) (value, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return value{}, err
	}
	if len(document.Content) == 0 {
		return value{}, nil
	}
	return yamlValue(document.Content[0]), nil
}

// yamlValue does not follow aliases, so that its result is no larger than the text.
func yamlValue(node *yaml.Node) value {
	v := value{text: node.Value, list: node.Kind == yaml.SequenceNode}
	switch node.Kind {
	case yaml.AliasNode:
		v.text = "*" + node.Value
	case yaml.SequenceNode:
		v.text = "[]"
		for _, item := range node.Content {
			v.items = append(v.items, yamlValue(item))
		}
	case yaml.MappingNode:
		v.text = "{}"
		for pair := range slices.Chunk(node.Content, 2) {
			field := yamlValue(pair[1])
			field.key = pair[0].Value
			v.items = append(v.items, field)
		}
	}
	return v
}

func fromTOML(text string) (value, error) {
	tree, err := toml.Load(text)
	if err != nil {
		return value{}, errors.New("TOML: " + err.Error())
	}
	return tomlTable(tree), nil
}

func tomlTable(tree *toml.Tree) value {
	keys := tree.Keys()
	line := func(key string) int { return tree.GetPositionPath([]string{key}).Line }
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(line(a)-line(b), strings.Compare(a, b)) })
	table := value{text: "{}"}
	for _, key := range keys {
		var field value
		switch content := tree.GetPath([]string{key}).(type) {
		case *toml.Tree:
			field = tomlTable(content)
		case []*toml.Tree:
			field = value{list: true, text: "[]"}
			for _, item := range content {
				field.items = append(field.items, tomlTable(item))
			}
		default:
			field.text = fmt.Sprint(content)
		}
		field.key = key
		table.items = append(table.items, field)
	}
	return table
}
