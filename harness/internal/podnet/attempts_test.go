package podnet_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/podnet"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
)

// A cluster has the pod shop/db-0 and the Service shop/db, and an operator in the namespace "system".
type cluster struct {
	*podnet.Network
	objects  client.Client
	product  *product
	operator *program
}

func newCluster(t *testing.T) cluster {
	c := cluster{product: &product{}, operator: &program{}, objects: fake.NewClientBuilder().WithObjects(
		&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0"}, Status: corev1.PodStatus{PodIP: "198.18.0.2"}},
		shopService("db"),
	).Build()}
	c.Network = &podnet.Network{Client: c.objects, Product: c.product, Journal: recordertest.NewJournal(t)}
	c.Connect(t.Context(), "operator v1", c.operator)
	NewWithT(t).Expect(c.Join(t.Context(), "operator v1", "system", c.operator)).To(Succeed())
	t.Cleanup(c.operator.stop)
	return c
}

func shopService(name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: corev1.ServiceSpec{ClusterIP: "127.1.0.9"}}
}

func (c cluster) attempts() (lines []string) {
	for _, e := range c.Journal.Trace().Events {
		a := e.Attempt
		lines = append(lines, fmt.Sprintf("%s: %s %s %d %t", a.By, a.Kind, a.Target, a.Port, a.Answered))
	}
	return lines
}

func (c cluster) dial(t *testing.T, addresses ...string) {
	for _, address := range addresses {
		c.operator.dial(netip.MustParseAddrPort(address))
	}
	NewWithT(t).Expect(c.Read(t.Context())).Error().NotTo(HaveOccurred())
}

// queriesFor returns the queries that a pod's resolver makes for a name that does not resolve.
func queriesFor(name string) []string {
	config := dns.ClientConfig{Search: []string{"system.svc.cluster.local", "svc.cluster.local", "cluster.local"}, Ndots: 5}
	return config.NameList(name)
}

// lookUp goes through the search list, and asks for both kinds of address.
func (c cluster) lookUp(t *testing.T, name string) {
	for _, query := range queriesFor(name) {
		c.ask(t, query, dns.TypeA)
		found := c.ask(t, query, dns.TypeAAAA)
		if found {
			return
		}
	}
}

func (c cluster) ask(t *testing.T, query string, kind uint16) (found bool) {
	reply, _, err := (&dns.Client{Timeout: time.Minute}).Exchange(new(dns.Msg).SetQuestion(query, kind), c.operator.resolver.LocalAddr().String())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return reply.Rcode == dns.RcodeSuccess
}

func TestEachDialThatTheProductDoesNotAnswerIsRecorded(t *testing.T) {
	c := newCluster(t)
	c.product.serves = netip.MustParseAddrPort("198.18.0.2:9030")
	c.dial(t, "127.0.0.1:8080", "127.1.0.1:443", "198.18.0.2:9030", "198.18.0.2:7000", "198.18.0.2:7000", "127.1.0.9:443", "192.0.2.1:25")
	NewWithT(t).Expect(c.attempts()).To(Equal([]string{
		"operator v1: dial Pod/shop/db-0 7000 false", "operator v1: dial Pod/shop/db-0 7000 false",
		"operator v1: dial Service/shop/db 443 false", "operator v1: dial 192.0.2.1 25 false",
	}))
}

func TestAnAnswerAtAnyTimeMakesUpForTheOthers(t *testing.T) {
	const service = "127.1.0.9:9030"
	c := newCluster(t)
	c.dial(t, service)
	c.product.serves = netip.MustParseAddrPort(service)
	c.dial(t, service, service)
	c.product.serves = netip.AddrPort{}
	c.dial(t, service)
	NewWithT(t).Expect(c.attempts()).To(Equal([]string{"operator v1: dial Service/shop/db 9030 false", "operator v1: dial Service/shop/db 9030 true"}))
}

func TestALookupIsRecordedUnderTheNameThatWasWanted(t *testing.T) {
	for _, name := range []string{"db.shop", "db.shop.svc", "db.shop.svc.cluster.local", "db.shop.svc.cluster.local."} {
		c := newCluster(t)
		c.lookUp(t, name)
		NewWithT(t).Expect(c.attempts()).To(BeEmpty(), name)
	}
	for name, target := range map[string]string{
		"db": "db", "cache.shop": "cache.shop", "cache.shop.svc.cluster.local": "cache.shop.svc.cluster.local",
		"cache.shop.svc.cluster.local.": "cache.shop.svc.cluster.local", "db-0.peers.shop.svc.cluster.local": "db-0.peers.shop.svc.cluster.local",
		"updates.example.com": "updates.example.com", "updates.example.com.": "updates.example.com",
	} {
		c := newCluster(t)
		c.lookUp(t, name)
		c.lookUp(t, name)
		line := "operator v1: lookup " + target + " 0 false"
		NewWithT(t).Expect(c.attempts()).To(Equal([]string{line, line}), name)
	}
}

func TestANameThatResolvesLaterIsAnswered(t *testing.T) {
	g, c := NewWithT(t), newCluster(t)
	c.lookUp(t, "cache.shop")
	g.Expect(c.objects.Create(t.Context(), shopService("cache"))).To(Succeed())
	c.lookUp(t, "cache.shop")
	g.Expect(c.attempts()).To(Equal([]string{"operator v1: lookup cache.shop 0 false", "operator v1: lookup cache.shop 0 true"}))
}

func TestAFullNameInTheOperatorsOwnNamespaceIsOneName(t *testing.T) {
	c := newCluster(t)
	c.lookUp(t, "db-0.peers.system.svc.cluster.local")
	NewWithT(t).Expect(c.attempts()).To(Equal([]string{"operator v1: lookup db-0.peers 0 false"}))
}

func TestLookupsOfOneNameMayOverlap(t *testing.T) {
	c := newCluster(t)
	for _, query := range queriesFor("db.shop.svc.cluster.local") {
		c.ask(t, query, dns.TypeA)
		c.ask(t, query, dns.TypeA)
	}
	NewWithT(t).Expect(c.attempts()).To(BeEmpty())
}
