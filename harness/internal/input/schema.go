package input

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Schema is a CRD's schema. Go types are translated to it, so that one validator serves every file.
type Schema = apiextensionsv1.JSONSchemaProps

// These formats stand for Go types. No CRD uses them.
const (
	goDuration = "go-duration"
	goQuantity = "go-quantity"
	goBytes    = "go-bytes"
)

// schemaOf returns the schema of a Go type. Any value may be null, which leaves it at zero.
func schemaOf(t reflect.Type) *Schema {
	schema := schemaOfValue(t)
	schema.Nullable = true
	return schema
}

func schemaOfValue(t reflect.Type) *Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return schemaOfValue(t.Elem())
	case t == reflect.TypeFor[metav1.Duration]():
		return &Schema{Type: "string", Format: goDuration}
	case t == reflect.TypeFor[resource.Quantity]():
		return &Schema{Format: goQuantity}
	case t == reflect.TypeFor[intstr.IntOrString]():
		return &Schema{XIntOrString: true}
	case t == reflect.TypeFor[[]byte]():
		return &Schema{Type: "string", Format: goBytes}
	case t == reflect.TypeFor[Schema](), reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &Schema{}
	}
	switch t.Kind() {
	case reflect.String:
		return &Schema{Type: "string"}
	case reflect.Bool:
		return &Schema{Type: "boolean"}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &Schema{Type: "integer"}
	case reflect.Slice:
		return &Schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: schemaOf(t.Elem())}}
	case reflect.Map:
		return &Schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: schemaOf(t.Elem())}}
	case reflect.Struct:
		return structSchema(t)
	}
	return &Schema{}
}

func structSchema(t reflect.Type) *Schema {
	schema := &Schema{Type: "object", Properties: map[string]Schema{}}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			maps.Copy(schema.Properties, schemaOf(field.Type).Properties)
		case name != "" && name != "-":
			schema.Properties[name] = *schemaOf(field.Type)
		}
	}
	return schema
}

// hasRoomFor reports whether a value of a schema may have the field to which some names lead.
func hasRoomFor(schema *Schema, names []string) bool {
	if len(names) == 0 || schema == nil {
		return true
	}
	if field, known := schema.Properties[names[0]]; known {
		return hasRoomFor(&field, names[1:])
	}
	switch {
	case schema.Items != nil:
		return hasRoomFor(schema.Items.Schema, names[1:])
	case schema.AdditionalProperties != nil:
		return hasRoomFor(schema.AdditionalProperties.Schema, names[1:])
	}
	return schema.Type == "" || schema.XEmbeddedResource || ptr.Deref(schema.XPreserveUnknownFields, false)
}

// SchemaFor returns the schema against which Decode checks a file.
func SchemaFor[T any]() *Schema { return schemaOf(reflect.TypeFor[T]()) }
