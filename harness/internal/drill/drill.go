// Package drill plays a scenario's steps on a control plane, and journals what happens.
package drill

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/attach"
	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/fakes/fepods"
	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/probe"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Config is a checked scenario, and how to play it.
type Config struct {
	Profile *profile.Profile
	// Epilogue follows Steps, and is not judged.
	Steps, Epilogue []Step
	// Kinds are further built-in kinds to record.
	Kinds   []string
	Journal *recorder.Journal

	// Binaries is the control plane's folder, and Logs the one that gets process logs, if any.
	Binaries, Logs string
	// Attach, if not nil, takes the place of Binaries.
	Attach     *Attach
	Seed       int64
	Sandbox    bool
	WaitTimers bool
	// FE, if not "", is the address of an FE that answers in place of the simulator.
	FE string
	// Patience is how long a step may go without progress.
	Patience time.Duration
	Progress func(string)
	// Keep, if not nil, is called when the trace is complete, and the function that it returns when the user may look around.
	Keep func(kubeconfig string, databases map[string]string) (announce func())
}

// Step is one action, after which the system settles.
type Step struct {
	trace.Step
	// Place is where the step was written.
	Place string
	Run   func(context.Context, *Drill) error
	// Until, if not 0, ends the step once that many pods have gone down in it.
	Until int
}

// inconclusive is a reason to give up that lies with the operator or the scenario, not with the harness.
type inconclusive struct{ error }

func (i inconclusive) Unwrap() error { return i.error }

// Drill is one run. Its methods are for one goroutine.
type Drill struct {
	Config
	site
	backend backend
	// One of these two is nil: the nodes are either simulated or a cluster's.
	kubelet *kubelet.Kubelet
	cluster *attach.Cluster
	watcher *recorder.Watcher
	fleet   *fepods.Fleet
	fes     *fepods.Site
	faults  []fault
	// unhealed are those that were in force after the last step.
	unhealed []trace.FaultSpec
	// closers run last first.
	closers   []func() error
	discovery *discovery.DiscoveryClient
	// admin is the harness's own client. user is the scenario's, whose writes are journalled.
	admin, user client.Client
	order       *rand.Rand

	operator, tool *operator.Operator
	certificates   map[*release.Release]map[string][]byte
	// watching is closed except while a release is being launched.
	watching  chan struct{}
	apiFaults proxy.Faults
	// sqlKill counts down to the statement at which the operator is killed.
	sqlKill atomic.Int64
	// adopted are the objects with owners that the scenario has applied since the last swap.
	adopted    []*metav1.PartialObjectMetadata
	companions []*operator.Operator
	routes     routes
	// starts counts the operators and the companions so far.
	starts map[string]int
	// custom maps the kinds of the CRDs to their resources. It is nil until the controllers run.
	custom map[schema.GroupKind]schema.GroupVersionResource
	// unserved are the CRDs that have been applied and not yet waited for.
	unserved []input.Manifest
	// crds holds the generation of each CRD when custom was made.
	crds      map[string]int64
	attention attention
	timers    timers
	threads   probe.Threads
	// slack adds to Patience in a fleet, which an operator takes longer to go through.
	slack time.Duration
	// awaited is what the step has been waiting for since pods were last released.
	awaited string
}

// Run plays the steps. Whatever cuts the run short is journalled as a doubt; it is also returned
// if it was the harness that could not go on.
func Run(ctx context.Context, config Config) (err error) {
	d := &Drill{Config: config, order: rand.New(rand.NewPCG(uint64(config.Seed), 0))}
	d.starts, d.certificates, d.watching = map[string]int{}, map[*release.Release]map[string][]byte{}, make(chan struct{})
	close(d.watching)
	envtest.Hush()
	// The proxy's certificate can be made meanwhile.
	go func() { _, _ = proxy.Authority() }()
	// A user's step may panic, or end the goroutine as t.Fatal does.
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.boot(ctx); err != nil {
		return d.giveUp(ctx, err)
	}
	if err := d.connect(ctx); err != nil {
		return d.giveUp(ctx, err)
	}
	if err = d.play(ctx); err != nil {
		err = d.giveUp(ctx, err)
	}
	if err == nil && d.Keep != nil && ctx.Err() == nil {
		return d.keep(ctx)
	}
	return err
}

