package recorder

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A feed is the resumable watch of one resource.
type feed struct {
	watcher  *Watcher
	resource schema.GroupVersionResource
	selector string
	custom   bool
	stop     func()
	// specs is set for a custom resource.
	specs *specMemory

	mu sync.Mutex
	// states has the last recorded state of each object. It is nil unless changes of status alone are left out.
	states map[types.UID]string
	// seen has the last recorded revision of each object. It is nil before the first list.
	seen map[types.UID]string
}

// start records the objects that exist, and has their changes recorded until stop is called.
func (f *feed) start(ctx context.Context) error {
	revision, err := f.list(ctx)
	if err != nil {
		return fmt.Errorf("listing %s: %w", f.resource.Resource, err)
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

// run records the changes after a revision, until the context ends or the resource cannot be read any more.
func (f *feed) run(ctx context.Context, revision string) {
	for {
		var err error
		revision, err = f.watchAndList(ctx, revision)
		if ctx.Err() != nil || (f.custom && apierrors.IsNotFound(err)) {
			return
		}
		// Not even an unchanged list rules out a pod that came and went.
		if err != nil || !f.custom {
			f.watcher.Journal.Add(trace.Event{Gap: f.resource.Resource})
		}
		if err != nil {
			return
		}
	}
}

// watchAndList watches for as long as the server can resume the watch. It then lists, and returns the revision from which to go on.
func (f *feed) watchAndList(ctx context.Context, revision string) (string, error) {
	source := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = f.selector
		return f.watcher.Objects.Resource(f.resource).Watch(ctx, options)
	}}
	changes, err := watchtools.NewRetryWatcherWithContext(ctx, revision, source)
	if err != nil {
		return "", err
	}
	for event := range changes.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if ok && event.Type != watch.Error && f.covers(object) {
			f.record(object, event.Type == watch.Deleted)
		}
	}
	return f.list(ctx)
}

// list records whatever differs from what has been seen. After the first list, a difference means that a change was missed.
func (f *feed) list(ctx context.Context) (revision string, err error) {
	list, err := f.watcher.Objects.Resource(f.resource).List(ctx, metav1.ListOptions{FieldSelector: f.selector})
	if err != nil {
		return "", &kube.RequestError{Group: f.resource.Group, Cause: err}
	}
	f.mu.Lock()
	first := f.seen == nil
	if first {
		f.seen = map[types.UID]string{}
	}
	unlisted := maps.Clone(f.seen)
	f.mu.Unlock()

	differs := false
	for _, item := range list.Items {
		if f.covers(&item) && unlisted[item.GetUID()] != item.GetResourceVersion() {
			differs = true
			f.record(&item, false)
		} else if f.covers(&item) {
			f.specs.compare(f.watcher.Journal, &item)
		}
		delete(unlisted, item.GetUID())
	}
	for uid := range unlisted {
		differs = true
		f.recordVanished(uid, Revision(list.GetResourceVersion()))
	}
	// Any other resource is listed again only by run, which records a gap whatever the list shows.
	if f.custom && !first && differs {
		f.watcher.Journal.Add(trace.Event{Relisted: f.resource.Resource})
	}
	return list.GetResourceVersion(), nil
}

// caughtUp reports whether the current revision of every object has been recorded.
func (f *feed) caughtUp(ctx context.Context) (bool, error) {
	list, err := f.watcher.Metadata.Resource(f.resource).List(ctx, metav1.ListOptions{FieldSelector: f.selector})
	// A tool may be changing the CRD, or may have removed it.
	if f.custom && ctx.Err() == nil && (apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err)) {
		return true, nil
	}
	if err != nil {
		return false, &kube.RequestError{Group: f.resource.Group, Cause: err}
	}
	current := map[types.UID]string{}
	for _, item := range list.Items {
		if f.covers(&item) {
			current[item.UID] = item.ResourceVersion
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Equal(current, f.seen), nil
}

// covers reports whether an object is to be recorded. One that the trace shows already stays in it, even if a program takes it over.
func (f *feed) covers(object metav1.Object) bool {
	resource := f.resource.GroupResource()
	if !f.watcher.Scope.Owns(resource, object.GetNamespace(), object.GetName()) || isBootstrapped(object) {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen[object.GetUID()] != "" || !f.watcher.Journal.Programs.hidesObject(resource, object)
}

func (f *feed) record(object *unstructured.Unstructured, gone bool) {
	journal := f.watcher.Journal
	f.watcher.Scope.Align(object)
	event, err := convert(object, f.custom, journal.Secrets)
	if err != nil {
		event = trace.Event{Doubt: fmt.Sprintf("cannot record %s %s: %v", object.GetKind(), object.GetName(), err), DoubtKind: trace.DoubtHarness}
	}
	if event.Object != nil {
		event.Object.Gone = gone
	}
	f.specs.compare(journal, object)
	if f.isNews(event.Object) {
		journal.Add(event)
	}
	f.watcher.Observe(object, event.Rev, gone)

	f.mu.Lock()
	defer f.mu.Unlock()
	if gone {
		delete(f.seen, object.GetUID())
	} else {
		f.seen[object.GetUID()] = object.GetResourceVersion()
	}
}

// isNews reports whether a state is to be recorded. The status of a budget or an autoscaler may change without end.
// The trace does not show it, so it must not keep a step from settling.
func (f *feed) isNews(o *trace.Object) bool {
	if f.states == nil || o == nil || o.CRD != nil {
		return true
	}
	// What convert has made always marshals.
	state, _ := json.Marshal(o)
	f.mu.Lock()
	defer f.mu.Unlock()
	last := f.states[types.UID(o.UID)]
	f.states[types.UID(o.UID)] = string(state)
	return last != string(state)
}

// recordVanished records the removal of an object whose deletion no watch showed, in its last known state.
func (f *feed) recordVanished(uid types.UID, rev int64) {
	journal := f.watcher.Journal
	for _, last := range journal.Live(func(o *trace.Object) bool { return o.UID == string(uid) }) {
		gone := *last
		gone.Gone = true
		journal.Add(trace.Event{Rev: rev, Object: &gone})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.seen, uid)
}

// Revision reads a resourceVersion. With one etcd, those of all resources are one sequence.
func Revision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}
