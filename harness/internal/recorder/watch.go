package recorder

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	events = schema.GroupVersionResource{Version: "v1", Resource: "events"}

	// Secrets come first, so that their values are known before anything that may repeat them.
	builtin = []schema.GroupVersionResource{
		{Version: "v1", Resource: "secrets"},
		{Version: "v1", Resource: "configmaps"},
		{Version: "v1", Resource: "services"},
		{Version: "v1", Resource: "persistentvolumeclaims"},
		{Group: "apps", Version: "v1", Resource: "statefulsets"},
		{Group: "apps", Version: "v1", Resource: "deployments"},
		{Group: "apps", Version: "v1", Resource: "replicasets"},
		{Group: "apps", Version: "v1", Resource: "daemonsets"},
		{Version: "v1", Resource: "pods"},
		events,
	}
)

// Watcher follows resources into a journal. Its methods are for one goroutine.
type Watcher struct {
	Journal  *Journal
	Objects  dynamic.Interface
	Metadata metadata.Interface
	// Observe, if not nil, is shown each change after it has been journalled, one resource's in order.
	Observe func(object *unstructured.Unstructured, rev int64, gone bool)
	// Share, if not nil, is for a cluster that holds more than the run.
	Share Share

	feeds map[schema.GroupResource]*feed
}

// Share is the run's part of a cluster with real nodes.
type Share interface {
	Owns(resource schema.GroupResource, namespace, name string) bool
	// Align rewrites what a real kubelet reports in its own way.
	Align(*unstructured.Unstructured)
}

// A feed is one resource's resumable watch.
type feed struct {
	journal  *Journal
	observe  func(*unstructured.Unstructured, int64, bool)
	share    Share
	resource schema.GroupVersionResource
	client   dynamic.ResourceInterface
	selector string
	custom   bool
	stop     func()

	mu   sync.Mutex
	seen map[types.UID]string // the last recorded revision; nil before the first list
}

// Start follows the built-in resources that every run needs.
func (w *Watcher) Start(ctx context.Context) error {
	w.feeds = map[schema.GroupResource]*feed{}
	for _, resource := range builtin {
		if err := w.Follow(ctx, resource, false); err != nil {
			return err
		}
	}
	return nil
}

// Follow starts recording a resource. For one that is already followed it starts a new watch, as a
// changed CRD requires; that leaves a gap only if something changed in between.
func (w *Watcher) Follow(ctx context.Context, resource schema.GroupVersionResource, custom bool) error {
	f := w.feeds[resource.GroupResource()]
	if f == nil {
		f = &feed{journal: w.Journal, observe: w.Observe, share: w.Share, custom: custom, stop: func() {}}
		if resource == events {
			f.selector = "reason=FailedCreate"
		}
		w.feeds[resource.GroupResource()] = f
	}
	f.stop()
	f.resource, f.client = resource, w.Objects.Resource(resource)
	revision, err := f.list(ctx)
	if err != nil {
		return fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	var running sync.WaitGroup
	f.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() { f.run(ctx, revision) })
	return nil
}

// SuspendCustom stops following custom resources, each until Follow is called for it again.
func (w *Watcher) SuspendCustom() {
	for _, f := range w.feeds {
		if f.custom {
			f.stop()
		}
	}
}

// CaughtUp reports whether the journal holds the current state of every followed object.
func (w *Watcher) CaughtUp(ctx context.Context) (bool, error) {
	var group errgroup.Group
	behind := make(chan struct{}, len(w.feeds))
	for _, f := range w.feeds {
		group.Go(func() error {
			list, err := w.Metadata.Resource(f.resource).List(ctx, metav1.ListOptions{FieldSelector: f.selector})
			// A tool may be changing the CRD, or have removed it.
			if err != nil && f.custom && ctx.Err() == nil && (apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err)) {
				return nil
			} else if err != nil {
				return err
			}
			current := map[types.UID]string{}
			for _, item := range list.Items {
				if f.covers(&item) {
					current[item.UID] = item.ResourceVersion
				}
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			if !maps.Equal(current, f.seen) {
				behind <- struct{}{}
			}
			return nil
		})
	}
	err := group.Wait()
	return len(behind) == 0, err
}

// Stop ends every watch.
func (w *Watcher) Stop() {
	for _, f := range w.feeds {
		f.stop()
	}
}

func (f *feed) run(ctx context.Context, revision string) {
	source := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = f.selector
		return f.client.Watch(ctx, options)
	}}
	for {
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, revision, source)
		if err == nil {
			// The channel closes when the server can no longer resume the watch.
			for event := range watcher.ResultChan() {
				if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error && f.covers(object) {
					f.record(object, event.Type == watch.Deleted)
				}
			}
			revision, err = f.list(ctx)
		}
		if ctx.Err() != nil || f.custom && apierrors.IsNotFound(err) {
			return
		}
		// Not even an unchanged list rules out a pod that came and went.
		if err != nil || !f.custom {
			f.journal.Add(trace.Event{Gap: f.resource.Resource})
		}
		if err != nil {
			return
		}
	}
}

func (f *feed) list(ctx context.Context) (revision string, err error) {
	list, err := f.client.List(ctx, metav1.ListOptions{FieldSelector: f.selector})
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	known := maps.Clone(f.seen)
	if f.seen == nil {
		f.seen = map[types.UID]string{}
	}
	f.mu.Unlock()

	missed := false
	for _, item := range list.Items {
		if f.covers(&item) && known[item.GetUID()] != item.GetResourceVersion() {
			missed = true
			f.record(&item, false)
		}
		delete(known, item.GetUID())
	}
	for uid := range known {
		missed = true
		for _, last := range f.journal.Live(func(o *trace.Object) bool { return o.UID == string(uid) }) {
			gone := *last
			gone.Gone = true
			f.journal.Add(trace.Event{Rev: Revision(list.GetResourceVersion()), Object: &gone})
		}
		f.mu.Lock()
		delete(f.seen, uid)
		f.mu.Unlock()
	}
	if missed && known != nil && f.custom {
		f.journal.Add(trace.Event{Relisted: f.resource.Resource})
	} else if missed && known != nil {
		f.journal.Add(trace.Event{Gap: f.resource.Resource})
	}
	return list.GetResourceVersion(), nil
}

func (f *feed) covers(object metav1.Object) bool {
	return f.share == nil || f.share.Owns(f.resource.GroupResource(), object.GetNamespace(), object.GetName())
}

func (f *feed) record(object *unstructured.Unstructured, gone bool) {
	if f.share != nil {
		f.share.Align(object)
	}
	event, err := convert(object, f.custom, f.journal.Secrets)
	if err != nil {
		event = trace.Event{Doubt: fmt.Sprintf("cannot record %s %s: %v", object.GetKind(), object.GetName(), err)}
	} else if event.Object != nil {
		event.Object.Gone = gone
	}
	f.journal.Add(event)
	if f.observe != nil {
		f.observe(object, event.Rev, gone)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen[object.GetUID()] = object.GetResourceVersion(); gone {
		delete(f.seen, object.GetUID())
	}
}

// Revision reads a resourceVersion. With one etcd, those of all resources are one sequence.
func Revision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}
