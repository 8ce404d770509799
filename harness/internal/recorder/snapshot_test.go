package recorder

import (
	"bytes"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func journalInto(t *testing.T, file io.Writer) *Journal {
	t.Helper()
	journal, err := NewJournal(file, trace.Header{})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return journal
}

func TestAJournalGoesOnFromASnapshot(t *testing.T) {
	g, original := NewWithT(t), journalInto(t, io.Discard)
	original.Note("about the first run alone")
	original.Secrets.LearnSecret(&corev1.Secret{StringData: map[string]string{"password": "open-sesame"}})
	original.Programs.Hide("deployments", "ops", "operator")
	original.Add(trace.Event{Rev: 7, Object: &trace.Object{UID: "1", Kind: "DB", Name: "db"}})
	original.Note("the password is open-sesame")
	restore := original.Snapshot(1)
	original.Note("after the snapshot")

	var file bytes.Buffer
	other := journalInto(t, &file)
	restore(other)
	other.Add(trace.Event{Write: &trace.Write{Resource: "deployments", Namespace: "ops", Name: "operator"}})
	other.Note("the password is open-sesame")

	saved, err := trace.Read(&file)
	g.Expect(err).NotTo(HaveOccurred())
	masked := And(HaveField("Note", "the password is "+original.Secrets.Mask("open-sesame")), HaveField("Rev", int64(7)))
	g.Expect(saved.Events).To(HaveExactElements(And(HaveField("Seq", 1), HaveField("Object.Name", "db")), masked, masked))
	g.Expect(other.Count(func(*trace.Object) bool { return true })).To(Equal(1))
}

func TestARestoredWatcherRecordsOnlyWhatDiffers(t *testing.T) {
	g, services := NewWithT(t), schema.GroupVersionResource{Version: "v1", Resource: "services"}
	watcherAt := func(revision string) *Watcher {
		listed := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*storedDB(t, 1, `{}`)}}
		listed.SetResourceVersion(revision)
		listed.Items[0].SetResourceVersion(revision)
		server := fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{services: "ServiceList"})
		server.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, listed, nil })
		watcher := &Watcher{
			Journal: journalInto(t, io.Discard), Objects: server, Scope: Everything{}, Observe: func(*unstructured.Unstructured, int64, bool) {},
			feeds: map[schema.GroupResource]*feed{},
		}
		t.Cleanup(watcher.Stop)
		return watcher
	}
	original, changed, same := watcherAt("2"), watcherAt("3"), watcherAt("2")
	g.Expect(original.Follow(t.Context(), services, false)).To(Succeed())
	restore := original.Snapshot()

	g.Expect(restore(t.Context(), changed)).To(Succeed())
	g.Expect(changed.Journal.Trace().Events).To(HaveExactElements(HaveField("Object.Name", "db")))
	g.Expect(restore(t.Context(), same)).To(Succeed())
	g.Expect(same.Journal.Trace().Events).To(BeEmpty())
}
