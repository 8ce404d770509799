package pin

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

// A carrier is a document in which values can be stated: a resource, or a chart's values.
type carrier struct {
	place    Place
	document json.RawMessage
	// fields are those that the document has or may have.
	fields []field
	// words has the words of the last name of each.
	words [][]string
	// schemas are those that the document must fit. Values have none.
	schemas []*input.Schema
}

// resourceCarrier offers the fields of the first schema. A pin must fit the others too, or the upgrade would prune it.
func resourceCarrier(place Place, document json.RawMessage, schemas ...*input.Schema) carrier {
	spec := schemas[0].Properties["spec"]
	root := field{{name: "spec"}}
	return newCarrier(place, document, fieldsOf(root, &spec, root.get(document)), schemas)
}

func valuesCarrier(values json.RawMessage) carrier {
	return newCarrier(InValues, values, fieldsOf(nil, &input.Schema{}, values), nil)
}

func newCarrier(place Place, document json.RawMessage, fields []field, schemas []*input.Schema) carrier {
	c := carrier{place: place, document: document, fields: fields, schemas: schemas}
	for _, f := range fields {
		c.words = append(c.words, wordsOf(f.last().name))
	}
	return c
}

// fieldsOf returns the fields below one: those that its schema names, and those that its value has. It enters only the entries that a list has.
func fieldsOf(parent field, schema *input.Schema, value json.RawMessage) []field {
	steps := children(value)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(steps, step{name: name}) {
			steps = append(steps, step{name: name})
		}
	}
	var fields []field
	for _, s := range steps {
		inner := append(slices.Clone(parent), s)
		if !s.isEntry() {
			fields = append(fields, inner)
		}
		fields = append(fields, fieldsOf(inner, innerSchema(schema, s), s.get(value))...)
	}
	return fields
}

func innerSchema(schema *input.Schema, s step) *input.Schema {
	property, known := schema.Properties[s.name]
	switch {
	case s.isEntry() && schema.Items != nil && schema.Items.Schema != nil:
		return schema.Items.Schema
	case !known && schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		return schema.AdditionalProperties.Schema
	}
	return &property
}

// accepts reports whether a pin changes the document, fits it, and can be written down without a secret. edited is the document with the pin.
func (c carrier) accepts(p Pin, edited json.RawMessage) bool {
	patch, err := jsonpatch.CreateMergePatch(c.document, edited)
	if err != nil || string(patch) == "{}" || redact.HoldsSecret(patch) || c.replacesAnotherType(p, edited) {
		return false
	}
	return !slices.ContainsFunc(c.schemas, func(schema *input.Schema) bool { return mistakes(edited, schema) > mistakes(c.document, schema) })
}

// replacesAnotherType reports whether a pin would put, say, a string where the document has a mapping.
func (c carrier) replacesAnotherType(p Pin, edited json.RawMessage) bool {
	for i := range p.field {
		before, after := p.field[:i+1].get(c.document), p.field[:i+1].get(edited)
		if before != nil && after != nil && typeOf(before) != typeOf(after) {
			return true
		}
	}
	return false
}

// typeOf returns the first character of a mapping or a list, and 0 for any other value.
func typeOf(value json.RawMessage) byte {
	if value[0] == '{' || value[0] == '[' {
		return value[0]
	}
	return 0
}

// specCheckers holds the input.Checker of each *input.Schema, since every pin of every resource is checked.
var specCheckers sync.Map

func specChecker(schema *input.Schema) input.Checker {
	checker, built := specCheckers.Load(schema)
	if !built {
		checker, _ = specCheckers.LoadOrStore(schema, input.NewChecker(new(schema.Properties["spec"])))
	}
	return checker.(input.Checker)
}

// mistakes counts the places in which a resource's spec departs from its schema.
func mistakes(resource json.RawMessage, schema *input.Schema) int {
	var problems input.Problems
	if d := input.ParseOne("", asObject(resource)["spec"], &problems); d != nil {
		specChecker(schema)(d, &problems)
	}
	return len(problems)
}
