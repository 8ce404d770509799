package proxy

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func TestARelayServesOnlyItsKubeconfig(t *testing.T) {
	g := NewWithT(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer upstream.Close()
	file := filepath.Join(t.TempDir(), "kubeconfig")
	stop, err := Relay(&rest.Config{Host: upstream.URL}, http.DefaultTransport, file)
	g.Expect(err).NotTo(HaveOccurred())
	defer stop()
	config, err := clientcmd.BuildConfigFromFlags("", file)
	g.Expect(err).NotTo(HaveOccurred())

	status := func(config *rest.Config) int {
		c, err := rest.HTTPClientFor(config)
		g.Expect(err).NotTo(HaveOccurred())
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+"/version", nil)
		g.Expect(err).NotTo(HaveOccurred())
		resp, err := c.Do(req)
		g.Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		return resp.StatusCode
	}
	g.Expect(status(config)).To(Equal(http.StatusNoContent), "the relay's own token goes no further")
	g.Expect(status(rest.AnonymousClientConfig(config))).To(Equal(http.StatusUnauthorized))
}
