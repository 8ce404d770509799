package explain_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// FuzzDiff takes two JSON values and a path, each on a line.
func FuzzDiff(f *testing.F) {
	mutate.AddStrings(f, 1000, `{"env":[{"name":"A","value":"1"},{"name":"B"}],"labels":{"a.b/c":"d"},"args":["x","y"],"v":{"emptyDir":{}}}
{"env":[{"name":"B"},{"name":"A","value":2}],"labels":{},"args":["y"],"v":null}
env[A].value`)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		lines := strings.Split(text+"\n\n", "\n")
		before, after := json.RawMessage(lines[0]), json.RawMessage(lines[1])
		if !json.Valid(before) || !json.Valid(after) {
			return
		}
		if found := explain.Field(before, lines[2]); found != nil {
			g.Expect(json.Valid(found)).To(BeTrue())
		}
		there, back := explain.Diff(before, after), explain.Diff(after, before)
		g.Expect(len(there) == 0).To(Equal(len(back) == 0), "only one direction shows a change")
	})
}
