package input

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// A finding is a mistake that the libraries have found, together with the node that has it.
type finding struct {
	node   *yaml.Node
	path   string
	schema *spec.Schema
	// err is the library's error. It is nil for an unknown field.
	err error
	// holder is set for an unknown field only. It is the mapping at path, and node is the field's key.
	holder *yaml.Node
}

// code returns the library's code for the rule that was broken, or 0 if it has none.
func (f finding) code() int32 {
	if err, ok := errors.AsType[*openapierrors.Validation](f.err); ok && err.Name == f.path {
		return err.Code()
	}
	return 0
}

// missingField returns the name of the required field that the node lacks, or "" if the finding is about something else.
func (f finding) missingField() string {
	if err, ok := errors.AsType[*openapierrors.Validation](f.err); ok && err.Code() == openapierrors.RequiredFailCode {
		return strings.TrimPrefix(err.Name, f.path+".")
	}
	return ""
}

// A locator has the library validate one value, and ties its errors to that value's node. The library asks for
// a validator for each field and each item, and gets another locator. So no line has to be guessed from a path.
type locator struct {
	// node is nil for a value that a default has added.
	node   *yaml.Node
	path   string
	schema *spec.Schema
	// partial says that the value is part of a merge patch, in which a mapping need not be complete and null removes a field.
	partial  bool
	findings *[]finding
}

// SetPath is not needed, since a locator is made with its path.
func (locator) SetPath(string) {}

// Applies says that a locator takes any value.
func (locator) Applies(any, reflect.Kind) bool { return true }

// Validate records the findings, and returns none of them to the library.
func (l locator) Validate(value any) *validate.Result {
	if l.node == nil || l.partial && isNull(l.node) {
		return nil
	}
	if fields, isMapping := value.(map[string]any); isMapping && l.schema.Type.Contains("object") {
		l.recordPruned(fields)
	}
	result := validate.NewSchemaValidator(l.schema, nil, l.path, formats(), l.locateChildren).Validate(value)
	for _, err := range result.Errors {
		f := finding{node: l.node, path: l.path, schema: l.schema, err: err}
		if l.partial && l.node.Kind == yaml.MappingNode && f.code() != openapierrors.InvalidTypeCode {
			continue
		}
		*l.findings = append(*l.findings, f)
		// Each missing field is worth a message. Otherwise the first error says enough.
		if f.missingField() == "" {
			break
		}
	}
	return nil
}

// recordPruned records the fields that pruning has removed as unknown. fields are those that are left.
func (l locator) recordPruned(fields map[string]any) {
	for pair := range slices.Chunk(l.node.Content, 2) {
		if _, kept := fields[pair[0].Value]; kept {
			continue
		}
		// A known field is removed too, if it is null.
		if _, known := l.schema.Properties[pair[0].Value]; !known && l.schema.AdditionalProperties == nil {
			*l.findings = append(*l.findings, finding{node: pair[0], path: l.path, schema: l.schema, holder: l.node})
		}
	}
}

func (l locator) locateChildren(options *validate.SchemaValidatorOptions) {
	fields := map[string]*yaml.Node{}
	if l.node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(l.node.Content, 2) {
			fields[pair[0].Value] = pair[1]
		}
	}
	options.NewValidatorForField = func(name string, schema *spec.Schema, _ any, _ string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		path := strings.TrimPrefix(l.path+"."+shortName(name), ".")
		return locator{node: fields[name], path: path, schema: schema, partial: l.partial, findings: l.findings}
	}
	options.NewValidatorForIndex = func(i int, schema *spec.Schema, _ any, _ string, _ strfmt.Registry, _ ...validate.Option) validate.ValueValidator {
		// A merge patch replaces a list as a whole, so each item must be complete.
		item := locator{path: fmt.Sprintf("%s[%d]", l.path, i), schema: schema, findings: l.findings}
		if i < len(l.node.Content) {
			item.node = l.node.Content[i]
		}
		return item
	}
}
