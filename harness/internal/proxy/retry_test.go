package proxy

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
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
