package envtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"
)

// Dialer connects to an address that the API server asks for.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// egress is the API server's only way out, to webhooks, pods or anything else but etcd.
type egress struct {
	server *http.Server
	dial   atomic.Pointer[Dialer]
	config string
}

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - {name: cluster, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
  - {name: controlplane, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}}
`

// Route has the API server's outgoing connections made by dial. Until then it can make none.
func (p *ControlPlane) Route(dial Dialer) { p.egress.dial.Store(&dial) }

func newEgress(dir string) (*egress, error) {
	socket := filepath.Join(dir, "egress")
	// An abstract name cannot outgrow the limit on a socket's path.
	if runtime.GOOS == "linux" {
		socket = "@rolldrill-" + rand.Text()
	}
	e := &egress{config: filepath.Join(dir, "egress.yaml")}
	if err := os.WriteFile(e.config, fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	e.server = &http.Server{Handler: e, ReadHeaderTimeout: time.Minute}
	go func() { _ = e.server.Serve(listener) }()
	return e, nil
}

func (e *egress) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dial := e.dial.Load()
	if dial == nil || r.Method != http.MethodConnect {
		http.Error(w, "no route", http.StatusBadGateway)
		return
	}
	upstream, err := (*dial)(r.Context(), r.RequestURI)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer upstream.Close()
	downstream, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer downstream.Close()
	fmt.Fprint(downstream, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, downstream)
	}()
	_, _ = io.Copy(downstream, upstream)
}
