package plane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Attach describes a cluster that has nodes of its own.
type Attach struct {
	Kubeconfig string
	// CRDs and Namespaces are those that the steps are known to make. The cluster must not have them yet.
	CRDs, Namespaces []string
	// Temporary says that the cluster will be deleted after the run, so that nothing need be cleared away.
	Temporary bool
}

// attached is a cluster whose controllers can be neither restarted nor watched at work.
type attached struct {
	*attach.Cluster
	config Config
}

func startAttached(ctx context.Context, config Config) (Backend, error) {
	config.Progress("attaching to the cluster")
	journal := config.Journal
	refused := func(reason string) { journal.Doubt(errors.New(reason)) }
	cluster, err := attach.Start(ctx, config.Attach.Kubeconfig, config.Attach.CRDs, config.Attach.Namespaces, refused)
	if err != nil {
		return nil, err
	}
	journal.Home = attach.Home
	journal.Note("pods turned ready at their nodes' own pace, so what an operator does while one is starting may differ from run to run")
	return attached{cluster, config}, nil
}

func (a attached) Site() Site {
	return Site{Config: a.Config, Kubeconfig: a.Kubeconfig(), Scratch: a.Dir, Home: attach.Home, Remote: true}
}

// The nodes and the controllers are the cluster's own, and run already.
func (attached) StartNodes(context.Context, client.Client, func() time.Time, Probe) error { return nil }
func (attached) StartControllers(context.Context) error                                   { return nil }
func (attached) Processes() []int                                                         { return nil }
func (attached) Err() error                                                               { return nil }

// RouteWebhooks does nothing, as the API server cannot reach this machine. A scenario with webhooks is refused before it starts.
func (attached) RouteWebhooks(func(context.Context, string) (net.Conn, error)) {}

// Read knows only of the garbage collector, whose work can be inferred.
func (a attached) Read(context.Context, bool) (activity.Reading, error) {
	return readCollector(a.config.Journal), nil
}

func (a attached) Held(ctx context.Context) (activity.Held, error) {
	pending, moving, err := a.Pending(ctx)
	return activity.Held{Transitions: transitions(pending), Waiting: moving}, err
}

func (attached) Inject(spec trace.FaultSpec) (fault.Injected, error) {
	return fault.Injected{}, fmt.Errorf("real nodes cannot play the fault %s", spec)
}

func (a attached) Stop() error {
	if a.config.Attach.Temporary {
		return a.Leave()
	}
	a.config.Progress("clearing away what the run made")
	return a.Cluster.Stop()
}
