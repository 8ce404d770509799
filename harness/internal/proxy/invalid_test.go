package proxy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestARefusedWriteNamesItsFields(t *testing.T) {
	const (
		live = `{"podManagementPolicy":"OrderedReady","replicas":3,"serviceName":"db","volumeClaimTemplates":[{"apiVersion":"v1","kind":"PersistentVolumeClaim",` +
			`"metadata":{"name":"data"},"spec":{"resources":{"requests":{"storage":"1Gi"}},"volumeMode":"Filesystem"},"status":{"phase":"Pending"}}]}`
		claims    = `"volumeClaimTemplates":[{"metadata":{"name":"data"},"spec":{"resources":{"requests":{"storage":"2Gi"}}}}]`
		larger    = `{"spec":{"replicas":5,"serviceName":"db",` + claims + `}}`
		immutable = `{"field":"spec","message":"Forbidden: updates to statefulset spec for fields other than 'replicas', 'template' and 'updateStrategy' are forbidden"}`
	)
	var set appsv1.StatefulSet
	NewWithT(t).Expect(json.Unmarshal([]byte(larger), &set)).To(Succeed())
	raw, _ := set.Marshal()
	wrapped, _ := (&runtime.Unknown{Raw: raw}).Marshal()

	storage := []trace.InvalidField{{Path: "spec.volumeClaimTemplates[0].spec.resources.requests.storage", Old: "1Gi", New: "2Gi"}}
	for _, c := range []struct {
		name, contentType, body, cause string
		want                           []trace.InvalidField
	}{
		{"an update", "application/json", larger, immutable, storage},
		{"in protobuf", "application/vnd.kubernetes.protobuf", protobufPrefix + string(wrapped), immutable, storage},
		{"an apply", "application/apply-patch+yaml", larger, immutable, storage},
		{"a merge patch", "application/strategic-merge-patch+json", `{"spec":{` + claims + `}}`, immutable, storage},
		{"a null", "application/merge-patch+json", `{"spec":{"serviceName":null}}`, immutable, []trace.InvalidField{{Path: "spec.serviceName", Old: "db"}}},
		{"a JSON patch", "application/json-patch+json", `[{"op":"add","path":"/spec/serviceName"},{"op":"add","path":"/spec/replicas"}]`, immutable,
			[]trace.InvalidField{{Path: "spec.serviceName"}}},
		{"a body that cannot be read", "application/json", "{", immutable, []trace.InvalidField{{Path: "spec"}}},
		{"a field that the server names", "application/json", larger, `{"field":"spec.replicas"}`, []trace.InvalidField{{Path: "spec.replicas"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, journal := NewWithT(t), recordertest.NewJournal(t)
			recordertest.Add(journal, trace.Object{Kind: "StatefulSet", Namespace: "shop", Name: "db", UID: "u", Spec: json.RawMessage(live)})
			tap := newOperatorTap(journal)
			tap.next = canned{http.StatusUnprocessableEntity, `{"kind":"Status","details":{"causes":[` + c.cause + `]}}`}
			method := http.MethodPut
			if strings.Contains(c.contentType, "patch") {
				method = http.MethodPatch
			}
			request := httptest.NewRequest(method, "/apis/apps/v1/namespaces/shop/statefulsets/db", bytes.NewBufferString(c.body))
			request.Header.Set("Content-Type", c.contentType)
			response, err := tap.RoundTrip(request)
			g.Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			g.Expect(journal.Trace().Events[1].Write.Invalid).To(Equal(c.want))
		})
	}
}
