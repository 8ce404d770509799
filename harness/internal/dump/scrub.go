package dump

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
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
	var objects []input.Manifest
	names := map[string]bool{}
	for _, m := range d.Objects {
		m.Document, names[m.Name], names[m.Namespace] = m.Clone(), true, true
		objects = append(objects, m)
	}
	for _, m := range slices.Concat(objects, d.unused) {
		learn(scrubber, m, names)
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, m := range objects {
		if metadata := m.Find("metadata"); m.Find("metadata.namespace") == nil && m.Namespace != "" {
			metadata.Content = append(metadata.Content, input.Text("namespace"), input.Text(m.Namespace))
		}
		if m.GVK.Kind == "Secret" {
			emptySecret(scrubber, m)
		}
		walk(m.Find("binaryData"), "", func(_ string, node *yaml.Node) {
			node.Value = base64.StdEncoding.EncodeToString([]byte(scrubber.Mask(node.Value)))
		})
		scrub(scrubber, m.Root, "", m.GVK.Kind)
		if err := encoder.Encode(m.Root); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), encoder.Close()
}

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
	walk(m.Root, "", func(field string, node *yaml.Node) {
		s.Learn(node.Value)
		// A flag's value may be the next argument.
		if strings.HasPrefix(previous, "--") {
			s.Setting(previous, node.Value)
		}
		if previous = node.Value; m.GVK.Kind == "ConfigMap" || strings.Contains(node.Value, "\n") {
			entries, _ := config.Flatten(field, node.Value)
			for _, entry := range entries {
				s.Setting(strings.Replace(entry[0], "value", field, 1), entry[1])
			}
		}
	})
}

func emptySecret(s redact.Scrubber, m input.Manifest) {
	mask := func(value string) string {
		if m.Text("type") == string(corev1.SecretTypeDockerConfigJson) {
			return "{}"
		}
		return s.Mask(value)
	}
	walk(m.Find("data"), "", func(_ string, node *yaml.Node) {
		value, _ := base64.StdEncoding.DecodeString(node.Value)
		node.Value = base64.StdEncoding.EncodeToString([]byte(mask(string(value))))
	})
	walk(m.Find("stringData"), "", func(_ string, node *yaml.Node) { node.Value = mask(node.Value) })
}

// scrub also drops comments, and the style in which the dump was written.
func scrub(s redact.Scrubber, node *yaml.Node, field, kind string) {
	node.HeadComment, node.LineComment, node.FootComment, node.Tag, node.Style = "", "", "", node.ShortTag(), 0
	fixed := slices.Contains([]string{"labels", "matchLabels", "podLabels", "selector", "nodeSelector"}, field) ||
		kind == "Secret" && (field == "data" || field == "stringData")
	switch node.Kind {
	case yaml.MappingNode:
		name := (&input.Document{Root: node}).Text("name")
		for pair := range slices.Chunk(node.Content, 2) {
			inner := pair[0].Value
			if inner == "value" && name != "" {
				inner = "value of " + name
			}
			if fixed {
				inner = "name"
			} else if field == "data" {
				inner = "value of " + inner
			}
			scrub(s, pair[0], "name", kind)
			scrub(s, pair[1], inner, kind)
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
