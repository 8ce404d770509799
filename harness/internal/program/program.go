// Package program runs operators, their companions and tools, each in a sandbox and behind the recording proxy.
package program

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Program is one process of a release.
type Program struct {
	// Name is how the trace knows it, such as "operator v1.11.0".
	Name    string
	Role    trace.Role
	Release *release.Release
	// Namespace is what the control plane calls that of the release's pod.
	Namespace string

	// pod is the one in which it seems to run, as that was when it started.
	pod     *corev1.Pod
	process *sandbox.Process
	proxy   *proxy.Server

	config Config
	admin  client.Client
	// log is the file that gets its output.
	log string
	// certificates are the files with which it serves webhooks, if the release has any.
	certificates map[string][]byte

	// clock is not used for a tool, which keeps its own time.
	clock programClock

	mounts  mounts
	metrics *metrics
	killed  atomic.Bool
	onStop  []func()
}

// start builds the program's surroundings, and runs it. If it fails, the caller must stop the program.
func (p *Program) start(ctx context.Context, proxyClient proxy.Client) error {
	token, err := p.token(ctx, p.Release.Pod.Spec.ServiceAccountName, "")
	if err != nil {
		return err
	}
	setting, err := newSetting(p, token)
	if err != nil {
		return err
	}
	p.mounts = mounts{journal: p.config.Journal, events: len(p.config.Journal.Trace().Events)}
	spec, err := setting.build(ctx)
	if err != nil {
		return err
	}
	p.mounts.volumes, spec.Log = setting.volumes, p.log
	p.process, err = sandbox.Prepare(spec)
	if err != nil {
		return err
	}
	p.OnStop(p.process.Stop)
	address, err := p.serveAPI(ctx, proxyClient)
	if err != nil {
		return err
	}
	// Some operators read ~/.kube/config before they try the in-cluster settings, or know nothing else.
	if err := proxy.WriteKubeconfig(kubeconfigIn(setting.home), address, token, p.Namespace); err != nil {
		return err
	}
	p.metrics, err = p.newMetrics(ctx)
	if err != nil {
		return err
	}
	if err := p.config.SetUp(ctx, p); err != nil {
		return err
	}
	if p.Role == trace.RoleTool {
		return p.process.Start()
	}
	p.OnStop(p.clock.close)
	return p.clock.start(p.process, setting.command.File, !setting.runsFromHost())
}

// serveAPI puts the recording proxy within the program's reach, and returns its address there.
func (p *Program) serveAPI(ctx context.Context, proxyClient proxy.Client) (string, error) {
	address := "127.0.0.1:0"
	if p.config.Sandbox {
		address = net.JoinHostPort(proxy.ServiceIP, "443")
	}
	listener, err := p.process.Listen(ctx, address)
	if err != nil {
		return "", err
	}
	p.proxy, err = proxy.Serve(listener, p.config.Server, proxyClient, p.config.Journal)
	if err != nil {
		return "", errors.Join(err, listener.Close())
	}
	p.OnStop(p.proxy.Close)
	return listener.Addr().String(), nil
}

// token returns a token of a service account in the program's namespace. It makes the account if need be.
// An audience of "" is the API server.
func (p *Program) token(ctx context.Context, name, audience string) (string, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name}}
	if err := p.admin.Create(ctx, account); client.IgnoreAlreadyExists(err) != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	if audience != "" {
		request.Spec.Audiences = []string{audience}
	}
	err := p.admin.SubResource("token").Create(ctx, account, request)
	return request.Status.Token, err
}

// Address returns the address of the program's pod. It is new at each start.
func (p *Program) Address() netip.Addr { return netip.MustParseAddr(p.pod.Status.PodIP) }

// Listen opens a TCP port in the program's network.
func (p *Program) Listen(ctx context.Context, address string) (net.Listener, error) {
	return p.process.Listen(ctx, address)
}

// ListenPacket opens a UDP port in the program's network.
func (p *Program) ListenPacket(ctx context.Context, address string) (net.PacketConn, error) {
	return p.process.ListenPacket(ctx, address)
}

// WatchDials calls a function with the destination of each connection that is tried in the program's network.
func (p *Program) WatchDials(dialled func(netip.AddrPort)) (io.Closer, error) {
	return p.process.WatchDials(dialled)
}

// TakeTouched returns the UIDs that the program has written, or read by name, since the last call.
func (p *Program) TakeTouched() []string { return p.proxy.TakeTouched() }

// Watches returns the watches that the program has opened.
func (p *Program) Watches() []*request.RequestInfo { return p.proxy.Watches() }

// Supersede is for an operator whose chart is about to be upgraded. It is frozen until thaw is called, so that no race
// decides how much of the upgrade it sees. The new chart need not grant it its rights, so refusals are no longer doubts.
func (p *Program) Supersede() (thaw func()) {
	p.proxy.ForgiveAttempts()
	return p.proxy.Freeze()
}

// OnStop has a function called when the program is stopped, after those that were given before it.
func (p *Program) OnStop(f func()) { p.onStop = append(p.onStop, f) }

func (p *Program) stop() {
	for _, f := range p.onStop {
		f()
	}
	p.onStop = nil
}

// Kill ends the program as a crash would, for a fault. It is safe for concurrent use.
func (p *Program) Kill() {
	p.killed.Store(true)
	p.process.Stop()
}

// Finished reports whether the program has exited by itself, and not for a fault.
func (p *Program) Finished() bool { return p.process.Exited() && !p.killed.Load() }

// Succeeded reports whether a program that has exited did so with status 0.
func (p *Program) Succeeded() bool {
	log, _ := os.ReadFile(p.log)
	return strings.HasSuffix(string(log), "exit status 0\n")
}

// DeleteLocks deletes the leader locks of a stopped program, so that its successor need not wait for them to expire.
func (p *Program) DeleteLocks(ctx context.Context) error {
	return deleteLocks(ctx, p.admin, p.proxy.Locks())
}

func deleteLocks(ctx context.Context, admin client.Client, locks []proxy.Lock) error {
	for _, lock := range locks {
		object := &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: lock.APIVersion, Kind: lock.Kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: lock.Namespace, Name: lock.Name},
		}
		if err := admin.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
