package proxy

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAServerThatIsNotReadyGetsOneTryBetweenTwoJumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, w := NewWithT(t), &retryWait{}
		comeBackLater := http.Header{"Retry-After": {"1"}}
		w.observe(http.Header{})
		g.Expect(w.pending()).To(BeFalse())

		w.observe(comeBackLater)
		time.Sleep(time.Second)
		g.Expect(w.pending()).To(BeTrue())
		w.observe(comeBackLater)
		time.Sleep(serverRetry - time.Second)
		g.Expect(w.pending()).To(BeFalse(), "a client that keeps asking does not keep the wait going")

		w.timePassed()
		g.Expect(w.pending()).To(BeFalse())
		w.observe(comeBackLater)
		w.timePassed()
		g.Expect(w.pending()).To(BeTrue(), "a jump that was under way does not end the wait")
	})
}

func TestTheProxyNotesThatTheServerIsNotReady(t *testing.T) {
	g := NewWithT(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "storage is (re)initializing", http.StatusTooManyRequests)
	}))
	t.Cleanup(upstream.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	server, err := Serve(listener, &rest.Config{Host: upstream.URL}, Client{Name: operator, Role: trace.RoleOperator}, recordertest.NewJournal(t))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(server.Close)

	server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/apis/example.com/v2/dbs?watch=true", nil))
	g.Expect(server.retry.used).To(BeTrue())
	server.TimePassed()
	g.Expect(server.retry.used).To(BeFalse())
}
