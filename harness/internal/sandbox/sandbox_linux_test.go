package sandbox_test

import (
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
)

func prepare(t *testing.T, spec sandbox.Spec, script string) (*sandbox.Process, func() (string, error)) {
	t.Helper()
	spec.Path, spec.Args, spec.Env = "/bin/sh", []string{"sh", "-c", script}, []string{"PATH=/usr/bin:/bin"}
	spec.Isolate, spec.Hostname, spec.Root, spec.Log = true, "pod", t.TempDir(), filepath.Join(t.TempDir(), "log")
	p, err := sandbox.Prepare(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p, func() (string, error) {
		log, err := os.ReadFile(spec.Log)
		return string(log), err
	}
}

func TestTheProgramSeesAPodsFiles(t *testing.T) {
	g, host := NewWithT(t), t.TempDir()
	for _, name := range []string{"kept", "replaced", "hidden"} {
		g.Expect(os.WriteFile(filepath.Join(host, name), []byte(name+"\n"), 0o600)).To(Succeed())
	}
	p, log := prepare(t, sandbox.Spec{
		Files:  map[string][]byte{host + "/replaced": []byte("new\n"), "/rolldrill-test/deep/file": []byte("deep\n")},
		Hidden: []string{host + "/hidden"},
	}, "cat "+host+"/* /rolldrill-test/deep/file; uname -n; ls /run 2>/dev/null; echo ${HOME-no home}; exit 7")
	g.Expect(p.Start()).To(Succeed())
	g.Eventually(p.Exited, time.Minute).Should(BeTrue())
	g.Expect(log()).To(Equal("kept\nnew\ndeep\npod\nno home\nexit status 7\n"))
	g.Expect(os.ReadFile(host + "/replaced")).To(BeEquivalentTo("replaced\n"))
	g.Expect("/rolldrill-test").NotTo(BeAnExistingFile())
}

func TestTheNetworkIsPrivate(t *testing.T) {
	g := NewWithT(t)
	outside, err := net.Listen("tcp4", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer outside.Close()
	p, _ := prepare(t, sandbox.Spec{}, "true")
	g.Expect(p.Dial(t.Context(), outside.Addr().String())).Error().To(MatchError(ContainSubstring("refused")))

	inside, err := p.Listen(t.Context(), "127.1.0.9:443")
	g.Expect(err).NotTo(HaveOccurred())
	defer inside.Close()
	go func() {
		if conn, err := inside.Accept(); err == nil {
			_, _ = conn.Write([]byte("inside"))
			_ = conn.Close()
		}
	}()
	conn, err := p.Dial(t.Context(), "127.1.0.9:443")
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(io.ReadAll(conn)).To(BeEquivalentTo("inside"))
}

func TestAnyAddressLeadsToTheSandboxItself(t *testing.T) {
	g := NewWithT(t)
	p, _ := prepare(t, sandbox.Spec{}, "true")
	inside, err := p.Listen(t.Context(), ":9030")
	g.Expect(err).NotTo(HaveOccurred())
	defer inside.Close()
	conn, err := p.Dial(t.Context(), "10.96.3.4:9030")
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(inside.Accept()).To(HaveField("LocalAddr().String()", "10.96.3.4:9030"))
}

func TestEachDialIsSeenOnce(t *testing.T) {
	g := NewWithT(t)
	p, _ := prepare(t, sandbox.Spec{}, "true")
	dials := make(chan string, 10)
	watch, err := p.WatchDials(func(to netip.AddrPort) { dials <- to.String() })
	g.Expect(err).NotTo(HaveOccurred())
	defer watch.Close()
	inside, err := p.Listen(t.Context(), ":9030")
	g.Expect(err).NotTo(HaveOccurred())
	defer inside.Close()

	conn, err := p.Dial(t.Context(), "198.18.0.7:9030")
	g.Expect(err).NotTo(HaveOccurred())
	defer conn.Close()
	g.Expect(conn.Write([]byte("data is no dial"))).Error().NotTo(HaveOccurred())
	g.Expect(p.Dial(t.Context(), "192.0.2.1:7000")).Error().To(MatchError(ContainSubstring("refused")))
	g.Eventually(dials, time.Minute).Should(Receive(Equal("198.18.0.7:9030")))
	g.Eventually(dials, time.Minute).Should(Receive(Equal("192.0.2.1:7000")))

	datagrams, err := p.ListenPacket(t.Context(), "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	defer datagrams.Close()
	g.Expect(datagrams.WriteTo([]byte("ping"), &net.UDPAddr{IP: net.IPv4(198, 18, 0, 7), Port: 8125})).Error().NotTo(HaveOccurred())
	g.Eventually(dials, time.Minute).Should(Receive(Equal("198.18.0.7:8125")))
}

func TestASpinningProgramShowsAsRunningUntilStopped(t *testing.T) {
	g := NewWithT(t)
	p, log := prepare(t, sandbox.Spec{}, "(echo spinning; while :; do :; done) & wait")
	running := func() bool { return new(probe.Threads).Running([]int{p.Group()}) }
	g.Eventually(running, time.Minute).Should(BeFalse())
	g.Expect(p.Start()).To(Succeed())
	g.Eventually(log, time.Minute).Should(Equal("spinning\n"))
	g.Expect(running()).To(BeTrue())
	p.Stop()
	g.Expect(running()).To(BeFalse())
}
