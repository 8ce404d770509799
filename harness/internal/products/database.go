package products

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Database is a model that speaks SQL. It records its statements and members itself, and a scenario can act on it.
type Database interface {
	pods.Product
	// Follow is shown each change to an object, before Observe is called for it. Those of one kind come in order.
	Follow(object *unstructured.Unstructured, rev int64, gone bool)
	// Exec runs a statement of the scenario in the cluster to which a pod belongs. No fault stops it.
	Exec(ctx context.Context, pod types.NamespacedName, statement string) error
	// Lead makes the member in a pod the leader.
	Lead(ctx context.Context, pod types.NamespacedName) error
	// Probe tells a simulated kubelet whether the process in a pod is ready, or has exited.
	Probe(*corev1.Pod) kubelet.Health
	// Held is the gate of what the database would do next by itself, such as finish draining a member.
	Held(context.Context) (activity.Held, error)
	// Inject plays a fault of the kind unreachable, failSQL or hangSQL.
	Inject(trace.FaultSpec) (fault.Injected, error)
	// Expose serves each cluster on loopback until the context ends. It returns the addresses by cluster.
	Expose(context.Context) map[string]string
	Close() error
}

// Config is what a database needs of the run.
type Config struct {
	Client  client.Reader
	Journal *recorder.Journal
	// Executed is called after each statement of a program has run, and before the program sees the answer.
	Executed func(by string)
	// Now is the operator's clock, and CatchUp the profile's.
	Now     func() time.Time
	CatchUp time.Duration
	// Probed says that a kubelet will follow Probe.
	Probed bool
	// Address, if not "", is that of a real database, which then answers every statement.
	Address string
	// PortForward, if not nil, leads to a port of a real pod. The pods then answer for themselves.
	PortForward func(ctx context.Context, pod types.NamespacedName, port string) (address string, err error)
}

// StartDatabase returns the one that a profile names, which may be none.
func StartDatabase(ctx context.Context, name string, config Config) (Database, error) {
	switch name {
	case "":
		return noDatabase{}, nil
	case "starrocks":
		return startStarRocks(ctx, config)
	default:
		return nil, fmt.Errorf("there is no model of the database %q", name)
	}
}

// noDatabase stands for that of a profile which has none.
type noDatabase struct{}

var errNoDatabase = errors.New("the profile has no database")

func (noDatabase) Observe(pods.Cluster) (pods.State, error) { return pods.State{}, nil }

func (noDatabase) Answer(pods.Cluster, pods.Call) (pods.Reply, error) {
	return pods.Reply{}, pods.ErrUnanswered
}

func (noDatabase) Follow(*unstructured.Unstructured, int64, bool) {}

func (noDatabase) Exec(context.Context, types.NamespacedName, string) error { return errNoDatabase }

func (noDatabase) Lead(context.Context, types.NamespacedName) error { return errNoDatabase }

func (noDatabase) Probe(*corev1.Pod) kubelet.Health { return kubelet.Health{} }

func (noDatabase) Held(context.Context) (activity.Held, error) { return activity.Held{}, nil }

func (noDatabase) Inject(trace.FaultSpec) (fault.Injected, error) {
	return fault.Injected{}, errNoDatabase
}

func (noDatabase) Expose(context.Context) map[string]string { return nil }

func (noDatabase) Close() error { return nil }
