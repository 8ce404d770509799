package input

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Decode checks the document against the JSON fields of the struct that target points to, and fills it.
// Faulty values are left at zero, so that the caller can go on looking for other mistakes.
func Decode[T any](d *Document, target *T, problems *Problems) {
	d.Check(d.Root, "", schemaOf(reflect.TypeFor[T]()), problems)
	if err := json.Unmarshal(d.JSON(), target); err != nil {
		problems.Add(d.Place(""), err.Error())
	}
}

// CheckKind checks and removes the apiVersion and kind of one of rolldrill's own files.
func (d *Document) CheckKind(kind string, problems *Problems) bool {
	ok := true
	for _, field := range [][2]string{{"apiVersion", "rolldrill/v1"}, {"kind", kind}} {
		if got := d.Text(field[0]); got != field[1] {
			problems.Add(d.Place(field[0]), fmt.Sprintf("%s is %q, want %q", field[0], got, field[1]))
			ok = false
		}
		remove(d.Root, field[0])
	}
	return ok
}

// Check reports where a node departs from a schema, and cuts those parts out of it.
func (d *Document) Check(node *yaml.Node, path string, schema *Schema, problems *Problems) {
	checker{d, problems, true}.check(node, path, schema)
}

// CheckPatch is Check for a document that is a merge patch, in which no field is required.
func (d *Document) CheckPatch(schema *Schema, problems *Problems) {
	checker{d, problems, false}.check(d.Root, "", schema)
}

// HasMistakeUnder reports whether Check has found a mistake at a path such as "steps[1]", or below it.
// An unknown field counts for the mapping that holds it. A nil document has no mistakes.
func (d *Document) HasMistakeUnder(path string) bool {
	if d == nil {
		return false
	}
	return slices.ContainsFunc(d.mistakes, func(at string) bool {
		return at == path || strings.HasPrefix(at, path+".") || strings.HasPrefix(at, path+"[")
	})
}

type checker struct {
	*Document
	problems *Problems
	whole    bool
}

func (c checker) report(node *yaml.Node, path, message string) {
	c.problems.Add(c.At(node), message)
	c.mistakes = append(c.mistakes, path)
}

func (c checker) check(node *yaml.Node, path string, schema *Schema) {
	if isNull(node) {
		return
	}
	if want := mismatch(node, schema); want != "" {
		c.report(node, path, fmt.Sprintf("%s: want %s, got %s", cmp.Or(path, "document"), want, c.describe(node)))
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: node.Line}
		return
	}
	if node.Kind == yaml.MappingNode && schema.Type == "object" {
		c.fields(node, path, schema)
	}
	if node.Kind == yaml.SequenceNode && schema.Items != nil && schema.Items.Schema != nil {
		for i, item := range node.Content {
			checker{c.Document, c.problems, true}.check(item, fmt.Sprintf("%s[%d]", path, i), schema.Items.Schema)
		}
	}
}

func (c checker) fields(node *yaml.Node, path string, schema *Schema) {
	prefix := ""
	if path != "" {
		prefix = path + ": "
	}
	open := schema.XEmbeddedResource || schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields
	for pair := range slices.Chunk(slices.Clone(node.Content), 2) {
		name := pair[0].Value
		inner := strings.TrimPrefix(path+"."+name, ".")
		switch field, known := schema.Properties[name]; {
		case known:
			c.check(pair[1], inner, &field)
		case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
			c.check(pair[1], inner, schema.AdditionalProperties.Schema)
		case !open && schema.AdditionalProperties == nil:
			c.report(pair[0], path, prefix+Unknown("field", name, slices.Collect(maps.Keys(schema.Properties))))
			remove(node, name)
		}
	}
	for _, name := range schema.Required {
		if c.whole && Child(node, name) == nil && schema.Properties[name].Default == nil {
			c.report(node, path, fmt.Sprintf("%sfield %q is required", prefix, name))
		}
	}
}

// mismatch says what the schema wants, or "" if the node itself fits.
func mismatch(node *yaml.Node, schema *Schema) string {
	tag := node.ShortTag()
	text := tag == "!!str" || tag == "!!timestamp"
	switch {
	case schema.Type == "object" && node.Kind != yaml.MappingNode:
		return "a mapping"
	case schema.Type == "array" && node.Kind != yaml.SequenceNode:
		return "a list"
	case schema.Format == goDuration:
		if d, err := time.ParseDuration(node.Value); err != nil || d < 0 || !text {
			return "a duration such as 30s"
		}
	case schema.Type == "string" && !text:
		return "a string (quote it, if it looks like something else)"
	case schema.Type == "integer" && tag != "!!int":
		return "a whole number"
	case schema.Type == "number" && tag != "!!int" && tag != "!!float":
		return "a number"
	case schema.XIntOrString && !text && tag != "!!int":
		return "a whole number or a string"
	case schema.Type == "boolean":
		// This also takes yes, no, on and off, as kubectl does.
		var value bool
		if node.Style != 0 || node.Decode(&value) != nil {
			return "true or false"
		}
		node.Tag, node.Value = "!!bool", strconv.FormatBool(value)
	case node.Kind == yaml.ScalarNode:
		return cmp.Or(outOfRange(node, schema), misformatted(node.Value, schema.Format))
	}
	return ""
}

func outOfRange(node *yaml.Node, schema *Schema) string {
	var allowed []string
	for _, value := range schema.Enum {
		allowed = append(allowed, string(value.Raw))
	}
	if allowed != nil && !slices.Contains(allowed, string(appendJSON(nil, node))) {
		return "one of " + strings.Join(allowed, ", ")
	}
	if number, err := strconv.ParseFloat(node.Value, 64); err == nil {
		if schema.Minimum != nil && number < *schema.Minimum {
			return fmt.Sprint("at least ", *schema.Minimum)
		}
		if schema.Maximum != nil && number > *schema.Maximum {
			return fmt.Sprint("at most ", *schema.Maximum)
		}
	}
	if pattern, err := regexp.Compile(schema.Pattern); err == nil && node.ShortTag() == "!!str" && !pattern.MatchString(node.Value) {
		return "a match for " + schema.Pattern
	}
	return ""
}

func misformatted(value, format string) string {
	switch format {
	case quantity:
		if _, err := resource.ParseQuantity(value); err != nil {
			return "a quantity such as 2Gi"
		}
	case "byte":
		if _, err := base64.StdEncoding.DecodeString(value); err != nil {
			return "base64"
		}
	}
	return ""
}

func (d *Document) describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case d.confidential:
		return "a value that is not shown"
	}
	return fmt.Sprintf("%.80q", node.Value)
}

func remove(mapping *yaml.Node, name string) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
			return
		}
	}
}
