package input

import (
	"context"
	"encoding/base64"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
)

// A validator is a schema in the two forms that the API server's libraries take. It is safe for concurrent use.
type validator struct {
	structural *structuralschema.Structural
	openAPI    *spec.Schema
}

// newValidator returns nil for a schema that the libraries cannot take. The API server refuses the CRD that has it, and says why.
func newValidator(schema *Schema) *validator {
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, &internal, nil) != nil {
		return nil
	}
	structural, err := structuralschema.NewStructural(&internal)
	if err != nil {
		return nil
	}
	openAPI := &spec.Schema{}
	if validation.ConvertJSONSchemaPropsWithPostProcess(&internal, openAPI, adjustFormat) != nil {
		return nil
	}
	return &validator{structural, openAPI}
}

// typeValidators holds the *validator of each reflect.Type that has been asked for.
var typeValidators sync.Map

func validatorOfType(t reflect.Type) *validator {
	v, built := typeValidators.Load(t)
	if !built {
		v, _ = typeValidators.LoadOrStore(t, newValidator(schemaOf(t)))
	}
	return v.(*validator)
}

// adjustFormat prepares the formats of Go types. Of the others, it keeps those that every version of the API server checks.
func adjustFormat(schema *spec.Schema) error {
	switch schema.Format {
	case goQuantity:
		schema.Type = spec.StringOrArray{"number", "string"}
	case goDuration, goBytes:
		// The library lets a list pass for a string that has a format.
		schema.AllOf = []spec.Schema{*spec.StringProperty()}
	default:
		return validation.StripUnsupportedFormatsPostProcess(schema)
	}
	return nil
}

// formats are those of the API server, and those of Go types.
var formats = sync.OnceValue(func() strfmt.Registry {
	registry := strfmt.NewFormats()
	registry.Add(goDuration, new(strfmt.Duration), func(text string) bool {
		duration, err := time.ParseDuration(text)
		return err == nil && duration >= 0
	})
	registry.Add(goQuantity, new(strfmt.Password), func(text string) bool {
		_, err := resource.ParseQuantity(text)
		return err == nil
	})
	registry.Add(goBytes, new(strfmt.Base64), func(text string) bool {
		_, err := base64.StdEncoding.DecodeString(text)
		return err == nil
	})
	return registry
})

// validate takes a copy of a tree through the API server's steps, in its order. The rules for the keys of lists and for
// embedded objects take values of the right types for granted, so they are applied only if there is no finding.
func (v *validator) validate(root *yaml.Node, isPatch bool) (findings []finding, objectErrors field.ErrorList) {
	value := valueOf(root, v.structural)
	pruning.Prune(value, v.structural, false)
	defaulting.PruneNonNullableNullsWithoutDefaults(value, v.structural)
	defaulting.Default(value, v.structural)
	locator{node: root, schema: v.openAPI, partial: isPatch, findings: &findings}.Validate(value)

	object, isObject := value.(map[string]any)
	if findings != nil || !isObject {
		return findings, nil
	}
	objectErrors = listtype.ValidateListSetsAndMaps(nil, v.structural, object)
	if !isPatch {
		objectErrors = append(objectErrors, objectmeta.Validate(context.Background(), nil, object, v.structural, false)...)
	}
	return nil, objectErrors
}

// notJSON stands for a scalar that JSON cannot hold, such as .inf or one with a tag of its own. It fits no type.
type notJSON uintptr

// valueOf returns a tree as the libraries take it. The schema may be nil.
// Where it wants a boolean, yes, no, on and off are rewritten as true and false, since kubectl reads them so.
func valueOf(node *yaml.Node, schema *structuralschema.Structural) any {
	if schema == nil {
		schema = &structuralschema.Structural{}
	}
	switch node.Kind {
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for pair := range slices.Chunk(node.Content, 2) {
			fields[pair[0].Value] = valueOf(pair[1], schemaOfField(schema, pair[0].Value))
		}
		return fields
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = valueOf(item, schema.Items)
		}
		return items
	}
	var flag bool
	if schema.Type == "boolean" && node.Style == 0 && isText(node) && node.Decode(&flag) == nil {
		node.Tag = "!!bool"
		node.Value = strconv.FormatBool(flag)
	}
	return scalarOf(node)
}

func schemaOfField(schema *structuralschema.Structural, name string) *structuralschema.Structural {
	if property, known := schema.Properties[name]; known {
		return &property
	}
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Structural
	}
	return nil
}

// scalarOf returns what the API server would make of the scalar's JSON.
func scalarOf(node *yaml.Node) any {
	if isText(node) {
		return node.Value
	}
	text := string(appendJSON(nil, node))
	switch text {
	case "null":
		return nil
	case "true", "false":
		return text == "true"
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	return notJSON(0)
}
