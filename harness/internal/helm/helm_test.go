package helm

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestEachVersionOfHelmGetsOnlyTheFlagsThatItHas(t *testing.T) {
	g := NewWithT(t)
	g.Expect(versionFlags(semver.MustParse("v3.16.4"), false)).To(BeEmpty())
	g.Expect(versionFlags(semver.MustParse("v3.17.0"), false)).To(ConsistOf("--take-ownership"))
	g.Expect(versionFlags(semver.MustParse("v4.2.0+build"), true)).To(ConsistOf("--server-side=false"))
}

func TestTheEnvironmentCannotLeadHelmElsewhere(t *testing.T) {
	kept := withoutClusterSettings([]string{"HELM_KUBEAPISERVER=x", "HELM_KUBECONTEXT=x", "HELM_DRIVER=sql", "KUBECONFIG=x", "HELM_CACHE_HOME=x", "PATH=x"})
	NewWithT(t).Expect(kept).To(HaveExactElements("HELM_CACHE_HOME=x", "PATH=x"))
}

func TestAChangeOfValuesAloneIsTheUsers(t *testing.T) {
	g := NewWithT(t)
	chart := func(path string) *release.Release {
		return &release.Release{Label: "db 2", Chart: &release.Chart{Name: "db", Path: path}}
	}
	g.Expect((&Helm{}).writer(chart("a"))).To(Equal("chart db 2"))
	g.Expect((&Helm{loaded: chart("a")}).writer(chart("b"))).To(Equal("chart db 2"))
	g.Expect((&Helm{loaded: chart("a")}).writer(chart("a"))).To(Equal(trace.ByScenario))
}

func TestWhatHelmPrintsIsRead(t *testing.T) {
	g := NewWithT(t)
	g.Expect(lastError("level=WARN msg=x\nError: UPGRADE FAILED: no\n")).To(Equal("UPGRADE FAILED: no"))
	g.Expect(renderedText([]byte(`{"manifest":"a: 1","hooks":[{"path":"db/templates/h.yaml","manifest":"b: 2"}]}`))).
		To(Equal("a: 1\n---\n# Source: db/templates/h.yaml\nb: 2"))
}

// A spy answers each request with its code, and says under its name what it was sent.
type spy struct {
	name string
	code int
	seen *string
}

func (s spy) RoundTrip(req *http.Request) (*http.Response, error) {
	*s.seen = strings.TrimSpace(s.name + " " + req.Method + " " + req.URL.RawQuery)
	return &http.Response{StatusCode: s.code, Body: io.NopCloser(strings.NewReader(`{"message":"field is immutable"}`))}, nil
}

func send(t *testing.T, r *router, method, path, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, "https://127.0.0.1"+path, strings.NewReader(body))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	resp, err := r.RoundTrip(req)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	_ = resp.Body.Close()
}

const (
	apps     = "/apis/apps/v1/namespaces/shop/"
	webhooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
)

func TestOnlyWhatRunsOrCallsAProgramIsADryRun(t *testing.T) {
	var seen string
	r := &router{
		release: &release.Release{Workload: &input.Manifest{GVK: schema.GroupVersionKind{Kind: "StatefulSet"}, Name: "operator"}},
		server:  spy{"server", http.StatusOK, &seen}, recorded: spy{"recorded", http.StatusOK, &seen},
	}
	for _, c := range []struct{ method, path, body, want string }{
		{"POST", "/api/v1/namespaces/shop/configmaps", `{"metadata":{"name":"c"}}`, "recorded POST"},
		{"POST", "/api/v1/namespaces/shop/secrets", "k8s\x00sh.helm.release.v1.db.v1", "server POST"},
		{"DELETE", "/api/v1/namespaces/shop/secrets/sh.helm.release.v1.db.v1", "", "server DELETE"},
		{"POST", apps + "deployments", `{"metadata":{"name":"ui"}}`, "server POST dryRun=All"},
		{"DELETE", apps + "deployments/ui", "", "recorded DELETE"},
		{"POST", apps + "statefulsets", `{"metadata":{"name":"store"}}`, "recorded POST"},
		{"POST", apps + "statefulsets", `{"metadata":{"name":"operator"}}`, "server POST dryRun=All"},
		{"PATCH", apps + "statefulsets/operator", `{}`, "server GET"},
		{"POST", webhooks, `{"metadata":{"name":"w"}}`, "server POST dryRun=All"},
		{"POST", webhooks, `{"metadata":{"name":"w","annotations":{"helm.sh/hook":"post-install"}}}`, "recorded POST"},
	} {
		send(t, r, c.method, c.path, c.body)
		NewWithT(t).Expect(seen).To(Equal(c.want), "%s %s %s", c.method, c.path, c.body)
	}
}

func TestARefusedDryRunIsRecordedThoughTheWorkloadIsHidden(t *testing.T) {
	journal := recordertest.NewJournal(t)
	journal.Programs.Hide("deployments", "shop", "operator")
	r := &router{release: &release.Release{}, writer: "chart db 2", journal: journal, server: spy{"server", http.StatusUnprocessableEntity, new(string)}}
	send(t, r, "PATCH", apps+"deployments/operator", "{}")
	NewWithT(t).Expect(journal.Trace().Events).To(ConsistOf(HaveField("Write", And(HaveField("By", "chart db 2"), HaveField("Message", "field is immutable")))))
}
