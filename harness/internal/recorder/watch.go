package recorder

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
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
	// Discovery is needed only by FollowWritten.
	Discovery discovery.ServerResourcesInterface
	Scope     Scope
	// Observe is shown each change after it has been recorded. Those of one resource come in order.
	Observe func(object *unstructured.Unstructured, rev int64, gone bool)

	feeds map[schema.GroupResource]*feed
	// considered has the names of the resources that FollowWritten has dealt with, and scanned counts the events that it has read.
	considered map[string]bool
	scanned    int
}

// Scope is the part of a cluster that belongs to the run.
type Scope interface {
	Owns(resource schema.GroupResource, namespace, name string) bool
	// Align rewrites what a real kubelet reports in its own way.
	Align(*unstructured.Unstructured)
}

// Everything is the Scope of a private control plane.
type Everything struct{}

// Owns is true of every object.
func (Everything) Owns(schema.GroupResource, string, string) bool { return true }

// Align changes nothing.
func (Everything) Align(*unstructured.Unstructured) {}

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

// Follow starts recording a resource. A custom one that is already followed gets a new watch, as a changed CRD requires.
// Any other keeps its watch, since a change between two watches could be missed.
func (w *Watcher) Follow(ctx context.Context, resource schema.GroupVersionResource, custom bool) error {
	f := w.feeds[resource.GroupResource()]
	if f != nil && !custom {
		return nil
	}
	// A tool may write objects of its own CRD before that is known to be one of the run's.
	if f != nil && !f.custom {
		f.stop()
		f = nil
	}
	if f == nil {
		f = &feed{watcher: w, custom: custom, stop: func() {}}
		if custom {
			f.specs = &specMemory{resource: resource}
		} else if !slices.Contains(builtin, resource) {
			f.states = map[types.UID]string{}
		}
		if resource == events {
			f.selector = "reason=FailedCreate"
		}
		w.feeds[resource.GroupResource()] = f
	}
	f.stop()
	f.resource = resource
	return f.start(ctx)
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
	var behind atomic.Bool
	for _, f := range w.feeds {
		group.Go(func() error {
			caughtUp, err := f.caughtUp(ctx)
			if !caughtUp {
				behind.Store(true)
			}
			return err
		})
	}
	err := group.Wait()
	return !behind.Load(), err
}

// Stop ends every watch.
func (w *Watcher) Stop() {
	for _, f := range w.feeds {
		f.stop()
	}
}
