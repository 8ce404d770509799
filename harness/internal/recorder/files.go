package recorder

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/config"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// digests returns a keyed digest of each file. Nothing more is kept of binary data, or of Secrets.
func digests(data map[string][]byte, secrets *redact.Redactor) map[string]trace.File {
	files := map[string]trace.File{}
	for name, content := range data {
		files[name] = trace.File{Digest: secrets.Mask(string(content))}
	}
	return files
}

// configFiles returns the files of a ConfigMap. Their entries are not masked yet.
func configFiles(configMap *corev1.ConfigMap, secrets *redact.Redactor) map[string]trace.File {
	files := digests(configMap.BinaryData, secrets)
	for name, text := range configMap.Data {
		entries, err := config.Flatten(name, text)
		files[name] = trace.File{Digest: secrets.Mask(text), Entries: entries, Malformed: err != nil}
	}
	return files
}
