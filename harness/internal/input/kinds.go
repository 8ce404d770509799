package input

import (
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Kinds knows the schemas of the built-in kinds and of the CRDs that it has been told of.
type Kinds struct {
	builtin map[schema.GroupVersionKind]reflect.Type
	custom  map[schema.GroupVersionKind]*Schema
	// validators holds one for each custom kind that has been checked.
	validators map[*Schema]*validator
}

// NewKinds starts with the built-in kinds.
func NewKinds() *Kinds {
	extensions := runtime.NewScheme()
	utilruntime.Must(apiextensionsv1.AddToScheme(extensions))
	k := &Kinds{builtin: extensions.AllKnownTypes(), custom: map[schema.GroupVersionKind]*Schema{}, validators: map[*Schema]*validator{}}
	maps.Copy(k.builtin, scheme.Scheme.AllKnownTypes())
	return k
}

// Define adds a CRD's served versions, in place of those of any earlier definition.
func (k *Kinds) Define(crd *apiextensionsv1.CustomResourceDefinition) {
	kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	maps.DeleteFunc(k.custom, func(gvk schema.GroupVersionKind, _ *Schema) bool { return gvk.GroupKind() == kind })
	for _, version := range crd.Spec.Versions {
		if version.Served && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			root := *version.Schema.OpenAPIV3Schema
			// The root's metadata is judged by the fields of its Go type, like that of a built-in kind.
			root.XEmbeddedResource = false
			root.Properties = map[string]Schema{}
			maps.Copy(root.Properties, version.Schema.OpenAPIV3Schema.Properties)
			maps.Copy(root.Properties, schemaOf(reflect.TypeFor[metav1.PartialObjectMetadata]()).Properties)
			k.custom[kind.WithVersion(version.Name)] = &root
		}
	}
}

// Check reports where a manifest departs from the schema of its kind.
func (k *Kinds) Check(m Manifest, problems *Problems) {
	if custom := k.custom[m.GVK]; custom != nil {
		m.check(k.validatorOf(custom), false, problems)
	} else if builtin := k.builtin[m.GVK]; builtin != nil {
		m.check(validatorOfType(builtin), false, problems)
	} else if versions := k.Versions(m.GVK.Kind); versions != nil {
		problems.Add(m.Place("apiVersion"), m.GVK.Kind+": "+Unknown("apiVersion", m.Text("apiVersion"), versions))
	} else {
		problems.Add(m.Place("kind"), Unknown("kind", m.GVK.Kind, k.Names())+" (a custom kind needs the operator step that installs its CRD first)")
	}
}

func (k *Kinds) validatorOf(custom *Schema) *validator {
	v, built := k.validators[custom]
	if !built {
		v = newValidator(custom)
		k.validators[custom] = v
	}
	return v
}

// Knows reports whether a kind is built in or defined.
func (k *Kinds) Knows(gvk schema.GroupVersionKind) bool {
	return k.custom[gvk] != nil || k.builtin[gvk] != nil
}

// Builtin reports whether Kubernetes itself has a kind of this name.
func (k *Kinds) Builtin(kind string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(k.builtin)), func(gvk schema.GroupVersionKind) bool { return gvk.Kind == kind })
}

// Custom returns the schema of a custom kind, or nil unless exactly one version of it is served.
func (k *Kinds) Custom(kind string) *Schema {
	if versions := k.Versions(kind); len(versions) == 1 {
		return k.custom[schema.FromAPIVersionAndKind(versions[0], kind)]
	}
	return nil
}

// MayHave reports whether some version of a kind has room for the field to which some names lead. The name of a list's entry may be any.
func (k *Kinds) MayHave(kind string, names []string) bool {
	return slices.ContainsFunc(k.all(), func(gvk schema.GroupVersionKind) bool {
		if gvk.Kind != kind {
			return false
		}
		if custom := k.custom[gvk]; custom != nil {
			return hasRoomFor(custom, names)
		}
		return hasRoomFor(schemaOf(k.builtin[gvk]), names)
	})
}

// Versions returns the API versions that have a kind of this name.
func (k *Kinds) Versions(kind string) (versions []string) {
	for _, gvk := range k.all() {
		if gvk.Kind == kind {
			versions = append(versions, gvk.GroupVersion().String())
		}
	}
	return versions
}

// Names returns the name of every kind.
func (k *Kinds) Names() (names []string) {
	for _, gvk := range k.all() {
		names = append(names, gvk.Kind)
	}
	return names
}

func (k *Kinds) all() []schema.GroupVersionKind {
	return slices.AppendSeq(slices.Collect(maps.Keys(k.custom)), maps.Keys(k.builtin))
}
