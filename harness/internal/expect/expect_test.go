package expect_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rolldrill/rolldrill/harness/internal/expect"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	widget = `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"labels":{"app.example.com/name":"a<b"}},
		"spec":{"paused":false,"replicas":0,"note":"","size":"3","big":9007199254740993,"unset":null,"args":["-a","-b"],
		"limits":{"cpu":1.5,"pods":2},"ports":[{"containerPort":1},{"containerPort":80}],"dsn":"db?user=hunter22","token":"abc",
		"env":[{"name":"TZ","value":"UTC"},{"name":"TZ","value":"CET"},{"name":"DB_PASSWORD","value":"swordfish"}]}}`
	// The key twice holds hunter22 in base64, as if it had been encoded once too often.
	secret = `{"apiVersion":"v1","kind":"Secret","type":"Opaque","data":{"key":"aHVudGVyMjI=","twice":"YUhWdWRHVnlNakk9","empty":""},
		"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{\"stringData\":{\"key\":\"earlier\"}}"}}}`
)

// observe takes "" for no object, and for a value that is to be absent.
func observe(t *testing.T, manifest, field, value string) *trace.Expectation {
	t.Helper()
	g := NewWithT(t)
	spec := expect.Spec{Object: "Secret/ns/a", Field: field, Equals: json.RawMessage(value), Absent: value == ""}
	var object *unstructured.Unstructured
	if manifest != "" {
		object = &unstructured.Unstructured{}
		g.Expect(object.UnmarshalJSON([]byte(manifest))).To(Succeed())
		spec.Object = object.GetKind() + "/ns/a"
	}
	secrets := redact.New()
	secrets.LearnSecret(&corev1.Secret{Data: map[string][]byte{"key": []byte("hunter22")}})
	seen, err := expect.Observe(spec, object, secrets)
	g.Expect(err).NotTo(HaveOccurred())
	return seen
}

func TestWhatMeetsAnExpectation(t *testing.T) {
	for _, c := range []struct {
		manifest, field, value string
		met                    bool
	}{
		{widget, "spec.paused", "false", true},
		{widget, "spec.replicas", "0.0", true},
		{widget, "spec.note", `""`, true},
		{widget, "spec.paused", "", false},
		{widget, "spec.replicas", "", false},
		{widget, "spec.note", "", false},
		{widget, "spec.paused", "0", false},
		{widget, "spec.other", "false", false},
		{widget, "spec.other", `""`, false},
		{widget, "spec.other", "", true},
		{widget, "spec.unset", "", true},
		{widget, "spec.size", "3", false},
		{widget, "spec.big", "9007199254740992", false},
		{widget, "spec.limits", `{"pods": 2, "cpu": 1.50}`, true},
		{widget, "spec.limits", `{"pods":2}`, false},
		{widget, "spec.args", `["-a","-b"]`, true},
		{widget, "spec.args", `["-b","-a"]`, false},
		{widget, "spec.args[1]", `"-b"`, true},
		{widget, "spec.args[2]", "", true},
		{widget, "spec.env[0].value", `"UTC"`, true},
		{widget, "spec.env[TZ].value", `"CET"`, true},
		{widget, "spec.env[TZ]", "", false},
		{widget, "spec.env[DB_PASSWORD].value", `"swordfish"`, true},
		{widget, "spec.ports[1].containerPort", "1", true},
		{widget, "metadata.labels[app.example.com/name]", `"a<b"`, true},
		{widget, "metadata.labels.app.example.com/name", "", false},
		{widget, "", "", false},
		{"", "", "", true},
		{"", "spec.other", "", false},
		{"", "spec.paused", "false", false},
		{secret, "data.key", `"aHVudGVyMjI="`, true},
		{secret, "data.key", `"hunter22"`, true},
		{secret, "data.key", `"hunter23"`, false},
		{secret, "data.empty", `""`, true},
		{secret, "stringData.key", `"hunter22"`, true},
		{secret, "data.twice", `"aHVudGVyMjI="`, false},
		{secret, "stringData.twice", `"aHVudGVyMjI="`, true},
	} {
		NewWithT(t).Expect(observe(t, c.manifest, c.field, c.value).Met).To(Equal(c.met), "%s equals %s", c.field, c.value)
	}
}

func TestNoSecretIsRecorded(t *testing.T) {
	for _, c := range []struct{ manifest, field, value string }{
		{secret, "data.key", `"guess"`},
		{secret, "data", `{"key":"guess"}`},
		{secret, "stringData.key", ""},
		{secret, "metadata", ""},
		{secret, "metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]", ""},
		{"", "data.key", `"guess"`},
		{widget, "spec.dsn", `"db?user=guess"`},
		{widget, "spec.note", `"hunter22"`},
		{widget, "spec.token", `"guess"`},
		{widget, "spec.env[DB_PASSWORD].value", `"guess"`},
		{widget, "spec.env[OTHER_PASSWORD].value", `"guess"`},
		{widget, "spec.env", ""},
	} {
		seen := observe(t, c.manifest, c.field, c.value)
		NewWithT(t).Expect(seen.Want+seen.Got).To(And(
			ContainSubstring("[masked "), Not(MatchRegexp(`guess|hunter22|aHVudGVy|swordfish|earlier|"abc"`))), c.field)
	}
}

func TestOtherValuesAreRecordedForReading(t *testing.T) {
	g := NewWithT(t)
	g.Expect(observe(t, secret, "type", `"tls"`)).To(And(HaveField("Want", `"tls"`), HaveField("Got", `"Opaque"`)))
	g.Expect(observe(t, widget, "spec.other", `"`+strings.Repeat("x", 5000)+`"`)).To(And(HaveField("Want", HaveLen(1003)), HaveField("Got", "")))
}

func TestIsPath(t *testing.T) {
	g := NewWithT(t)
	for _, path := range []string{"type", "data[fe.conf]", "data[.env]", "spec.containers[db].args[0]", "spec.mounts[/a b].name"} {
		g.Expect(expect.IsPath(path)).To(BeTrue(), path)
	}
	for _, path := range []string{".spec", "$.spec", "{.spec}", "spec.", "spec..a", "a[", "a[]", "a[*]", "a.*", "a[-1]", `a["b"]`, "a[name=b]", "a b"} {
		g.Expect(expect.IsPath(path)).To(BeFalse(), path)
	}
}
