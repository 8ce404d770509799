package drill

import (
	"context"
	"math"
	"net/http"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/internal/evidence"
	"github.com/rolldrill/rolldrill/harness/internal/fault"
	"github.com/rolldrill/rolldrill/harness/internal/helm"
	"github.com/rolldrill/rolldrill/harness/internal/history"
	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/plane"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// timeout bounds each of the harness's own requests and waits. It is longer than the patience, so that
// a step which is stuck gives its own reason first.
func (c Config) timeout() time.Duration { return c.Patience + time.Minute }

func startBackend(ctx context.Context, config Config) (plane.Backend, error) {
	var readyFor time.Duration
	if config.Profile.ReadyFor != nil {
		readyFor = config.Profile.ReadyFor.Duration
	}
	maxRealHold := config.Profile.TimerHorizon.Duration
	if config.WaitTimers {
		maxRealHold = math.MaxInt64
	}
	backend := plane.Config{
		Binaries: config.Binaries, CRDs: install.AtBoot(config.FirstRelease), Attach: config.Attach, ReadyFor: readyFor, MaxRealHold: maxRealHold,
		Timeout: config.timeout(), Journal: config.Journal, Progress: config.Progress,
	}
	if config.Shared.From != nil {
		backend.From = config.Shared.From.backend
	}
	return plane.Start(ctx, backend)
}

// boot makes the other parts, on a backend that is running, and starts to record.
func (d *Drill) boot(ctx context.Context) error {
	if err := wire(ctx, d); err != nil {
		return err
	}
	if err := d.watcher.Start(ctx); err != nil {
		return err
	}
	for _, name := range d.config.Kinds {
		kind, err := d.clients.FindKind(name)
		if err != nil {
			return err
		}
		if err := d.watcher.Follow(ctx, kind.Resource, false); err != nil {
			return err
		}
	}
	return d.watcher.FollowWritten(ctx)
}

// wire makes the parts and joins them together.
func wire(ctx context.Context, d *Drill) error {
	config, site := d.config, d.backend.Site()
	clients, err := kube.New(site.Config, site.Home, config.timeout(), func(next http.RoundTripper) http.RoundTripper {
		return proxy.NewTap(proxy.Client{Name: trace.ByScenario, Role: trace.RoleScenario}, d.journal, next)
	})
	if err != nil {
		return err
	}
	d.clients = clients
	if err := d.startNetwork(ctx); err != nil {
		return err
	}
	if err := d.backend.StartNodes(ctx, clients.Admin, d.operatorTime, d.database.Probe); err != nil {
		return err
	}
	if err := d.makeWatcher(); err != nil {
		return err
	}

	d.history = history.New(d.journal)
	d.faults = &fault.Set{Journal: d.journal}
	d.evidence = &evidence.Tracker{History: d.history, Namespace: clients.Namespace, AlwaysWrites: config.Profile.AlwaysWrites}
	d.installer = install.New(clients, d.journal, d.backend, config.timeout())
	if err := d.installer.CRDs.AppliedAtBoot(site.CRDs); err != nil {
		return err
	}
	d.helm = &helm.Helm{Server: site.Config, Clients: clients, Journal: d.journal, Scratch: site.Scratch, Timeout: config.timeout()}
	d.programs = program.NewSupervisor(program.Config{
		Server: site.Config, Clients: clients, Journal: d.journal, Scratch: site.Scratch, RealNodes: site.Remote, Timeout: config.timeout(),
		Sandbox: config.Sandbox, NoDatabase: config.Profile.Database == "" || !config.Sandbox,
		SetUp: d.setUpProgram, Containers: d.network.Containers,
	})
	d.closers = append(d.closers, func() error {
		d.programs.StopAll()
		return nil
	})
	d.backend.RouteWebhooks(d.programs.Webhooks.Dial)
	d.settler = d.newSettler()
	return nil
}

// operatorTime is for the parts that are made before the settler. They ask only once there are pods.
func (d *Drill) operatorTime() time.Time { return d.settler.Now() }

func (d *Drill) makeWatcher() error {
	server := d.backend.Site().Config
	objects, err := dynamic.NewForConfig(server)
	if err != nil {
		return err
	}
	names, err := metadata.NewForConfig(server)
	if err != nil {
		return err
	}
	d.watcher = &recorder.Watcher{
		Journal: d.journal, Objects: objects, Metadata: names, Discovery: d.clients.Discovery,
		Scope: d.backend, Observe: observer(d.database, d.network),
	}
	d.closers = append(d.closers, func() error {
		d.watcher.Stop()
		return nil
	})
	return nil
}

func (d *Drill) newSettler() *settle.Settler {
	var threads probe.Threads
	lateWebhooks := func(ctx context.Context) (activity.Held, error) {
		ctx, cancel := context.WithTimeout(ctx, d.config.timeout())
		defer cancel()
		return d.programs.Webhooks.Held(ctx, d.settler.Now(), d.programs.Clocks().Obstacle() == "")
	}
	var ahead time.Duration
	if d.config.Shared.From != nil {
		ahead = max(time.Until(d.config.Shared.From.now), 0)
	}
	return settle.New(settle.Config{
		Clock: settle.WallClock{}, OperatorClock: d.programs.Clocks(), History: d.history, CaughtUp: d.watcher.CaughtUp,
		Running:       func() bool { return threads.Running(append(d.programs.Processes(), d.backend.Processes()...)) },
		Signals:       []settle.Signal{d.history.ReadGenerations, d.network.Read, d.programs.Read},
		CostlySignals: []settle.Signal{d.readControllers},
		// The database comes first, since the kubelet asks it about the pods.
		Gates: []settle.Gate{d.database.Held, d.backend.Held, d.network.Held, d.awaitTool, lateWebhooks},

		ForgetRequests: func() {
			d.programs.ForgetRequests()
			d.network.ForgetCalls()
		},
		ReleaseWatches: d.programs.Faults.ReleaseWatches,
		MissingProof:   d.evidence.Missing,
		Supervise:      d.supervise,
		Releasing:      idleRecorder(d.journal, d.backend.Site().Remote),
		Progress:       d.config.Progress,

		Patience: d.config.Patience, TimerHorizon: d.config.Profile.TimerHorizon.Duration,
		WaitTimers: d.config.WaitTimers, Remote: d.backend.Site().Remote, Seed: d.config.Seed, Ahead: ahead,
	})
}

func (d *Drill) readControllers(ctx context.Context) (activity.Reading, error) {
	return d.backend.Read(ctx, d.programs.AnyHasListed(discoveryv1.SchemeGroupVersion.WithResource("endpointslices")))
}
