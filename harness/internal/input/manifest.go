package input

import (
	"fmt"
	"io/fs"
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

// ReadManifests reads a file, or the YAML and JSON files under a folder in name order.
// The objects are packed. Mistakes about the path itself are reported at place.
func ReadManifests(files fs.FS, name, place string, problems *Problems) []Manifest {
	var manifests []Manifest
	before := len(*problems)
	err := fs.WalkDir(files, name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		// A file that was asked for by name is read whatever its extension.
		wanted := file == name || HasManifestExtension(file)
		if entry.IsDir() || !wanted {
			return nil
		}
		data, err := ReadFile(files, file)
		if err != nil {
			return err
		}
		manifests = append(manifests, ParsePacked(file, data, problems)...)
		return nil
	})
	if err != nil {
		problems.Add(place, fmt.Sprintf("cannot read %q: %s", name, Cause(err)))
	} else if len(manifests) == 0 && len(*problems) == before {
		problems.Add(place, fmt.Sprintf("%q holds no Kubernetes objects", name))
	}
	return manifests
}

// ParseManifests returns the objects in a file. Lists are unpacked, and a Kustomization is skipped.
func ParseManifests(file string, data []byte, problems *Problems) []Manifest {
	return manifestsOf(Parse(file, data, problems), problems)
}

// ParsePacked is ParseManifests for a file that may be large. It packs each object before it parses the next.
func ParsePacked(file string, data []byte, problems *Problems) []Manifest {
	text := normalize(data)
	manifests, split := parseItemByItem(file, text, problems)
	if split {
		return manifests
	}
	// Mistakes in the YAML are reported before those in the objects.
	var ofObjects Problems
	e := expander{problems: problems, budget: maxExpansion}
	for d := range e.documents(file, text, 0) {
		manifests = append(manifests, packedManifestsOf([]*Document{d}, &ofObjects)...)
	}
	problems.addAll(ofObjects)
	return manifests
}

func packedManifestsOf(documents []*Document, problems *Problems) []Manifest {
	manifests := manifestsOf(documents, problems)
	for _, m := range manifests {
		m.Pack()
		if m.Status != nil {
			m.Status.Pack()
		}
	}
	return manifests
}

func manifestsOf(documents []*Document, problems *Problems) []Manifest {
	var manifests []Manifest
	for _, d := range documents {
		if d.Text("apiVersion") == "kustomize.config.k8s.io/v1beta1" {
			continue
		}
		if items, isList := d.listItems(); isList {
			manifests = append(manifests, manifestsOf(items, problems)...)
		} else if m, ok := newManifest(d, problems); ok {
			manifests = append(manifests, m)
		}
	}
	return manifests
}

// listItems returns the items of a List, or of a bare array of objects.
func (d *Document) listItems() (items []*Document, isList bool) {
	itemKind, isList := strings.CutSuffix(d.Text("kind"), "List")
	list := d.Find("items")
	if d.Root.Kind == yaml.SequenceNode && d.Text("[0].kind") != "" {
		list = d.Root
	} else if !isList || list == nil {
		return nil, false
	}
	for _, node := range list.Content {
		item := &Document{File: d.File, Root: node}
		// A list from the API server, such as a PodList, leaves the type of its items out.
		untyped := node.Kind == yaml.MappingNode && item.Find("kind") == nil && item.Find("apiVersion") == nil
		if untyped && itemKind != "" {
			node.Content = append(node.Content, Text("apiVersion"), Text(d.Text("apiVersion")), Text("kind"), Text(itemKind))
		}
		items = append(items, item)
	}
	return items, true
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
		problems.Add(d.Place("metadata.name"), fmt.Sprintf("metadata.name %q: %s", m.Name, mistake))
	}
	if m.Namespace != "" {
		for _, mistake := range validation.ValidateNamespaceName(m.Namespace, false) {
			problems.Add(d.Place("metadata.namespace"), fmt.Sprintf("metadata.namespace %q: %s", m.Namespace, mistake))
		}
	}
	if status := d.Find("status"); status != nil {
		m.Status = &Document{File: d.File, Root: status}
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
