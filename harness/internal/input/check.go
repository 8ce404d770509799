package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Decode checks the document against the JSON fields of the struct that target points to, and fills it.
// Faulty values are left at zero, so that the caller can go on looking for other mistakes.
func Decode[T any](d *Document, target *T, problems *Problems) {
	d.check(validatorOfType(reflect.TypeFor[T]()), false, problems)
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
func (d *Document) takeField(name, want string, problems *Problems) bool {
	got := d.Text(name)
	if got != want {
		problems.Add(d.Place(name), fmt.Sprintf("%s is %q, want %q", name, got, want))
	}
	d.Remove("", name)
	return got == want
}

// Check reports where the document departs from a schema, and cuts out the values and fields that do not fit.
func (d *Document) Check(schema *Schema, problems *Problems) {
	NewChecker(schema)(d, problems)
}

// A Checker is Check for one schema, which it has prepared once. It is safe for concurrent use.
type Checker func(*Document, *Problems)

// NewChecker prepares a schema, which takes some milliseconds for that of a large CRD.
func NewChecker(schema *Schema) Checker {
	v := newValidator(schema)
	return func(d *Document, problems *Problems) { d.check(v, false, problems) }
}

// CheckPatch is Check for a document that is a merge patch, in which no field is required.
func (d *Document) CheckPatch(schema *Schema, problems *Problems) {
	d.check(newValidator(schema), true, problems)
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

// check reports what a validator finds, in the order of the lines. A nil validator finds nothing.
func (d *Document) check(v *validator, isPatch bool, problems *Problems) {
	if v == nil {
		return
	}
	findings, objectErrors := v.validate(d.unpack(), isPatch)
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.node.Line, b.node.Line), cmp.Compare(a.path, b.path))
	})
	for _, f := range findings {
		if !problems.isFull() {
			problems.Add(d.At(f.node), d.explain(f))
		}
		d.mistakes = append(d.mistakes, f.path)
	}
	cut(findings)
	slices.SortStableFunc(objectErrors, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	for _, err := range objectErrors {
		// The value is left out, since it may be a whole object, or a secret.
		problems.Add(d.Place(err.Field), err.Field+": "+cmp.Or(err.Detail, strings.ToLower(err.Type.String())))
		d.mistakes = append(d.mistakes, err.Field)
	}
}

// cut removes unknown fields, and sets faulty values to null. A mapping or a list that is of the right type stays.
func cut(findings []finding) {
	unknownKeys := map[*yaml.Node]bool{}
	holders := map[*yaml.Node]bool{}
	for _, f := range findings {
		if f.holder != nil {
			unknownKeys[f.node] = true
			holders[f.holder] = true
		} else if f.node.Kind == yaml.ScalarNode || f.code() == openapierrors.InvalidTypeCode {
			*f.node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: f.node.Line}
		}
	}
	for mapping := range holders {
		var kept []*yaml.Node
		for pair := range slices.Chunk(mapping.Content, 2) {
			if !unknownKeys[pair[0]] {
				kept = append(kept, pair...)
			}
		}
		mapping.Content = kept
	}
}

// explain words a finding for the author of the file.
func (d *Document) explain(f finding) string {
	prefix := ""
	if f.path != "" {
		prefix = f.path + ": "
	}
	if f.holder != nil {
		return prefix + Unknown("field", f.node.Value, slices.Collect(maps.Keys(f.schema.Properties)))
	}
	if name := f.missingField(); name != "" {
		return fmt.Sprintf("%sfield %q is required", prefix, name)
	}
	if want := wanted(f); want != "" {
		return fmt.Sprintf("%s: want %s, got %s", cmp.Or(f.path, "document"), want, d.describe(f.node))
	}
	if d.confidential {
		return prefix + "does not fit its schema"
	}
	return strings.TrimSpace(strings.Replace(f.err.Error(), " in body ", " ", 1))
}

// wanted says what would have been right, for the usual mistakes. It returns "" for those that the library's words explain.
func wanted(f finding) string {
	switch f.code() {
	case openapierrors.InvalidTypeCode:
		return wantedType(f.schema, f.node)
	case openapierrors.PatternFailCode:
		return "a match for " + f.schema.Pattern
	case openapierrors.EnumFailCode:
		var allowed []string
		for _, value := range f.schema.Enum {
			// The values came from JSON.
			text, _ := json.Marshal(value)
			allowed = append(allowed, string(text))
		}
		return "one of " + strings.Join(allowed, ", ")
	case openapierrors.MinFailCode:
		if f.schema.Minimum != nil && !f.schema.ExclusiveMinimum {
			return fmt.Sprint("at least ", *f.schema.Minimum)
		}
	case openapierrors.MaxFailCode:
		if f.schema.Maximum != nil && !f.schema.ExclusiveMaximum {
			return fmt.Sprint("at most ", *f.schema.Maximum)
		}
	}
	return ""
}

func wantedType(schema *spec.Schema, node *yaml.Node) string {
	hasWrongFormat := schema.Type.Contains("string") && schema.Format != "" && isText(node)
	switch {
	case schema.Format == goDuration:
		return "a duration such as 30s"
	case schema.Format == goQuantity:
		return "a quantity such as 2Gi"
	case hasWrongFormat && (schema.Format == goBytes || schema.Format == "byte"):
		return "base64"
	case hasWrongFormat:
		return "a string of the format " + schema.Format
	}
	return typeNames[strings.Join(schema.Type, ",")]
}

var typeNames = map[string]string{
	"object":         "a mapping",
	"array":          "a list",
	"string":         "a string (quote it, if it looks like something else)",
	"integer":        "a whole number",
	"number":         "a number",
	"integer,string": "a whole number or a string",
	"boolean":        "true or false",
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
