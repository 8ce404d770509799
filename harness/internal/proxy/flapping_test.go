package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyAListThatHasFlappedKeepsItsOrder(t *testing.T) {
	g := NewWithT(t)
	var d damper
	sent := func(status string, progress int) string {
		req := httptest.NewRequest(http.MethodPut, "/things/a/status", strings.NewReader(`{"status":`+status+`}`))
		g.Expect(d.damp(req, "things", progress)).Error().NotTo(HaveOccurred())
		body, _ := io.ReadAll(req.Body)
		return strings.TrimSuffix(strings.TrimPrefix(string(body), `{"status":`), "}")
	}
	orders := []string{`{"fe":{"up":["a","b"]},"next":[1,2]}`, `{"fe":{"up":["b","a"]},"next":[1,2]}`}
	for i := range 20 {
		g.Expect(sent(orders[i%2], i)).To(Equal(orders[i%2]), "with progress in between, an order may mean something")
	}
	for i := range proofOfFlapping {
		g.Expect(sent(orders[i%2], 19)).To(Equal(orders[i%2]))
	}
	g.Expect(sent(orders[1], 19)).To(Equal(orders[0]))
	for _, status := range []string{
		`{"fe":{"up":["b","a"]},"next":[2,1]}`, `{"fe":{"up":["a","c"]},"next":[2,1]}`, `{"fe":{"up":["c","a"]},"next":[2,1],"phase":"ok"}`, `{"fe":{"up":["a"]},"next":[2,1],"phase":"ok"}`,
	} {
		g.Expect(sent(status, 19)).To(Equal(status))
	}
}
