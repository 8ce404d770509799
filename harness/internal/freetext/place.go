package freetext

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Entry stands in a path for an entry of a list.
const Entry = "[]"

// A Class says what a string is, by where it stands in an object.
type Class int

// These are the classes.
const (
	// Free is text in which the user may have written anything.
	Free Class = iota
	// Identifier is the name of something, an image, a path, or a value of an enum.
	Identifier
	// Label is the value of a label, or one that selects labels or tolerates a taint.
	Label
)

var (
	// userMap matches the fields whose keys the user chooses, so that a key says nothing about its value.
	userMap  = regexp.MustCompile(`(?i)annotations$|^(?:data|stringData|binaryData|env|parameters|options|volumeAttributes)$`)
	labelMap = regexp.MustCompile(`(?i)(?:labels|selector)$`)

	// nameField matches the fields that hold the name of an object or of an image. Those may have a digest in them.
	nameField = regexp.MustCompile(`^(?:names?|namespaces?|uid|image|repository|registry|tag|version|serviceAccount|clusterIP)$|` +
		`[a-z\d](?:Names?|Namespaces?|Image|Repository|Registry|Tag|Version|Class)$`)
	nameForm  = regexp.MustCompile(`^[a-z\d][a-z\d.:_-]*$`)
	imageForm = regexp.MustCompile(`^[a-z\d.:_-]+(?:/[a-z\d._-]+)*(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]+)?$`)
	// wordField matches the fields that, by the conventions of Kubernetes' API, hold a value of an enum, a path, or a reference.
	wordField = regexp.MustCompile(`^(?:kind|type|mode|policy|strategy|method|operator|effect|protocol|scheme|medium|action|role|level|format|state|phase|` +
		`accessModes|add|drop|verbs|resources?|group|apiGroups?|finalizers|provisioner|driver|handler|port|path|whenUnsatisfiable|whenDeleted|whenScaled|` +
		`mountPropagation|sessionAffinity|procMount|recursiveReadOnly|ipFamilies|topologyKey|matchLabelKeys|subPathExpr|hostnames?|subdomain|timeZone)$|` +
		`[a-z\d](?:Types?|Modes?|Policy|Strategy|Method|Protocol|Action|Level|Format|Path|Dir|Port|Domain|Resource)$`)
	wordForm = regexp.MustCompile(`^[\w./*$()\[\]'-]+$`)
	// keyHolder matches the fields in which key is that of a label or of a file, and no key in the sense of a password.
	keyHolder = regexp.MustCompile(`(?i)(?:ref|selector|secret|configmap|tolerations|taints|match\w*Expressions|matchFields|items)$`)
)

// ClassOf returns the class of a string. Its path has the names of fields, and Entry for each list.
func ClassOf(path []string, text string) Class {
	names := slices.DeleteFunc(slices.Clone(path), func(name string) bool { return name == Entry })
	name, holder := last(names, 0), last(names, 1)
	isInEntry := last(path, 1) == Entry
	switch {
	case !isInEntry && userMap.MatchString(holder):
		return Free
	case !isInEntry && labelMap.MatchString(holder), name == "values" && strings.HasPrefix(holder, "match"), name == "value" && holder == "tolerations":
		return Label
	case name == "name" && (isInEntry || holder == "metadata") && (!isMixedCase(text) || isName(text)), name == "apiVersion":
		return Identifier
	case name == "key" && keyHolder.MatchString(holder) && wordForm.MatchString(text) && isName(text):
		return Identifier
	case sensitiveName.MatchString(name) && !strings.HasSuffix(name, "Name"):
		return Free
	case nameField.MatchString(name) && (nameForm.MatchString(text) || imageForm.MatchString(text)):
		return Identifier
	case (nameField.MatchString(name) || wordField.MatchString(name)) && wordForm.MatchString(text) && isName(text):
		return Identifier
	}
	return Free
}

// last returns the name that stands some places before the end of a path, or "".
func last(path []string, before int) string {
	if before >= len(path) {
		return ""
	}
	return path[len(path)-1-before]
}

// A Text is a string or a number in an object.
type Text struct {
	Node  *yaml.Node
	Class Class
	// Name is that of its field, or else of the variable or the flag whose value it is.
	Name string
	form form
	// IsSecretData says that it is a value of a Secret, or binary data. Neither is ever kept.
	IsSecretData bool
}

// Walk visits each string and number of an object, or of a part of one.
func Walk(root *yaml.Node, visit func(Text)) {
	w := walker{visit: visit, isSecret: fieldText(root, "kind") == "Secret"}
	w.walk(root, nil, "")
}

type walker struct {
	visit    func(Text)
	isSecret bool
}

func (w walker) walk(node *yaml.Node, path []string, name string) {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0].Value
			inner := key
			if key == "value" && fieldText(node, "name") != "" {
				inner = fieldText(node, "name")
			}
			w.walk(pair[1], append(path, key), inner)
		}
	case yaml.SequenceNode:
		flag := ""
		for _, item := range node.Content {
			// The visitor may change the item.
			text, inner := item.Value, name
			if flag != "" && !strings.HasPrefix(text, "--") {
				inner = flag
			}
			w.walk(item, append(path, Entry), inner)
			flag = ""
			if strings.HasPrefix(text, "--") && bareFlag.MatchString(text) && isName(text) {
				flag = strings.TrimLeft(text, "-")
			}
		}
	default:
		w.visitScalar(node, path, name)
	}
}

func (w walker) visitScalar(node *yaml.Node, path []string, name string) {
	if tag := node.ShortTag(); tag == "!!null" || tag == "!!bool" {
		return
	}
	text := Text{Node: node, Class: ClassOf(path, node.Value), Name: name}
	if last(path, 0) != "value" && !userMap.MatchString(last(path, 1)) {
		text.form = field
	}
	top := last(path, max(len(path)-1, 0))
	text.IsSecretData = top == "binaryData" || (w.isSecret && (top == "data" || top == "stringData"))
	w.visit(text)
}

// fieldText returns the text of a mapping's field, or "".
func fieldText(mapping *yaml.Node, name string) string {
	if child := input.Child(mapping, name); child != nil {
		return child.Value
	}
	return ""
}
