// Package plane has the backends on which a run is played. The simulated one is a private control plane
// with simulated nodes, and the attached one is a cluster that has nodes of its own.
package plane

import (
	"context"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Backend is a control plane with its nodes.
type Backend interface {
	Site() Site
	// Scope says which of its objects are the run's.
	recorder.Scope

	// StartNodes makes it ready to run pods, whose holds count on the clock that is given, and whose
	// health the probe tells. Call it once, before all that follows.
	StartNodes(ctx context.Context, c client.Client, now func() time.Time, probe Probe) error
	// StartControllers has the controllers cover the CRDs that exist now.
	StartControllers(context.Context) error
	// RouteWebhooks has the API server reach webhooks through dial.
	RouteWebhooks(dial func(ctx context.Context, address string) (net.Conn, error))

	// Read is the signal of the controllers. slicesAreRead says that a program reads EndpointSlices, which must then be up to date.
	Read(ctx context.Context, slicesAreRead bool) (activity.Reading, error)
	// Held is the gate of the nodes.
	Held(context.Context) (activity.Held, error)
	// Inject plays a fault that needs nodes.
	Inject(trace.FaultSpec) (fault.Injected, error)
	// PortForward returns an address that leads to a port of a pod, until the context ends.
	PortForward(ctx context.Context, pod types.NamespacedName, port string) (address string, err error)

	// Snapshot saves what it holds now, but for faults. It goes on running.
	Snapshot(context.Context) (*Snapshot, error)

	// Processes returns the process groups that it has on this machine.
	Processes() []int
	// Err says why it cannot go on, as when one of its processes has exited.
	Err() error
	// Stop takes away all that the run made.
	Stop() error
}

// Probe is a model of the product, as simulated nodes ask it. nil finds every pod healthy.
type Probe = func(*corev1.Pod) kubelet.Health

// Site says how a backend is reached, and what it is like.
type Site struct {
	// Config has the rights of an administrator, and Kubeconfig is the path of a file that has them too.
	Config     *rest.Config
	Kubeconfig string
	// Scratch is a folder that is removed with the backend. Processes log to NAME.log in it.
	Scratch string
	// Home is the namespace that stands for the one that a scenario calls "default".
	Home string
	// CRDs has the manifests of those that were applied before it was handed over.
	CRDs [][]byte
	// Remote says that the controllers and the nodes are out of sight.
	Remote bool
}

// Config chooses a backend and sets it up.
type Config struct {
	// Binaries is the folder with the programs of a simulated backend.
	Binaries string
	// CRDs are those that a simulated backend should have from its start.
	CRDs envtest.CRDs
	// From, if not nil, is what a simulated backend holds at its start, in place of CRDs.
	From *Snapshot
	// Attach, if not nil, takes the place of Binaries.
	Attach *Attach

	// ReadyFor is how long a simulated pod seems to have been ready when it turns so.
	ReadyFor time.Duration
	// MaxRealHold is how much of a held fault also passes in real time, for an operator that reads timestamps.
	MaxRealHold time.Duration
	// Timeout bounds each wait for the controllers.
	Timeout  time.Duration
	Journal  *recorder.Journal
	Progress func(string)
}

// Start boots a backend, or attaches to one.
func Start(ctx context.Context, config Config) (Backend, error) {
	envtest.Hush()
	if config.Attach != nil {
		return startAttached(ctx, config)
	}
	return startSimulated(ctx, config)
}

func transitions(pending []kubelet.Transition) []activity.Transition {
	var converted []activity.Transition
	for _, t := range pending {
		converted = append(converted, activity.Transition{Verb: t.Verb, Name: t.Name, Apply: t.Apply})
	}
	return converted
}
