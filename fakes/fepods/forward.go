package fepods

import (
	"context"
	"fmt"
	"io"
	"net"

	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// Forwarder returns an address that leads to a port of a pod, until ctx ends.
type Forwarder func(ctx context.Context, pod types.NamespacedName, port string) (address string, err error)

// Forward has the FE in each pod answer for itself. Statements are still reported, but no member is.
// Call it before Observe.
func (f *Fleet) Forward(forward Forwarder) {
	f.forwarder = nil
	if forward != nil {
		f.forwarder = &podForwarder{portForward: forward, doubt: f.reports.Doubt}
	}
}

// A podForwarder passes statements and HTTP requests on to the real FE in a pod.
type podForwarder struct {
	portForward Forwarder
	doubt       func(string)
}

// address opens a port-forward to the port that a key of fe.conf stands for.
func (f *podForwarder) address(ctx context.Context, at endpoint, portKey string) (string, error) {
	address, err := f.portForward(ctx, at.pod, at.process.Port(portKey))
	if err != nil && ctx.Err() == nil {
		f.doubt(fmt.Sprintf("no port-forward to pod %s: %v", at.pod, err))
	}
	return address, err
}

// exec runs a statement over a connection of its own.
func (f *podForwarder) exec(ctx context.Context, at endpoint, statement string) (*fesim.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	address, err := f.address(ctx, at, "query_port")
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, address, at.database.Password())
	if err != nil {
		return nil, toServerError(err)
	}
	defer conn.close()
	table, err := conn.query(ctx, statement)
	return table, toServerError(err)
}

// proxyHTTP copies bytes between a client and the FE's HTTP port until either side closes.
func (f *podForwarder) proxyHTTP(ctx context.Context, at endpoint, downstream net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	address, err := f.address(ctx, at, "http_port")
	if err != nil {
		return
	}
	upstream, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, downstream)
	}()
	_, _ = io.Copy(downstream, upstream)
}
