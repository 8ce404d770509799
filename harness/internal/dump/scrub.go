package dump

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/config"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

// structural fields tie objects together, and stay as they are even if a Secret holds the same word.
var structural = regexp.MustCompile(`^(apiVersion|kind|type|key|image|namespace|uid|mountPath|subPath|fieldPath|operator|protocol|\w*[nN]ame|\w*Policy)$`)

// address matches the keys of a Secret whose values are ordinary words. They are replaced there, but not in ports and paths.
var address = regexp.MustCompile(`(?i)(^|[_.-])(user(name)?|host(name)?|port|database|db(name)?|region|bucket|namespace)$`)

// Shareable returns the objects as YAML, with each secret replaced by the same word wherever it stands.
func (d *Dump) Shareable() ([]byte, error) {
	scrubber := redact.NewScrubber()
	names := map[string]bool{}
	for _, m := range d.Objects {
		names[m.Name] = true
		names[m.Namespace] = true
	}
	for _, m := range slices.Concat(d.Objects, d.unusedSecrets) {
		m.Document = m.Clone()
		learn(scrubber, m, names)
	}
	var out bytes.Buffer
	for i, m := range d.Objects {
		if i > 0 {
			out.WriteString("---\n")
		}
		if err := encode(&out, scrubbedCopy(scrubber, m)); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// encode writes one YAML document. An encoder keeps every event that it has written, so each document gets a new one.
func encode(out io.Writer, root *yaml.Node) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return err
	}
	return encoder.Close()
}

// scrubbedCopy returns an object as it is saved.
func scrubbedCopy(s redact.Scrubber, m input.Manifest) *yaml.Node {
	m.Document = m.Clone()
	// Select may have given the object a namespace that its document does not have.
	if m.Namespace != "" && m.Find("metadata.namespace") == nil {
		metadata := m.Find("metadata")
		metadata.Content = append(metadata.Content, input.Text("namespace"), input.Text(m.Namespace))
	}
	if m.GVK.Kind == "Secret" {
		maskSecretData(s, m)
	}
	walkStrings(m.Find("binaryData"), "", func(_ string, node *yaml.Node) {
		node.Value = base64.StdEncoding.EncodeToString([]byte(s.Mask(node.Value)))
	})
	scrub(s, m.Root, "", m.GVK.Kind)
	return m.Root
}

// learn teaches the scrubber the secrets in an object. A value that is among the names of the objects is no secret.
func learn(s redact.Scrubber, m input.Manifest, names map[string]bool) {
	var secret corev1.Secret
	if m.GVK.Kind == "Secret" && json.Unmarshal(m.JSON(), &secret) == nil {
		maps.DeleteFunc(secret.Data, func(key string, value []byte) bool { return address.MatchString(key) || names[string(value)] })
		maps.DeleteFunc(secret.StringData, func(key, value string) bool { return address.MatchString(key) || names[value] })
		s.LearnSecret(&secret)
		return
	}
	// Sorted keys put a variable's name before its value, as the API server does.
	if object, err := m.Object(); err == nil {
		sorted, _ := object.MarshalJSON()
		s.JSON(sorted)
	}
	previous := ""
	walkStrings(m.Root, "", func(field string, node *yaml.Node) {
		s.Learn(node.Value)
		// A flag's value may be the next argument.
		if strings.HasPrefix(previous, "--") {
			s.Setting(previous, node.Value)
		}
		previous = node.Value
		if m.GVK.Kind == "ConfigMap" || strings.Contains(node.Value, "\n") {
			entries, _ := config.Flatten(field, node.Value)
			for _, entry := range entries {
				// A text of one line has the single key "value", so the field's name must tell whether it is a credential.
				key, value := strings.Replace(entry[0], "value", field, 1), entry[1]
				s.Setting(key, value)
			}
		}
	})
}

// maskSecretData replaces each value of a Secret. The API server requires that a Docker config is JSON.
func maskSecretData(s redact.Scrubber, m input.Manifest) {
	mask := func(value string) string {
		if m.Text("type") == string(corev1.SecretTypeDockerConfigJson) {
			return "{}"
		}
		return s.Mask(value)
	}
	walkStrings(m.Find("data"), "", func(_ string, node *yaml.Node) {
		value, _ := base64.StdEncoding.DecodeString(node.Value)
		node.Value = base64.StdEncoding.EncodeToString([]byte(mask(string(value))))
	})
	walkStrings(m.Find("stringData"), "", func(_ string, node *yaml.Node) { node.Value = mask(node.Value) })
}

// scrub replaces the secrets under a node, which is the value of that field in an object of that kind.
// It also drops comments, and the style in which the dump was written.
func scrub(s redact.Scrubber, node *yaml.Node, field, kind string) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	node.Tag = node.ShortTag()
	node.Style = 0
	switch node.Kind {
	case yaml.MappingNode:
		name := (&input.Document{Root: node}).Text("name")
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0], pair[1]
			inner := key.Value
			if inner == "value" && name != "" {
				inner = "value of " + name
			}
			if keepsValues(field, kind) {
				inner = keptField
			} else if field == "data" {
				// A ConfigMap's keys are the user's own, so none of them is structural.
				inner = "value of " + inner
			}
			scrub(s, key, keptField, kind)
			scrub(s, value, inner, kind)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			scrub(s, item, field, kind)
		}
	default:
		if node.Tag == "!!str" && !structural.MatchString(field) {
			node.Value = s.Scrub(field, node.Value)
		}
	}
}

// keptField is a structural field. scrub is given it in place of the real one for a string that must stay as it is.
const keptField = "name"

// keepsValues reports whether a field is a map whose values stay: labels and selectors, which must go on matching,
// and a Secret's data, which is masked already.
func keepsValues(field, kind string) bool {
	switch field {
	case "labels", "matchLabels", "podLabels", "selector", "nodeSelector":
		return true
	case "data", "stringData":
		return kind == "Secret"
	}
	return false
}
