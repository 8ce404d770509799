package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyARequestThatWasNotMadeLatelyIsDistinct(t *testing.T) {
	g, m := NewWithT(t), &meter{}
	begin := func(method, url string) (landed func()) {
		r := httptest.NewRequest(method, url, nil)
		info, err := requests.NewRequestInfo(r)
		g.Expect(err).NotTo(HaveOccurred())
		return m.begin(r, info)
	}
	const pods = "/api/v1/namespaces/shop/pods"
	landed := begin(http.MethodGet, pods+"?labelSelector=db%3Da")
	g.Expect(m.Traffic()).To(Equal(Traffic{InFlight: 1, Distinct: 1}))
	landed()
	landed()
	begin(http.MethodGet, pods+"?labelSelector=db%3Da&resourceVersion=7")()
	begin(http.MethodPatch, "/api/v1/namespaces/shop/events/db.17")()
	g.Expect(m.Traffic()).To(Equal(Traffic{Distinct: 1}))

	begin(http.MethodGet, pods+"?labelSelector=db%3Db")()
	m.ForgetRequests()
	begin(http.MethodGet, pods+"?labelSelector=db%3Db")()
	g.Expect(m.Traffic()).To(Equal(Traffic{Distinct: 3}))
}

func TestALeaseIsInFlightButItsWatchIsNot(t *testing.T) {
	g, m := NewWithT(t), &meter{}
	const leases = "/apis/coordination.k8s.io/v1/leases"
	m.beginBackground(httptest.NewRequest(http.MethodGet, leases+"?watch=true", nil))
	landed := m.beginBackground(httptest.NewRequest(http.MethodGet, leases, nil))
	g.Expect(m.Traffic()).To(Equal(Traffic{Background: 1}))
	landed()
	g.Expect(m.Traffic()).To(BeZero())
}
