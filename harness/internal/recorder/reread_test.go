package recorder

import (
	"errors"
	"fmt"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func storedDB(t *testing.T, generation int, spec string) *unstructured.Unstructured {
	t.Helper()
	const layout = `{"apiVersion":"example.com/v1","kind":"DB","metadata":{"namespace":"shop","name":"db","uid":"db","generation":%d},"spec":%s}`
	db := &unstructured.Unstructured{}
	NewWithT(t).Expect(db.UnmarshalJSON(fmt.Appendf(nil, layout, generation, spec))).To(Succeed())
	return db
}

func TestAnEditDoesNotHideWhatANewCRDPrunes(t *testing.T) {
	dbs := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "dbs"}
	pruned := ConsistOf(HaveField("Reread", HaveField("After", MatchJSON(`{}`))))
	for name, c := range map[string]struct {
		unlistable bool
		later      *unstructured.Unstructured
		want       types.GomegaMatcher
	}{
		"read, and then edited":   {false, storedDB(t, 2, `{"size":3}`), pruned},
		"read late, but unedited": {true, storedDB(t, 1, `{}`), pruned},
		"edited before it is read": {
			true, storedDB(t, 2, `{"size":3}`), ConsistOf(HaveField("Doubt", HavePrefix("DB/shop/db was edited before it could be read"))),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			journal, err := NewJournal(io.Discard, trace.Header{})
			g.Expect(err).NotTo(HaveOccurred())
			server := fake.NewSimpleDynamicClient(runtime.NewScheme(), storedDB(t, 1, `{}`))
			server.PrependReactor("list", "dbs", func(clienttesting.Action) (bool, runtime.Object, error) {
				return c.unlistable, nil, errors.New("the conversion webhook does not answer")
			})
			w, specs := &Watcher{Journal: journal, Objects: server, Scope: Everything{}}, &specMemory{resource: dbs}
			w.feeds = map[schema.GroupResource]*feed{dbs.GroupResource(): {watcher: w, resource: dbs, specs: specs}}

			specs.compare(journal, storedDB(t, 1, `{"backup":"daily"}`))
			g.Expect(w.RereadWhatItCan(t.Context())).To(Succeed())
			specs.compare(journal, c.later)
			g.Expect(journal.Trace().Events).To(c.want)
		})
	}
}
