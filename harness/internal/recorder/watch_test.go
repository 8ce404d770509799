package recorder

import (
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

// A scenario may name a kind that every run follows, while the API server is still creating objects of its own.
func TestFollowingAResourceTwiceLeavesNoGap(t *testing.T) {
	services := schema.GroupVersionResource{Version: "v1", Resource: "services"}
	tests := map[string]struct {
		custom bool
		want   types.GomegaMatcher
	}{
		"a built-in resource keeps its watch": {want: BeEmpty()},
		"a custom resource is listed anew":    {custom: true, want: HaveExactElements(HaveField("Object.Name", "db"), HaveField("Relisted", "services"))},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			listed := &unstructured.UnstructuredList{}
			listed.SetResourceVersion("1")
			server := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{services: "ServiceList"})
			server.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, listed, nil })
			journal, err := NewJournal(io.Discard, trace.Header{})
			g.Expect(err).NotTo(HaveOccurred())
			watcher := &Watcher{
				Journal: journal, Objects: server, Scope: Everything{}, Observe: func(*unstructured.Unstructured, int64, bool) {},
				feeds: map[schema.GroupResource]*feed{},
			}
			t.Cleanup(watcher.Stop)
			g.Expect(watcher.Follow(t.Context(), services, tt.custom)).To(Succeed())

			// The object exists, and the watch has yet to deliver it.
			created := storedDB(t, 1, `{}`)
			created.SetResourceVersion("2")
			listed.Items = append(listed.Items, *created)
			g.Expect(watcher.Follow(t.Context(), services, tt.custom)).To(Succeed())
			g.Expect(journal.Trace().Events).To(tt.want)
		})
	}
}
