package input

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// HasManifestExtension reports whether a file in a folder of manifests is to be read.
func HasManifestExtension(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file)))
}

// Manifest is a document that describes one Kubernetes object.
type Manifest struct {
	*Document
	GVK             schema.GroupVersionKind
	Namespace, Name string
	// Status has been cut from the document. It is nil if there was none.
	Status *Document
}

// ParseManifests returns the objects in a file. Lists are unpacked, and a Kustomization is skipped.
func ParseManifests(file string, data []byte, problems *Problems) []Manifest {
	return NewBudget().ParseManifests(file, data, problems)
}

// ParseManifests is the function of that name, for one of several files.
func (b *Budget) ParseManifests(file string, data []byte, problems *Problems) []Manifest {
	var manifests []Manifest
	for _, d := range newParser(file, b, problems).spendAndParse(data) {
		manifests = append(manifests, manifestsOf(d, problems)...)
	}
	return manifests
}

func manifestsOf(d *Document, problems *Problems) []Manifest {
	if d.isKustomization() {
		return nil
	}
	list := d.list()
	if list == nil {
		if m, ok := newManifest(d, problems); ok {
			return []Manifest{m}
		}
		return nil
	}
	var manifests []Manifest
	for _, node := range list.Content {
		manifests = append(manifests, manifestsOf(d.item(node), problems)...)
	}
	return manifests
}

func (d *Document) isKustomization() bool {
	return d.Text("apiVersion") == "kustomize.config.k8s.io/v1beta1"
}

// list returns the node that holds the items of a List, or of a bare array of objects. It returns nil for any other document.
func (d *Document) list() *yaml.Node {
	if d.Root.Kind == yaml.SequenceNode && d.Text("[0].kind") != "" {
		return d.Root
	}
	if strings.HasSuffix(d.Text("kind"), "List") {
		return d.Find("items")
	}
	return nil
}

// item makes a document of an item of this List.
func (d *Document) item(node *yaml.Node) *Document {
	item := &Document{File: d.File, Root: node}
	// A list from the API server, such as a PodList, leaves the type of its items out.
	untyped := node.Kind == yaml.MappingNode && item.Find("kind") == nil && item.Find("apiVersion") == nil
	if itemKind := strings.TrimSuffix(d.Text("kind"), "List"); untyped && itemKind != "" {
		node.Content = append(node.Content, Text("apiVersion"), Text(d.Text("apiVersion")), Text("kind"), Text(itemKind))
	}
	return item
}

// Remove cuts a field from the mapping at a path, if there is one.
func (d *Document) Remove(path, field string) {
	if mapping := d.Find(path); mapping != nil {
		remove(mapping, field)
	}
}

// SetText sets a field to a string, and makes the mappings on the way to it.
func (d *Document) SetText(path []string, value string) {
	mapping := d.unpack()
	for _, name := range path[:len(path)-1] {
		next := Child(mapping, name)
		if next == nil || next.Kind != yaml.MappingNode {
			next = &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line}
			remove(mapping, name)
			mapping.Content = append(mapping.Content, Text(name), next)
		}
		mapping = next
	}
	name := path[len(path)-1]
	remove(mapping, name)
	mapping.Content = append(mapping.Content, Text(name), Text(value))
}

// newManifest checks a document's name, and cuts the fields that belong to the API server that it was copied from.
// It returns false if the document is no Kubernetes object.
func newManifest(d *Document, problems *Problems) (Manifest, bool) {
	d.confidential = d.Text("kind") == "Secret"
	var missing []string
	for _, field := range []string{"apiVersion", "kind", "metadata.name"} {
		if d.Text(field) == "" {
			missing = append(missing, field)
		}
	}
	if len(missing) > 0 {
		problems.Add(d.Place(""), "not a Kubernetes object: it has no "+strings.Join(missing, " and no "))
		return Manifest{}, false
	}
	m := Manifest{
		Document:  d,
		GVK:       schema.FromAPIVersionAndKind(d.Text("apiVersion"), d.Text("kind")),
		Namespace: d.Text("metadata.namespace"),
		Name:      d.Text("metadata.name"),
	}
	for _, mistake := range nameMistakes(m) {
		problems.Add(d.Place("metadata.name"), fmt.Sprintf("metadata.name %q: %s", shortName(m.Name), mistake))
	}
	if m.Namespace != "" {
		for _, mistake := range validation.ValidateNamespaceName(m.Namespace, false) {
			problems.Add(d.Place("metadata.namespace"), fmt.Sprintf("metadata.namespace %q: %s", shortName(m.Namespace), mistake))
		}
	}
	if status := d.Find("status"); status != nil {
		m.Status = &Document{File: d.File, Root: status, confidential: d.confidential}
	}
	remove(d.Root, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		d.Remove("metadata", field)
	}
	return m, true
}

// nameMistakes applies the rule that the API server has for the names of that kind.
func nameMistakes(m Manifest) []string {
	switch {
	case m.GVK.Kind == "Event":
		return nil
	case m.GVK.Group == "rbac.authorization.k8s.io":
		return content.IsPathSegmentName(m.Name)
	}
	return validation.NameIsDNSSubdomain(m.Name, false)
}

// Object returns a fresh copy of the object.
func (m Manifest) Object() (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	err := object.UnmarshalJSON(m.JSON())
	return object, err
}
