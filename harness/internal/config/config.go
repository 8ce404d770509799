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
	// A digest may follow the extension, as in config.toml-eaedff3.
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
func Flatten(name, text string) (entries [][2]string, err error) {
	// The TOML parser panics on some malformed input.
	defer func() {
		if cause := recover(); cause != nil {
			entries, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	var root value
	switch format := append(extension.FindStringSubmatch(name), "", "")[1]; format {
	case "toml":
		root, err = fromTOML(text)
	case "yaml", "yml", "json":
		root, err = fromYAML(text)
	case "properties":
		root, err = fromProperties(text)
	case "sh", "xml":
	default:
		root = guess(text, format != "")
	}
	if root.flatten("", &entries); err != nil || len(entries) > maxEntries {
		return nil, err
	}
	return entries, nil
}

func guess(text string, conf bool) value {
	if !conf && !strings.Contains(strings.TrimSpace(text), "\n") && !strings.HasPrefix(text, "{") {
		return value{items: []value{{key: "value", text: strings.TrimSpace(text)}}}
	}
	read := []func(string) (value, error){fromTOML, fromYAML}
	if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !assignment.MatchString(line) }) {
		read[0] = fromProperties
	}
	for _, from := range read {
		if root, err := from(text); err == nil && root.items != nil {
			return root
		}
	}
	return value{}
}

func (v value) flatten(path string, entries *[][2]string) {
	if v.items == nil && path != "" {
		*entries = append(*entries, [2]string{path, v.text})
	}
	if v.list && !slices.ContainsFunc(v.items, func(item value) bool { return item.items != nil }) {
		var texts []string
		for _, item := range v.items {
			texts = append(texts, item.text)
		}
		if v.items != nil {
			*entries = append(*entries, [2]string{path, "[" + strings.Join(texts, ", ") + "]"})
		}
		return
	}
	seen := map[string]int{}
	for i, item := range v.items {
		if !v.list {
			item.flatten(strings.TrimPrefix(path+"."+item.key, "."), entries)
			continue
		}
		key := fmt.Sprint("#", i+1)
		if j := slices.IndexFunc(item.items, func(field value) bool { return field.key == "name" && field.text != "" }); j >= 0 {
			key = item.items[j].text
		}
		if seen[key]++; seen[key] > 1 {
			key = fmt.Sprint(key, "#", seen[key])
		}
		item.flatten(path+"["+key+"]", entries)
	}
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
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return value{}, err
	}
	return yamlValue(document.Content[0]), nil
}

// yamlValue does not follow aliases, so it is as large as the text.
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
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(tree.GetPositionPath([]string{a}).Line-tree.GetPositionPath([]string{b}).Line, strings.Compare(a, b))
	})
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
