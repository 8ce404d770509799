package dump

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// address matches the keys of a Secret whose values are ordinary words. They are replaced there, but not in ports and paths.
var address = regexp.MustCompile(`(?i)(^|[_.-])(user(name)?|host(name)?|port|database|db(name)?|region|bucket|namespace|type|provider)$`)

// Allow says that some words are no secret, such as the values of the enums in the releases' CRDs.
func (d *Dump) Allow(words []string) { d.allowed.Store(&words) }

// Shareable returns the objects as YAML, with a word in place of all free text that is not known to be safe. Equal
// values get equal words. The settings that the profile lists or keep names are safe. It also returns a list of what it has kept.
func (d *Dump) Shareable(p *profile.Profile, keep []string) (objects, kept []byte, err error) {
	scrubber := redact.NewScrubber(p, keep)
	scrubber.Allow(*d.allowed.Load())
	names := map[string]bool{}
	for _, m := range d.Objects {
		names[m.Name] = true
		names[m.Namespace] = true
	}
	for _, m := range slices.Concat(d.Objects, d.unusedSecrets) {
		learnSecret(scrubber, m, names)
	}
	scrubber.Read(d.Objects)
	var out bytes.Buffer
	for i, m := range d.InOrderOfApplying() {
		if i > 0 {
			out.WriteString("---\n")
		}
		if err := encode(&out, scrubbedCopy(scrubber, m)); err != nil {
			return nil, nil, err
		}
	}
	return out.Bytes(), scrubber.Kept.Text(), nil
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
func scrubbedCopy(s *redact.Scrubber, m input.Manifest) *yaml.Node {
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
	s.Scrub(m)
	dropStyle(m.Root)
	return m.Root
}

// learnSecret teaches the scrubber the values of an object that is a Secret. A value that is among the names of the objects is no secret.
func learnSecret(s *redact.Scrubber, m input.Manifest, names map[string]bool) {
	var secret corev1.Secret
	if m.GVK.Kind != "Secret" || json.Unmarshal(m.JSON(), &secret) != nil {
		return
	}
	maps.DeleteFunc(secret.Data, func(key string, value []byte) bool { return address.MatchString(key) || names[string(value)] })
	maps.DeleteFunc(secret.StringData, func(key, value string) bool { return address.MatchString(key) || names[value] })
	s.LearnSecret(&secret)
}

// maskSecretData replaces each value of a Secret. The API server requires that a Docker config is JSON.
func maskSecretData(s *redact.Scrubber, m input.Manifest) {
	mask := func(value string) string {
		if kind := corev1.SecretType(m.Text("type")); kind == corev1.SecretTypeDockerConfigJson || kind == corev1.SecretTypeDockercfg {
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

// dropStyle drops the comments under a node, and the style in which the dump was written.
func dropStyle(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	node.Tag = node.ShortTag()
	node.Style = 0
	for _, child := range node.Content {
		dropStyle(child)
	}
}
