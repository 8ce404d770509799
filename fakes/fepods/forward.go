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
func (f *Fleet) Forward(forward Forwarder) { f.forward = forward }

func (f *Fleet) reach(ctx context.Context, at endpoint, port string) (string, error) {
	address, err := f.forward(ctx, at.pod, at.process.Port(port))
	if err != nil && ctx.Err() == nil {
		f.reports.Doubt(fmt.Sprintf("no port-forward to pod %s: %v", at.pod, err))
	}
	return address, err
}

// forwardSQL gives each statement a connection of its own.
func (f *Fleet) forwardSQL(ctx context.Context, at endpoint, statement string) (*fesim.Table, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	address, err := f.reach(ctx, at, "query_port")
	if err != nil {
		return nil, err
	}
	o, err := dial(ctx, address, at.database.Password())
	if err != nil {
		return nil, onTheWire(err)
	}
	defer o.close()
	table, err := o.query(ctx, statement)
	return table, onTheWire(err)
}

func (f *Fleet) forwardHTTP(ctx context.Context, at endpoint, near net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	address, err := f.reach(ctx, at, "http_port")
	if err != nil {
		return
	}
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}
