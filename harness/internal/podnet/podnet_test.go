package podnet_test

import (
	"context"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/miekg/dns"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/rolldrill/rolldrill/harness/internal/podnet"
	"github.com/rolldrill/rolldrill/harness/internal/pods"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A program stands for one in a sandbox. Its resolver listens on a free port of loopback.
type program struct {
	podnet.Sandbox
	resolver net.PacketConn
	dial     func(netip.AddrPort)
	onStop   []func()
	kills    int
}

func (p *program) ListenPacket(context.Context, string) (conn net.PacketConn, err error) {
	p.resolver, err = net.ListenPacket("udp", "127.0.0.1:0")
	return p.resolver, err
}

func (p *program) WatchDials(dialled func(netip.AddrPort)) (io.Closer, error) {
	p.dial = dialled
	return io.NopCloser(nil), nil
}

func (p *program) OnStop(f func()) { p.onStop = append(p.onStop, f) }
func (p *program) Kill()           { p.kills++ }

func (p *program) stop() {
	for _, f := range p.onStop {
		f()
	}
}

// A product remembers its client, and has a statement in flight for as long as that is connected.
type product struct {
	pods.None
	client pods.Client
	open   bool
	// serves is the one address at which it answers.
	serves netip.AddrPort
}

func (p *product) Serve(_ context.Context, client pods.Client) pods.Session {
	p.client, p.open = client, true
	answers := func(to netip.AddrPort) bool { return to == p.serves }
	return pods.Session{Busy: func() bool { return true }, Answers: answers, Close: func() { p.open = false }}
}

func TestAConnectionEndsWithItsProgram(t *testing.T) {
	g, db, operator := NewWithT(t), &product{}, &program{}
	network := &podnet.Network{Product: db}
	network.Connect(t.Context(), "operator v1", operator)
	g.Expect(network.Read(t.Context())).To(HaveField("Busy", "operator v1 has a statement in flight"))
	operator.stop()
	g.Expect(db.open).To(BeFalse())
	g.Expect(network.Read(t.Context())).To(BeZero())
}

func TestEachKillFiresOnceAtItsOwnStatement(t *testing.T) {
	g, db, operator := NewWithT(t), &product{}, &program{}
	network := &podnet.Network{Product: db}
	network.Connect(t.Context(), "operator v1", operator)
	db.client.Executed()
	second := network.InjectKill(trace.FaultSpec{KillAtSQL: 2})
	fifth := network.InjectKill(trace.FaultSpec{KillAtSQL: 5})

	var kills []int
	for range 3 {
		db.client.Executed()
		kills = append(kills, operator.kills)
	}
	g.Expect(kills).To(Equal([]int{0, 1, 1}))
	fifth.Lift()
	for range 3 {
		db.client.Executed()
	}
	g.Expect(operator.kills).To(Equal(1))
	g.Expect([]bool{second.Fired(), fifth.Fired()}).To(Equal([]bool{true, false}))
}

func TestDNS(t *testing.T) {
	g, operator := NewWithT(t), &program{}
	service := func(name, ip string) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: corev1.ServiceSpec{ClusterIP: ip}}
	}
	endpoint := func(host, ip string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{Hostname: &host, Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: &ready}}
	}
	network := &podnet.Network{Journal: recordertest.NewJournal(t), Client: fake.NewClientBuilder().WithObjects(service("db", "127.1.0.9"), service("peers", "None"), &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "peers-1", Labels: map[string]string{discoveryv1.LabelServiceName: "peers"}},
		Endpoints:  []discoveryv1.Endpoint{endpoint("db-0", "127.2.0.1", true), endpoint("db-1", "127.2.0.2", false), endpoint("db-2", "127.2.0.3", true)},
	}).Build()}
	g.Expect(network.Join(t.Context(), "operator v1", "system", operator)).To(Succeed())
	defer operator.stop()

	client := &dns.Client{Timeout: time.Minute}
	for name, want := range map[string][]string{
		"DB.ns.svc.cluster.local.":         {"127.1.0.9"},
		"peers.ns.svc.cluster.local.":      {"127.2.0.1", "127.2.0.3"},
		"db-2.peers.ns.svc.cluster.local.": {"127.2.0.3"},
		"db-1.peers.ns.svc.cluster.local.": nil,
		"absent.ns.svc.cluster.local.":     nil,
		"example.com.":                     nil,
	} {
		reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(name, dns.TypeA), operator.resolver.LocalAddr().String())
		g.Expect(err).NotTo(HaveOccurred())
		var addresses []string
		for _, answer := range reply.Answer {
			addresses = append(addresses, answer.(*dns.A).A.String())
		}
		g.Expect(addresses).To(Equal(want), name)
		g.Expect(reply.Rcode == dns.RcodeNameError).To(Equal(want == nil), name)
	}
}
