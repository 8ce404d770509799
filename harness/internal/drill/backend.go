package drill

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
)

// Attach describes a cluster with nodes of its own, in place of envtest.
type Attach struct {
	Kubeconfig string
	// CRDs and Namespaces are those that the steps are known to make.
	CRDs, Namespaces []string
	// Doomed says that the cluster will be deleted, so that nothing need be cleared away.
	Doomed bool
	// FEPods has the FEs in the pods answer SQL.
	FEPods bool
}

// A backend is a control plane and its nodes.
type backend interface {
	// Processes are the process groups that it has on this machine, and Err names one that has exited.
	Processes() []int
	Err() error
	Kubeconfig() string
	Stop() error
	// Pending returns the transitions that are being held. moving describes a pod that will go on by itself, or is "".
	Pending(context.Context) (pending []kubelet.Transition, moving string, err error)
	// startControllers has the controllers cover the CRDs that exist, and queues says what work they have.
	startControllers(context.Context) error
	queues(context.Context) (probe.Queues, error)
}

// A site is how a backend is reached.
type site struct {
	config *rest.Config
	// scratch is a folder that goes with the backend.
	scratch string
	// home stands for the namespace that a scenario calls "default".
	home string
}

func (d *Drill) boot(ctx context.Context) error {
	if d.Attach != nil {
		return d.attach(ctx)
	}
	d.Progress("starting the control plane")
	plane, err := envtest.Start(ctx, d.Binaries)
	if err != nil {
		return fmt.Errorf("starting the control plane: %w", err)
	}
	d.backend, d.site = simulated{plane, d}, site{plane.Config, plane.Dir, corev1.NamespaceDefault}
	plane.Route(d.routes.dial)
	if err := d.newClients(); err != nil {
		return err
	}
	if d.kubelet, err = kubelet.New(ctx, d.admin, d.note); err == nil && d.Profile.ReadyFor != nil {
		d.kubelet.ReadyFor = d.Profile.ReadyFor.Duration
	}
	return err
}

func (d *Drill) attach(ctx context.Context) (err error) {
	d.Progress("attaching to the cluster")
	if d.cluster, err = attach.Start(ctx, d.Attach.Kubeconfig, d.Attach.CRDs, d.Attach.Namespaces, d.doubt); err != nil {
		return err
	}
	d.backend, d.site = attached{d.cluster, d}, site{d.cluster.Config, d.cluster.Dir, attach.Home}
	d.Journal.Home = attach.Home
	d.note("pods turned ready at their nodes' own pace, so what an operator does while one is starting may differ from run to run")
	return d.newClients()
}

// namespace returns the control plane's name for one of the scenario's, or for none.
func (d *Drill) namespace(name string) string {
	if cmp.Or(name, corev1.NamespaceDefault) == corev1.NamespaceDefault {
		return d.home
	}
	return name
}

// simulated is envtest, with the gated kubelet for nodes.
type simulated struct {
	*envtest.ControlPlane
	drill *Drill
}

func (s simulated) Pending(ctx context.Context) ([]kubelet.Transition, string, error) {
	pending, err := s.drill.kubelet.Pending(ctx)
	if !s.drill.kubelet.Holding() {
		return pending, "", err
	}
	// However long the scenario holds a pod, that is no lack of progress.
	s.drill.timers.progressAt = time.Now()
	return pending, "a pod is being held", err
}

// startControllers returns once the controllers have read the state of the world: until then their queues look idle.
func (s simulated) startControllers(ctx context.Context) error {
	if err := s.StartControllers(ctx); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, s.drill.Patience+time.Minute, true, func(ctx context.Context) (bool, error) {
		queues, err := s.queues(ctx)
		return queues.Done["serviceaccount"] > 0 && queues.Done["garbage_collector_graph_changes"] > 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controllers to start work: %w", err)
	}
	return nil
}

func (s simulated) queues(ctx context.Context) (probe.Queues, error) {
	ctx, cancel := context.WithTimeout(ctx, s.drill.Patience+time.Minute)
	defer cancel()
	resp, err := s.ControllerMetrics(ctx)
	if err != nil {
		return probe.Queues{}, err
	}
	defer resp.Body.Close()
	return probe.ReadQueues(resp.Body)
}

// attached is a cluster whose controllers can be neither restarted nor watched at work.
type attached struct {
	*attach.Cluster
	drill *Drill
}

func (attached) Processes() []int                       { return nil }
func (attached) Err() error                             { return nil }
func (attached) startControllers(context.Context) error { return nil }

// queues infers the garbage collector's, which may take a minute to learn of a new kind.
func (a attached) queues(context.Context) (q probe.Queues, _ error) {
	if orphan := a.drill.Journal.Orphan(); orphan != "" {
		q.Busy = "garbage collection of " + orphan
	}
	return q, nil
}

func (a attached) Stop() error {
	if a.drill.Attach.Doomed {
		return a.Leave()
	}
	a.drill.Progress("clearing away what the run made")
	return a.Cluster.Stop()
}
