package plane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// simulated is envtest, with the gated kubelet for nodes. All that is in it is the run's.
type simulated struct {
	recorder.Everything
	config  Config
	plane   *envtest.ControlPlane
	kubelet *kubelet.Kubelet
	work    controllerWork
	// server is the plane's config, with the provider in its transport.
	server   *rest.Config
	provider *provider
}

func startSimulated(ctx context.Context, config Config) (Backend, error) {
	config.Progress("starting the control plane")
	plane, hasCRDs, err := bootPlane(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("starting the control plane: %w", err)
	}
	if !hasCRDs {
		config.CRDs = envtest.CRDs{}
	}
	s := &simulated{config: config, plane: plane}
	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("setting up the control plane: %w", err), plane.Stop())
	}
	return s, nil
}

// bootPlane also reports whether the control plane has the CRDs that were asked for.
func bootPlane(ctx context.Context, config Config) (plane *envtest.ControlPlane, hasCRDs bool, err error) {
	if config.From == nil {
		return envtest.StartCached(ctx, config.Binaries, config.CRDs)
	}
	plane, err = config.From.plane.Start(ctx, config.Binaries)
	return plane, false, err
}

// setUp adds what an administrator would have added to a bare control plane.
func (s *simulated) setUp(ctx context.Context) error {
	authority, err := proxy.Authority()
	if err != nil {
		return err
	}
	s.plane.ProxyCA = authority

	admin, err := client.New(s.plane.Config, client.Options{Scheme: scheme.Scheme})
	if err != nil {
		return err
	}
	s.server = rest.CopyConfig(s.plane.Config)
	s.provider = newProvider(admin, s.config.Journal)
	s.server.Wrap(s.provider.wrap)
	if s.config.From != nil {
		s.config.From.provider(s.provider)
		return nil
	}
	return admin.Create(ctx, defaultStorageClass())
}

func (s *simulated) Site() Site {
	return Site{
		Config: s.server, Kubeconfig: s.plane.Kubeconfig(), Scratch: s.plane.Dir, Home: corev1.NamespaceDefault, CRDs: s.config.CRDs.Manifests,
	}
}

func (s *simulated) StartNodes(ctx context.Context, c client.Client, now func() time.Time, health Probe) error {
	k, err := kubelet.New(ctx, c, s.config.Journal.Note)
	if err != nil {
		return err
	}
	k.ReadyFor = s.config.ReadyFor
	k.Now = now
	k.Probe = health
	k.NeedsStorageClasses = true
	if s.config.From != nil {
		s.config.From.kubelet(k)
	}
	s.kubelet = k
	return nil
}

// StartControllers returns once the controllers have read the state of the world. Until then their queues would look idle.
func (s *simulated) StartControllers(ctx context.Context) error {
	if err := s.plane.StartControllers(ctx); err != nil {
		return err
	}
	s.work = controllerWork{}
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, s.config.Timeout, true, func(ctx context.Context) (bool, error) {
		queues, err := s.queues(ctx)
		return queues.Done["serviceaccount"] > 0 && queues.Done["garbage_collector_graph_changes"] > 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controllers to start work: %w", err)
	}
	return nil
}

func (s *simulated) RouteWebhooks(dial func(context.Context, string) (net.Conn, error)) {
	s.plane.Route(dial)
}

func (s *simulated) Read(ctx context.Context, slicesAreRead bool) (activity.Reading, error) {
	if collector := readCollector(s.config.Journal); collector.Busy != "" {
		return collector, nil
	}
	queues, err := s.queues(ctx)
	if err != nil {
		return activity.Reading{}, err
	}
	return s.work.read(queues, time.Now(), slicesAreRead), nil
}

func (s *simulated) queues(ctx context.Context) (activity.Queues, error) {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	resp, err := s.plane.ControllerMetrics(ctx)
	if err != nil {
		return activity.Queues{}, err
	}
	defer resp.Body.Close()
	return probe.ReadQueues(resp.Body)
}

func (s *simulated) Held(ctx context.Context) (activity.Held, error) {
	pending, err := s.kubelet.Pending(ctx)
	if err != nil {
		return activity.Held{}, err
	}
	held := activity.Held{Transitions: transitions(pending)}
	if s.kubelet.Holding() {
		held.Waiting = "a pod is being held"
		held.OnPurpose = true
		held.Timed = max(s.kubelet.HeldUntil().Sub(s.kubelet.Now()), 0)
	}
	return held, nil
}

func (s *simulated) Inject(spec trace.FaultSpec) (fault.Injected, error) {
	hold := time.Duration(spec.Seconds) * time.Second
	f := &kubelet.Fault{Hold: hold, RealHold: min(hold, s.config.MaxRealHold)}
	if spec.Kind() == trace.FaultNeverReady {
		f.Image = spec.Value()
	} else {
		f.Pod = spec.Value()
	}
	s.kubelet.SetFault(f, true)
	return fault.Injected{Lift: func() { s.kubelet.SetFault(f, false) }, Fired: f.Fired.Load}, nil
}

func (s *simulated) PortForward(context.Context, types.NamespacedName, string) (string, error) {
	return "", errors.New("a simulated pod has no port to forward to")
}

func (s *simulated) Processes() []int { return s.plane.Processes() }
func (s *simulated) Err() error       { return s.plane.Err() }
func (s *simulated) Stop() error      { return s.plane.Stop() }
