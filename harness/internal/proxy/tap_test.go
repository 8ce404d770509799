package proxy

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const operator = "operator v2"

// A canned server gives one answer to every request.
type canned struct {
	code int
	body string
}

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.WriteHeader(c.code)
	_, _ = w.WriteString(c.body)
	return w.Result(), nil
}

var (
	fine      = canned{http.StatusOK, "{}"}
	forbidden = canned{http.StatusForbidden, `{"kind":"Status"}`}
	unserved  = canned{http.StatusNotFound, "404 page not found"}
)

func newOperatorTap(journal *recorder.Journal) *Tap {
	return NewTap(Client{Name: operator, Role: trace.RoleOperator}, journal, nil)
}

// ask sends a request, given as a method and a path, to a server with that answer.
func ask(t *testing.T, tap *Tap, line string, answer canned) {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	tap.next = answer
	resp, err := tap.RoundTrip(httptest.NewRequest(method, path, nil))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	_ = resp.Body.Close()
}

func attemptsIn(events []trace.Event) []string {
	var lines []string
	for _, e := range events {
		if e.Attempt == nil {
			continue
		}
		line := string(e.Attempt.Kind) + " " + e.Attempt.Request + " " + e.Attempt.Target
		if e.Attempt.Answered {
			line = "answered " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWhichAnswersEndAnAttempt(t *testing.T) {
	const (
		nodes, listNodes = "GET /api/v1/nodes", "forbidden list nodes "
		dbs, listDBs     = "GET /apis/example.com/v1/dbs", "unserved list dbs.example.com "
		group, discover  = "GET /apis/example.com/v1", "unserved discover example.com "
	)
	type turn struct {
		line   string
		answer canned
	}
	for name, c := range map[string]struct {
		turns []turn
		want  []string
	}{
		"the same request, once":     {[]turn{{nodes, forbidden}, {nodes, forbidden}, {nodes, fine}, {nodes, fine}}, []string{listNodes, listNodes, "answered " + listNodes}},
		"a watch that lists":         {[]turn{{nodes, forbidden}, {nodes + "?watch=true&sendInitialEvents=true", fine}}, []string{listNodes, "answered " + listNodes}},
		"no plain watch":             {[]turn{{nodes, forbidden}, {nodes + "?watch=true", fine}}, []string{listNodes}},
		"no server error":            {[]turn{{nodes, forbidden}, {nodes, canned{code: 503}}}, []string{listNodes}},
		"no other version":           {[]turn{{dbs, unserved}, {"GET /apis/example.com/v2/dbs", fine}}, []string{listDBs}},
		"an informer is left behind": {[]turn{{dbs, fine}, {dbs + "?watch=true", unserved}, {dbs, unserved}}, nil},
		"a group that appears":       {[]turn{{group, unserved}, {dbs, fine}}, []string{discover, "answered " + discover}},
		"a group that has gone":      {[]turn{{dbs, fine}, {group, unserved}}, nil},
		"a built-in version":         {[]turn{{"GET /apis/autoscaling/v2beta2", unserved}}, nil},
		"a write is not left behind": {[]turn{{dbs, fine}, {"DELETE /apis/example.com/v1/dbs/a", unserved}}, []string{"unserved delete dbs.example.com a"}},
	} {
		journal := recordertest.NewJournal(t)
		tap := newOperatorTap(journal)
		for _, turn := range c.turns {
			ask(t, tap, turn.line, turn.answer)
		}
		NewWithT(t).Expect(attemptsIn(journal.Trace().Events)).To(Equal(c.want), name)
	}
}

func TestAnAttemptOutlivesItsProcess(t *testing.T) {
	journal := recordertest.NewJournal(t)
	killed := newOperatorTap(journal)
	ask(t, killed, "GET /api/v1/nodes", forbidden)
	killed.attempts.close()
	ask(t, killed, "GET /api/v1/pods", forbidden)
	ask(t, NewTap(Client{Name: trace.ByScenario, Role: trace.RoleScenario}, journal, nil), "GET /api/v1/pods", forbidden)
	ask(t, newOperatorTap(journal), "GET /api/v1/nodes", fine)
	NewWithT(t).Expect(attemptsIn(journal.Trace().Events)).To(HaveExactElements("forbidden list nodes ", "answered forbidden list nodes "))
}

func TestAWatchOfAKindThatHasGoneIsForgotten(t *testing.T) {
	g, tap := NewWithT(t), newOperatorTap(recordertest.NewJournal(t))
	ask(t, tap, "GET /apis/example.com/v1/dbs?watch=true", fine)
	ask(t, tap, "GET /api/v1/pods?watch=true", fine)
	ask(t, tap, "GET /apis/example.com/v1/dbs", unserved)
	g.Expect(tap.Watches()).To(ConsistOf(HaveField("Resource", "pods")))
}

func TestATapKnowsWhatHasBeenListed(t *testing.T) {
	g, tap := NewWithT(t), newOperatorTap(recordertest.NewJournal(t))
	pods := schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	ask(t, tap, "GET /api/v1/services", fine)
	g.Expect(tap.HasListed(pods)).To(BeFalse())
	ask(t, tap, "GET /api/v1/namespaces/shop/pods", fine)
	g.Expect(tap.HasListed(pods)).To(BeTrue())
}

func TestRequestsIntoContainersAreAttempts(t *testing.T) {
	journal := recordertest.NewJournal(t)
	journal.Home = "home"
	server := &Server{Tap: newOperatorTap(journal)}
	for _, path := range []string{"pods/a/exec?command=ls&command=-l&command=/data", "pods/a/log", "services/https:a:80/proxy/api/health"} {
		server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/v1/namespaces/home/"+path, nil))
	}
	NewWithT(t).Expect(attemptsIn(journal.Trace().Events)).To(HaveExactElements(
		"exec ls -l /data Pod/default/a", "exec pods/log Pod/default/a", "exec services/proxy GET /api/health Service/default/a"))
}

func TestASecretMasksACommandButNoRequest(t *testing.T) {
	journal := recordertest.NewJournal(t)
	tap := newOperatorTap(journal)
	ask(t, tap, "GET /api/v1/namespaces/a/secrets/b", canned{http.StatusOK, `{"stringData":{"password":"secret"}}`})
	ask(t, tap, "GET /api/v1/secrets", forbidden)
	(&Server{Tap: tap}).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/api/v1/namespaces/a/pods/b/exec?command=secret", nil))
	NewWithT(t).Expect(attemptsIn(journal.Trace().Events)).To(HaveExactElements("forbidden list secrets ", HavePrefix("exec [masked")))
}

func TestWhatADeleteCollectionRecords(t *testing.T) {
	const items = `{"items":[{"metadata":{"name":"a","uid":"u","resourceVersion":"9","ownerReferences":[{"uid":"o"}]}},
		{"metadata":{"name":"b","deletionTimestamp":"2026-01-01T00:00:00Z","finalizers":["f"]}}]}`
	for body, want := range map[string][]trace.Write{
		items:               {{Name: "a", UID: "u", Owner: "o"}, {Name: "b", Unchanged: true}},
		`{"items":null}`:    {{Unchanged: true}},
		`{"kind":"Status"}`: {{}},
	} {
		g, journal := NewWithT(t), recordertest.NewJournal(t)
		ask(t, newOperatorTap(journal), "DELETE /api/v1/namespaces/ns/pods", canned{http.StatusOK, body})
		events := journal.Trace().Events
		g.Expect(events).To(HaveLen(len(want)))
		for i, w := range want {
			w.By, w.Verb, w.Resource, w.Namespace, w.Code = operator, "deletecollection", "pods", "ns", http.StatusOK
			g.Expect(*events[i].Write).To(Equal(w))
		}
	}
}

func TestAWriteWhoseReplyCannotBeReadIsADoubt(t *testing.T) {
	journal := recordertest.NewJournal(t)
	ask(t, newOperatorTap(journal), "PATCH /api/v1/namespaces/ns/pods/a", canned{http.StatusOK, "\x01"})
	NewWithT(t).Expect(journal.Trace().Events).To(ContainElement(HaveField("Doubt", ContainSubstring("cannot be read"))))
}

func TestTheScenariosWriteSaysWhetherImportScrubbedIt(t *testing.T) {
	word := redact.NewScrubber(&profile.Profile{}, nil).Mask("a secret")
	for value, want := range map[string]bool{word: true, base64.StdEncoding.EncodeToString([]byte(word)): true, "redacted": false} {
		g, journal := NewWithT(t), recordertest.NewJournal(t)
		tap := NewTap(Client{Name: trace.ByScenario, Role: trace.RoleScenario}, journal, fine)
		resp, err := tap.RoundTrip(httptest.NewRequest(http.MethodPatch, "/api/v1/namespaces/a/secrets/b", strings.NewReader(`{"data":{"k":"`+value+`"}}`)))
		g.Expect(err).NotTo(HaveOccurred())
		_ = resp.Body.Close()
		g.Expect(journal.Trace().Events).To(ConsistOf(HaveField("Write.Scrubbed", want)), value)
	}
}

func TestOnlyAnApplyWithContainersIsMarked(t *testing.T) {
	const template = `{"spec":{"template":{"spec":{"containers":[{"name":"db"}]}}}}`
	for _, c := range []struct {
		contentType, body string
		want              bool
	}{
		{"application/apply-patch+yaml", template, true},
		{"application/apply-patch+yaml", `{"spec":{"replicas":3}}`, false},
		{"application/merge-patch+json", template, false},
	} {
		g, journal := NewWithT(t), recordertest.NewJournal(t)
		req := httptest.NewRequest(http.MethodPatch, "/apis/apps/v1/namespaces/a/statefulsets/b", strings.NewReader(c.body))
		req.Header.Set("Content-Type", c.contentType)
		resp, err := NewTap(Client{Name: operator, Role: trace.RoleOperator}, journal, fine).RoundTrip(req)
		g.Expect(err).NotTo(HaveOccurred())
		_ = resp.Body.Close()
		g.Expect(journal.Trace().Events).To(ConsistOf(HaveField("Write.Apply", c.want)), c.body)
	}
}
