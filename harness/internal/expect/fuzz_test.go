package expect

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

func FuzzPaths(f *testing.F) {
	const object = `{"spec":{"containers":[{"name":"db","args":["a",1.0]}]},"data":{"fe.conf":"a = b"}}`
	mutate.AddStrings(f, 500, "spec.containers[db].args[1]", "data.fe.conf", "data[fe.conf]", "spec.containers.0")
	f.Fuzz(func(t *testing.T, path string) {
		if !IsPath(path) {
			return
		}
		g := NewWithT(t)
		g.Expect(explain.Names(path)).To(And(Not(BeEmpty()), Not(ContainElement(""))))
		if found := find(json.RawMessage(object), explain.Names(path)); found != nil {
			g.Expect(object).To(ContainSubstring(string(found)))
			g.Expect(equal(found, found)).To(BeTrue())
		}
	})
}
