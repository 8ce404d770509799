// Package pods says what a model of a product must do for the product's pods to answer.
// Package products has the models, and package podnet leads a program's connections to them.
package pods

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Product is a model of what runs in the pods. It records what it is asked, and how its members change.
type Product interface {
	// Observe is shown each change to an object. Those of one resource come in order.
	Observe(object *unstructured.Unstructured, rev int64, gone bool)
	// Serve answers one client until the session is closed. Only one session is open at a time.
	Serve(context.Context, Client) Session
	// Exec runs a statement of the scenario in the cluster to which a pod belongs. No fault stops it.
	Exec(ctx context.Context, pod types.NamespacedName, statement string) error
	// Held returns what the product would do next by itself, such as finish draining a member.
	Held() []activity.Transition
	// Inject plays a fault of the kind unreachable, failSQL or hangSQL.
	Inject(trace.FaultSpec) (fault.Injected, error)
	// Expose serves each cluster on loopback until the context ends. It returns the addresses by cluster.
	Expose(context.Context) map[string]string
	Close() error
}

// Client is a program that has a network of its own.
type Client struct {
	// Name is how the trace knows it.
	Name string
	// Listen opens a TCP port in its network.
	Listen func(ctx context.Context, address string) (net.Listener, error)
	// Executed is called after each of its statements has run, and before it sees the answer.
	Executed func()
}

// Session is a product's service to one client.
type Session struct {
	// Busy reports whether the client is waiting for an answer.
	Busy func() bool
	// Answers reports whether a connection to an address gets the answer that the product would give, be that a refusal.
	Answers func(netip.AddrPort) bool
	// Close ends the client's connections.
	Close func()
}

// None is the Product of a profile that has no database. Its pods answer nothing.
type None struct{}

var errNoDatabase = errors.New("the profile has no database")

// Observe does nothing.
func (None) Observe(*unstructured.Unstructured, int64, bool) {}

// Serve opens no port.
func (None) Serve(context.Context, Client) Session {
	return Session{Busy: func() bool { return false }, Answers: func(netip.AddrPort) bool { return false }, Close: func() {}}
}

// Exec fails.
func (None) Exec(context.Context, types.NamespacedName, string) error { return errNoDatabase }

// Held returns nothing.
func (None) Held() []activity.Transition { return nil }

// Inject fails.
func (None) Inject(trace.FaultSpec) (fault.Injected, error) { return fault.Injected{}, errNoDatabase }

// Expose returns no address.
func (None) Expose(context.Context) map[string]string { return nil }

// Close does nothing.
func (None) Close() error { return nil }
