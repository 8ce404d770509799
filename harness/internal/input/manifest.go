package input

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Host is the machine's file system. Unlike os.DirFS it takes absolute paths and "..".
var Host fs.FS = host{}

type host struct{}

// Stat keeps standard input from being opened, and so closed, before it is read.
func (host) Stat(name string) (fs.FileInfo, error) {
	if name == "-" {
		return os.Stdin.Stat()
	}
	return os.Stat(name)
}

func (host) Open(name string) (fs.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// Cause strips the operation and path from a file error, for a message that names the path itself.
func Cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

// Manifest is a document that describes one Kubernetes object.
type Manifest struct {
	*Document
	GVK             schema.GroupVersionKind
	Namespace, Name string
	// Status has been cut from the document. It is nil if there was none.
	Status *Document
}

// ReadManifests reads a file, or the YAML and JSON files under a folder in name order.
// Mistakes about the path itself are reported at place.
func ReadManifests(files fs.FS, name, place string, problems *Problems) []Manifest {
	var manifests []Manifest
	before := len(*problems)
	err := fs.WalkDir(files, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file != name && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file))) {
			return err
		}
		data, err := ReadFile(files, file)
		manifests = append(manifests, ParseManifests(file, data, problems)...)
		return err
	})
	if err != nil {
		problems.Add(place, fmt.Sprintf("cannot read %q: %s", name, Cause(err)))
	} else if len(manifests) == 0 && len(*problems) == before {
		problems.Add(place, fmt.Sprintf("%q holds no Kubernetes objects", name))
	}
	return manifests
}

// ParseManifests returns the objects in a file. Lists are unpacked.
func ParseManifests(file string, data []byte, problems *Problems) []Manifest {
	var manifests []Manifest
	for documents := Parse(file, data, problems); len(documents) > 0; documents = documents[1:] {
		d := documents[0]
		if d.Text("apiVersion") == "kustomize.config.k8s.io/v1beta1" {
			continue
		}
		if items := d.listed(); items != nil {
			documents = slices.Insert(documents, 1, items...)
			continue
		}
		if m, ok := identify(d, problems); ok {
			manifests = append(manifests, m)
		}
	}
	return manifests
}

// listed returns the items of a List or of a bare array, or else nil. The API's own lists leave their items' kind out.
func (d *Document) listed() []*Document {
	kind, isList := strings.CutSuffix(d.Text("kind"), "List")
	items := d.Find("items")
	if d.Root.Kind == yaml.SequenceNode && d.Text("[0].kind") != "" {
		items = d.Root
	} else if !isList || items == nil {
		return nil
	}
	found := []*Document{}
	for _, node := range items.Content {
		item := &Document{File: d.File, Root: node}
		if kind != "" && node.Kind == yaml.MappingNode && item.Find("kind") == nil && item.Find("apiVersion") == nil {
			node.Content = append(node.Content, Text("apiVersion"), Text(d.Text("apiVersion")), Text("kind"), Text(kind))
		}
		found = append(found, item)
	}
	return found
}

// Remove cuts a field from the mapping at a path, if there is one.
func (d *Document) Remove(path, field string) {
	if mapping := d.Find(path); mapping != nil {
		remove(mapping, field)
	}
}

func identify(d *Document, problems *Problems) (Manifest, bool) {
	d.confidential = d.Text("kind") == "Secret"
	m := Manifest{Document: d, GVK: schema.FromAPIVersionAndKind(d.Text("apiVersion"), d.Text("kind")), Namespace: d.Text("metadata.namespace"), Name: d.Text("metadata.name")}
	missing := slices.DeleteFunc([]string{"apiVersion", "kind", "metadata.name"}, func(field string) bool { return d.Text(field) != "" })
	if len(missing) > 0 {
		problems.Add(d.Place(""), "not a Kubernetes object: it has no "+strings.Join(missing, " and no "))
		return m, false
	}
	faults := validation.NameIsDNSSubdomain(m.Name, false)
	if m.GVK.Group == "rbac.authorization.k8s.io" {
		faults = content.IsPathSegmentName(m.Name)
	}
	if m.GVK.Kind == "Event" {
		faults = nil
	}
	for _, fault := range faults {
		problems.Add(d.Place("metadata.name"), fmt.Sprintf("metadata.name %q: %s", m.Name, fault))
	}
	if m.Namespace != "" {
		for _, fault := range validation.ValidateNamespaceName(m.Namespace, false) {
			problems.Add(d.Place("metadata.namespace"), fmt.Sprintf("metadata.namespace %q: %s", m.Namespace, fault))
		}
	}
	// These belong to the server that the object was copied from.
	if status := d.Find("status"); status != nil {
		m.Status = &Document{File: d.File, Root: status}
	}
	remove(d.Root, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		remove(d.Find("metadata"), field)
	}
	return m, true
}

// Object returns a fresh copy of the object.
func (m Manifest) Object() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(m.JSON())
}

// Kinds knows the schemas of the built-in kinds and of the CRDs that it has been told of.
type Kinds struct {
	builtin map[schema.GroupVersionKind]reflect.Type
	custom  map[schema.GroupVersionKind]*Schema
}

// NewKinds starts with the built-in kinds.
func NewKinds() *Kinds {
	extensions := runtime.NewScheme()
	utilruntime.Must(apiextensionsv1.AddToScheme(extensions))
	k := &Kinds{builtin: extensions.AllKnownTypes(), custom: map[schema.GroupVersionKind]*Schema{}}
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
		m.Check(m.Root, "", custom, problems)
	} else if builtin := k.builtin[m.GVK]; builtin != nil {
		m.Check(m.Root, "", schemaOf(builtin), problems)
	} else if versions := k.Versions(m.GVK.Kind); versions != nil {
		problems.Add(m.Place("apiVersion"), m.GVK.Kind+": "+Unknown("apiVersion", m.Text("apiVersion"), versions))
	} else {
		problems.Add(m.Place("kind"), Unknown("kind", m.GVK.Kind, k.Names())+" (a custom kind needs the operator step that installs its CRD first)")
	}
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
