package input

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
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
	d.Check(SchemaFor[T](), problems)
	if err := json.Unmarshal(d.JSON(), target); err != nil {
		problems.Add(d.Place(""), err.Error())
	}
}

// CheckKind checks and removes the apiVersion and kind of one of rolldrill's own files. It reports whether both were right.
func (d *Document) CheckKind(kind string, problems *Problems) bool {
	versionOK := d.takeField("apiVersion", "rolldrill/v1", problems)
	kindOK := d.takeField("kind", kind, problems)
	return versionOK && kindOK
}

// takeField removes a top-level field, and reports whether it had the wanted value.
func (d *Document) takeField(field, want string, problems *Problems) bool {
	got := d.Text(field)
	if got != want {
		problems.Add(d.Place(field), fmt.Sprintf("%s is %q, want %q", field, got, want))
	}
	d.Remove("", field)
	return got == want
}

// Check reports where the document departs from a schema, and cuts those parts out of it.
func (d *Document) Check(schema *Schema, problems *Problems) {
	checker{Document: d, problems: problems}.check(d.unpack(), "", schema)
}

// CheckPatch is Check for a document that is a merge patch, in which no field is required.
func (d *Document) CheckPatch(schema *Schema, problems *Problems) {
	checker{Document: d, problems: problems, partial: true}.check(d.unpack(), "", schema)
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

// A checker walks a document and a schema side by side.
type checker struct {
	*Document
	problems *Problems
	// partial says that required fields may be absent, as they may in a merge patch.
	partial bool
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
		c.checkFields(node, path, schema)
	}
	if node.Kind == yaml.SequenceNode && schema.Items != nil && schema.Items.Schema != nil {
		// A merge patch replaces a list as a whole, so each item must be complete.
		c.partial = false
		for i, item := range node.Content {
			c.check(item, fmt.Sprintf("%s[%d]", path, i), schema.Items.Schema)
		}
	}
}

func (c checker) checkFields(node *yaml.Node, path string, schema *Schema) {
	prefix := ""
	if path != "" {
		prefix = path + ": "
	}
	preservesUnknown := schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields
	takesUnknown := preservesUnknown || schema.XEmbeddedResource || schema.AdditionalProperties != nil
	for pair := range slices.Chunk(slices.Clone(node.Content), 2) {
		key, value := pair[0], pair[1]
		name := key.Value
		inner := strings.TrimPrefix(path+"."+name, ".")
		field, known := schema.Properties[name]
		switch {
		case known:
			c.check(value, inner, &field)
		case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
			c.check(value, inner, schema.AdditionalProperties.Schema)
		case !takesUnknown:
			c.report(key, path, prefix+Unknown("field", name, slices.Collect(maps.Keys(schema.Properties))))
			remove(node, name)
		}
	}
	for _, name := range schema.Required {
		if !c.partial && Child(node, name) == nil && schema.Properties[name].Default == nil {
			c.report(node, path, fmt.Sprintf("%sfield %q is required", prefix, name))
		}
	}
}

// mismatch says what the schema wants, or "" if the node itself fits. It rewrites a boolean as true or false.
func mismatch(node *yaml.Node, schema *Schema) string {
	tag := node.ShortTag()
	text := tag == "!!str" || tag == "!!timestamp"
	switch {
	case schema.Type == "object" && node.Kind != yaml.MappingNode:
		return "a mapping"
	case schema.Type == "array" && node.Kind != yaml.SequenceNode:
		return "a list"
	case schema.Format == goDuration:
		d, err := time.ParseDuration(node.Value)
		if err != nil || d < 0 || !text {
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
		node.Tag = "!!bool"
		node.Value = strconv.FormatBool(value)
	case node.Kind == yaml.ScalarNode:
		if want := outOfRange(node, schema); want != "" {
			return want
		}
		return misformatted(node.Value, schema.Format)
	}
	return ""
}

// outOfRange is mismatch for a schema's enum, bounds and pattern.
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
	pattern, err := regexp.Compile(schema.Pattern)
	if err == nil && node.ShortTag() == "!!str" && !pattern.MatchString(node.Value) {
		return "a match for " + schema.Pattern
	}
	return ""
}

// misformatted is mismatch for a schema's format.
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

// describe names a node's value in a message.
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
