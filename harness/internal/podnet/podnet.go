// Package podnet is the cluster's network as a program in the sandbox sees it. It resolves the names
// of Services and pods, leads the operator's connections to the model of the product, and records each
// lookup and each dial that gets no real answer.
package podnet

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/pods"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Sandbox is the private network of a program that is about to start.
type Sandbox interface {
	Listen(ctx context.Context, address string) (net.Listener, error)
	ListenPacket(ctx context.Context, address string) (net.PacketConn, error)
	// WatchDials calls a function, from another goroutine, for each connection that is tried in it and each datagram that is sent.
	WatchDials(func(netip.AddrPort)) (io.Closer, error)
	// OnStop has a function called when the program is stopped.
	OnStop(func())
	// Kill ends the program as a crash would.
	Kill()
}

// Network serves the programs of one run. Its methods are for one goroutine.
type Network struct {
	// Client reads the pods, the Services and their endpoints.
	Client  client.Reader
	Product pods.Product
	Journal *recorder.Journal

	attempts attemptLog
	dials    dialQueue
	// owners names what has or had each address, as the target of an attempt.
	owners map[string]string
	// lookups counts the DNS queries that await their answer.
	lookups atomic.Int64

	// connection is nil while no program is connected to the product.
	connection *connection

	// mu guards kills, which the product's goroutines count down.
	mu    sync.Mutex
	kills []*kill
}

type connection struct {
	name string
	pods.Session
}

// A kill is a killAtSQL fault. It counts down the statements that may still run, and fires at zero.
type kill struct{ left atomic.Int64 }

// Join puts a program on the network until it is stopped: its DNS queries are answered, and its dials are watched.
// The trace knows the program by name, and its pod is in a namespace.
func (n *Network) Join(ctx context.Context, name, namespace string, program Sandbox) error {
	conn, err := program.ListenPacket(ctx, net.JoinHostPort(sandbox.Resolver, "53"))
	if err != nil {
		return err
	}
	program.OnStop(func() { _ = conn.Close() })
	go newResolver(n, name, namespace).serve(ctx, conn)

	watch, err := program.WatchDials(func(to netip.AddrPort) { n.dials.add(dial{by: name, to: to}) })
	if err != nil {
		return err
	}
	program.OnStop(func() { _ = watch.Close() })
	return nil
}

// Connect has the product answer a program until it is stopped. The trace knows the program by name.
func (n *Network) Connect(ctx context.Context, name string, program Sandbox) {
	executed := func() {
		if n.countStatement() {
			program.Kill()
		}
	}
	session := n.Product.Serve(ctx, pods.Client{Name: name, Listen: program.Listen, Executed: executed})
	n.connection = &connection{name, session}
	program.OnStop(func() {
		n.connection = nil
		session.Close()
	})
}

// Read is the signal of the calls to pods. It also records the dials since the last reading.
func (n *Network) Read(ctx context.Context) (activity.Reading, error) {
	if err := n.recordDials(ctx); err != nil {
		return activity.Reading{}, err
	}
	switch {
	case n.connection != nil && n.connection.Busy():
		return activity.Reading{Busy: n.connection.name + " has a statement in flight"}, nil
	case n.lookups.Load() > 0:
		return activity.Reading{Busy: "a name is being looked up"}, nil
	}
	return activity.Reading{}, nil
}

// Held is the gate of the product.
func (n *Network) Held(context.Context) (activity.Held, error) {
	return activity.Held{Transitions: n.Product.Held()}, nil
}

// InjectKill plays a killAtSQL fault. It outlives the program, so it counts the statements of the next one too.
func (n *Network) InjectKill(spec trace.FaultSpec) fault.Injected {
	k := &kill{}
	k.left.Store(int64(spec.KillAtSQL))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kills = append(n.kills, k)
	return fault.Injected{Lift: func() { n.lift(k) }, Fired: func() bool { return k.left.Load() <= 0 }}
}

func (n *Network) lift(k *kill) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.kills = slices.DeleteFunc(n.kills, func(other *kill) bool { return other == k })
}

// countStatement reports whether a fault has the sender killed at the statement that has just run.
func (n *Network) countStatement() (due bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, k := range n.kills {
		left := k.left.Add(-1)
		due = due || left == 0
	}
	return due
}
