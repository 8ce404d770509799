// Package expect compares an object with what an expect step wants of it, and says what may be recorded of that.
package expect

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Spec is a harness.Expectation.
type Spec struct {
	Object string
	Field  string
	Equals json.RawMessage
	Absent bool
}

// Observe holds an object to a valid Spec. The object is nil if there is none.
func Observe(spec Spec, object *unstructured.Unstructured, secrets *redact.Redactor) (*trace.Expectation, error) {
	seen := &trace.Expectation{Object: spec.Object, Field: spec.Field, Absent: spec.Absent, Exists: object != nil}
	if spec.Field == "" {
		seen.Met = object == nil
		return seen, nil
	}
	var got json.RawMessage
	if object != nil {
		manifest, err := json.Marshal(withStringData(object).Object)
		if err != nil {
			return nil, err
		}
		got = find(manifest, explain.Names(spec.Field))
	}
	if spec.Absent {
		seen.Met = object != nil && got == nil
	} else {
		seen.Met = got != nil && (equal(got, spec.Equals) || decodesTo(spec, got))
	}
	if !seen.Met {
		seen.Want, seen.Got = describe(spec, object, got, secrets)
	}
	return seen, nil
}

func (s Spec) isAboutSecret() bool { return strings.HasPrefix(s.Object, "Secret/") }

// withStringData gives a copy of a Secret its data in plain text too, where a manifest would have that. It leaves other objects as they are.
func withStringData(object *unstructured.Unstructured) *unstructured.Unstructured {
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	if object.GroupVersionKind() != corev1.SchemeGroupVersion.WithKind("Secret") || len(data) == 0 {
		return object
	}
	for key, encoded := range data {
		// The API server has encoded it.
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		data[key] = string(plain)
	}
	object = object.DeepCopy()
	// A field at the top can always be set.
	_ = unstructured.SetNestedStringMap(object.Object, data, "stringData")
	return object
}

// decodesTo reports whether a key of a Secret's data holds the wanted text. A wanted value that is itself
// text in base64 is taken only as that, or else a value that was encoded twice would pass.
func decodesTo(spec Spec, got json.RawMessage) bool {
	var want, encoded string
	isData := spec.isAboutSecret() && explain.Names(spec.Field)[0] == "data"
	if !isData || json.Unmarshal(spec.Equals, &want) != nil || json.Unmarshal(got, &encoded) != nil {
		return false
	}
	return base64.StdEncoding.EncodeToString([]byte(want)) == encoded && !isEncodedText(want)
}

func isEncodedText(value string) bool {
	decoded, err := base64.StdEncoding.Strict().DecodeString(value)
	isBinary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	return err == nil && utf8.Valid(decoded) && !strings.ContainsFunc(string(decoded), isBinary)
}
