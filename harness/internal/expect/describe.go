package expect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

// maxText is how many characters of a value are recorded.
const maxText = 1000

// describe returns the wanted and the found value as they may be recorded. The object and either value may be nil.
func describe(spec Spec, object *unstructured.Unstructured, got json.RawMessage, secrets *redact.Redactor) (wantText, gotText string) {
	names := explain.Names(spec.Field)
	isSecretData := spec.isAboutSecret() && slices.Contains([]string{"data", "stringData"}, names[0])
	if isSecretData || holdsAppliedManifest(names, object, got) {
		return maskWhole(spec.Equals, secrets), maskWhole(got, secrets)
	}
	gotText, gotIsSecret := mask(spec.Field, got, secrets)
	wantText, _ = mask(spec.Field, spec.Equals, secrets)
	// What was to stand in the place of a secret is likely to be one too.
	if gotIsSecret {
		wantText = maskWhole(spec.Equals, secrets)
	}
	return shorten(wantText), shorten(gotText)
}

// holdsAppliedManifest reports whether a value is or contains kubectl's copy of the manifest, which is never recorded.
func holdsAppliedManifest(names []string, object *unstructured.Unstructured, got json.RawMessage) bool {
	if object == nil || names[0] != "metadata" {
		return false
	}
	applied, has := object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	// A string always marshals.
	quoted, _ := json.Marshal(applied)
	return has && bytes.Contains(got, quoted)
}

// mask hides the secrets in the value of a field, and reports whether there were any.
func mask(field string, value json.RawMessage, secrets *redact.Redactor) (text string, hadSecret bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return "", false
	}
	names := explain.Names(field)
	// A variable has its telling name beside its value, as in env[PASSWORD].value.
	key := names[len(names)-1]
	if key == "value" && len(names) > 1 {
		key = names[len(names)-2]
	}
	plain := compact.String()
	// Anything but a string keeps its JSON form.
	_ = json.Unmarshal(value, &plain)
	if redact.IsCredential(key, plain) {
		return maskWhole(value, secrets), true
	}
	masked := secrets.Field(field, compact.Bytes())
	return string(masked), !equal(masked, value)
}

func maskWhole(value json.RawMessage, secrets *redact.Redactor) string {
	if len(value) == 0 {
		return ""
	}
	return secrets.Mask(string(value))
}

func shorten(text string) string {
	short := fmt.Sprintf("%.*s", maxText, text)
	if short != text {
		return short + "..."
	}
	return text
}