func (d *Drill) play(ctx context.Context) error {
	for i, step := range d.Steps {
		if i > 0 && d.Steps[i-1].Setup && !step.Setup {
			if err := d.checkSteady(); err != nil {
				return err
			}
		}
		d.Progress(fmt.Sprintf("[%d/%d] %s %s", i+1, len(d.Steps), step.Action, step.Target))
		if err := d.take(ctx, step); err != nil {
			return fmt.Errorf("%s: %s %s: %w", step.Place, step.Action, step.Target, err)
		}
	}
	// An operator that waits for a faulty pod has not yet shown what it means to do.
	for _, f := range d.faults {
		d.unhealed = append(d.unhealed, f.FaultSpec)
	}
	if len(d.faults) > 0 || d.Steps[len(d.Steps)-1].Until > 0 {
		d.Progress("lifting faults, and letting the last rollout finish")
		if err := d.take(ctx, Step{Step: trace.Step{Action: "heal", Target: "all"}, Run: healAtEnd}); err != nil {
			return fmt.Errorf("after the last step: %w", err)
		}
	}
	if err := d.resumeAll(ctx); err != nil {
		return fmt.Errorf("after the last step: %w", err)
	}
	for _, step := range d.Epilogue {
		d.Progress(fmt.Sprintf("%s: %s %s", step.For, step.Action, step.Target))
		if err := d.take(ctx, step); err != nil {
			return fmt.Errorf("%s: %w", step.For, err)
		}
	}
	d.Journal.Add(trace.Event{End: true})
	return d.Journal.Err()
}

func (d *Drill) take(ctx context.Context, step Step) error {
	step.Partial = step.Until > 0
	d.Journal.Add(trace.Event{Step: &step.Step})
	d.attention.begin(d)
	d.awaited = ""
	if err := step.Run(ctx, d); err != nil {
		return err
	}
	if err := d.followCRDs(ctx, false); err != nil {
		return err
	}
	err := d.advance(ctx, step)
	if err == nil {
		err = d.recordViews(ctx)
	}
	return errors.Join(err, d.saveLogs())
}

func (d *Drill) giveUp(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = fmt.Errorf("the run was cut short: %w", context.Cause(ctx))
	} else if d.backend != nil && d.backend.Err() != nil {
		err = d.backend.Err()
	}
	d.doubt(err.Error())
	// A conversion that fails does so for the harness's reads too.
	if _, ok := errors.AsType[inconclusive](err); ok || strings.Contains(err.Error(), "conversion webhook for") {
		return nil
	}
	return err
}

func (d *Drill) connect(ctx context.Context) error {
	objects, objectsErr := dynamic.NewForConfig(d.config)
	names, namesErr := metadata.NewForConfig(d.config)
	var err error
	d.discovery, err = discovery.NewDiscoveryClientForConfig(d.config)
	if err := errors.Join(objectsErr, namesErr, err); err != nil {
		return err
	}
	if d.watcher = (&recorder.Watcher{Journal: d.Journal, Objects: objects, Metadata: names}); d.cluster != nil {
		d.watcher.Share = d.cluster
	}
	if err := d.startDatabase(ctx); err != nil {
		return err
	}
	if err := d.watcher.Start(ctx); err != nil {
		return err
	}
	for _, kind := range d.Kinds {
		_, resource, err := d.resolve(kind)
		if err != nil {
			return err
		}
		if err := d.watcher.Follow(ctx, resource, false); err != nil {
			return err
		}
	}
	return nil
}

// newClients is called again when CRDs change, as a client remembers the kinds that it has met.
func (d *Drill) newClients() (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	config := rest.CopyConfig(d.config)
	config.Timeout = d.Patience + time.Minute
	if d.admin, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return proxy.NewTap(proxy.Client{Name: trace.ByScenario}, d.Journal, next)
	})
	// This one has the global scheme, in which a user's test registers its own types.
	d.user, err = client.New(config, client.Options{})
	return err
}

func (d *Drill) judges(invariant string) bool {
	return slices.ContainsFunc(d.Journal.Trace().Invariants, func(i trace.Invariant) bool { return i.Name == invariant })
}

func (d *Drill) note(text string) { d.Journal.Add(trace.Event{Note: text}) }

func (d *Drill) doubt(text string) { d.Journal.Add(trace.Event{Doubt: text}) }

// saveLogs copies the process logs out of the scratch folder, masking the secrets known by now.
func (d *Drill) saveLogs() error {
	if d.Logs == "" {
		return nil
	}
	entries, _ := os.ReadDir(d.scratch)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".log" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(d.scratch, entry.Name()))
		if err != nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(d.Logs, entry.Name()), []byte(d.Journal.Secrets.Text(string(text))), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (d *Drill) close() error {
	if d.backend == nil {
		return nil
	}
	for _, o := range d.programs() {
		d.stop(o)
	}
	if d.watcher != nil {
		d.watcher.Stop()
	}
	var err error
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	return errors.Join(err, d.saveLogs(), d.backend.Stop())
}
