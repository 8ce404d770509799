package attach

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

// guarded is a Cluster in front of an API server on which only the names that begin with "old" exist.
type guarded struct {
	*WithT
	cluster *Cluster
	client  *http.Client
	// writes counts those that reached the server.
	writes   atomic.Int32
	refusals []string
}

// The server stands behind a path prefix, as with some cluster managers.
const prefix = "/clusters/one"

func startGuarded(t *testing.T) *guarded {
	g := &guarded{WithT: NewWithT(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodGet:
			g.writes.Add(1)
			w.WriteHeader(http.StatusCreated)
			fmt.Fprint(w, `{"metadata":{"name":"new"}}`)
		case strings.Contains(r.URL.Path, "/old"):
			fmt.Fprint(w, `{"apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata","metadata":{"name":"old"}}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	var err error
	g.cluster, err = newCluster(&rest.Config{Host: server.URL + prefix}, func(reason string) { g.refusals = append(g.refusals, reason) })
	g.Expect(err).NotTo(HaveOccurred())
	g.client, err = rest.HTTPClientFor(g.cluster.Config)
	g.Expect(err).NotTo(HaveOccurred())
	return g
}

func (g *guarded) send(method, path string) (status int) {
	req, err := http.NewRequest(method, g.cluster.Config.Host+path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	resp, err := g.client.Do(req)
	g.Expect(err).NotTo(HaveOccurred())
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestWritesToWhatWasThereBeforeAreRefused(t *testing.T) {
	g := startGuarded(t)
	writes := []struct{ method, path string }{
		{http.MethodDelete, "/api/v1/namespaces/old"},
		{http.MethodPost, "/api/v1/namespaces/old/configmaps"},
		{http.MethodPatch, "/apis/rbac.authorization.k8s.io/v1/clusterroles/old"},
		{http.MethodDelete, "/api/v1/nodes"},
		{http.MethodPut, "/debug/flags/v"},
	}
	for _, w := range writes {
		g.Expect(g.send(w.method, w.path)).To(Equal(http.StatusForbidden), "%v", w)
	}
	g.Expect(g.send(http.MethodPost, "/api/v1/namespaces/old/events")).To(Equal(http.StatusForbidden))
	g.Expect(g.refusals).To(HaveLen(len(writes)), "a refused event is not worth a report")
	g.Expect(g.writes.Load()).To(BeZero())
	g.Expect(g.send(http.MethodGet, "/api/v1/namespaces/old")).To(Equal(http.StatusOK))
}

func TestTheRunMayWriteInANamespaceThatItCreated(t *testing.T) {
	g := startGuarded(t)
	const configMaps = "/api/v1/namespaces/new/configmaps"
	g.Expect(g.send(http.MethodPost, "/api/v1/namespaces?dryRun=All")).To(Equal(http.StatusCreated))
	g.Expect(g.send(http.MethodPost, configMaps)).To(Equal(http.StatusForbidden), "a dry run creates nothing")

	g.Expect(g.send(http.MethodPost, "/api/v1/namespaces")).To(Equal(http.StatusCreated))
	g.Expect(g.send(http.MethodPost, configMaps)).To(Equal(http.StatusCreated))
}

func TestAnApplyThatCreatesAnObjectOwnsIt(t *testing.T) {
	g := startGuarded(t)
	g.Expect(g.send(http.MethodPatch, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/new")).To(Equal(http.StatusCreated))
	g.Expect(g.cluster.Owns(crdResource.GroupResource(), "", "new")).To(BeTrue())
	g.Expect(g.cluster.Owns(namespaceResource.GroupResource(), "", "new")).To(BeFalse())
}
