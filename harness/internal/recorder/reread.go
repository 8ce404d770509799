package recorder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A specMemory notices when the spec of a custom resource reads differently at the same generation. Only a changed CRD does that.
type specMemory struct {
	// resource is the version that was followed first. Another version may have another shape, so it is not compared.
	resource schema.GroupVersionResource

	mu   sync.Mutex
	last map[types.UID]readSpec
}

type readSpec struct {
	generation int64
	spec       json.RawMessage
	// outdated says that the CRD may have changed since this reading.
	outdated bool
}

// compare takes in a reading of an object, and records a Reread if there is one. On nil it does nothing.
func (m *specMemory) compare(journal *Journal, object *unstructured.Unstructured) {
	if m == nil || object.GroupVersionKind().Version != m.resource.Version {
		return
	}
	// What was decoded from JSON encodes again.
	spec, _ := json.Marshal(object.Object["spec"])
	now := readSpec{generation: object.GetGeneration(), spec: spec}

	m.mu.Lock()
	defer m.mu.Unlock()
	before, known := m.last[object.GetUID()]
	if now.generation < before.generation {
		return
	}
	if m.last == nil {
		m.last = map[types.UID]readSpec{}
	}
	m.last[object.GetUID()] = now
	if before.outdated && before.generation < now.generation {
		ref := (&trace.Object{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}).Ref()
		journal.Doubt(doubt.Step(fmt.Errorf("%s was edited before it could be read under its new CRD, so what that CRD prunes or defaults is not known", ref)))
	}
	if known && before.generation == now.generation && !bytes.Equal(before.spec, now.spec) {
		journal.Add(trace.Event{Reread: &trace.Reread{
			Of: string(object.GetUID()), Before: journal.Secrets.Field("spec", before.spec), After: journal.Secrets.Field("spec", now.spec),
		}})
	}
}

// outdate marks every reading as one from before a change of the CRD. On nil it does nothing.
func (m *specMemory) outdate() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for uid, reading := range m.last {
		reading.outdated = true
		m.last[uid] = reading
	}
}

func (m *specMemory) isEmpty() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.last) == 0
}

// Reread reads the custom resources again, and records those that their CRDs have changed. Call it between a change
// of CRDs and the next write to their objects, which hides what they did. Follow does the same for one kind.
// It goes on after a kind that cannot be listed, and returns the last such error.
func (w *Watcher) Reread(ctx context.Context) error {
	var failure error
	for _, f := range w.feeds {
		if f.specs == nil || f.specs.isEmpty() {
			continue
		}
		list, err := w.Objects.Resource(f.specs.resource).List(ctx, metav1.ListOptions{})
		// The version may be served no more. If it needs a conversion that fails, its view says so.
		if err != nil && (f.resource != f.specs.resource || apierrors.IsNotFound(err) || apierrors.IsTooManyRequests(err)) {
			continue
		}
		if err != nil {
			failure = &kube.RequestError{Group: f.resource.Group, Cause: err}
			continue
		}
		for _, item := range list.Items {
			if f.covers(&item) {
				f.specs.compare(w.Journal, &item)
			}
		}
	}
	return cmp.Or(failure, context.Cause(ctx))
}

// RereadWhatItCan is Reread for CRDs whose conversion webhook may not run yet. A kind that cannot be listed is no error,
// since it can be read later. But an edit of one of its objects before then is a doubt.
func (w *Watcher) RereadWhatItCan(ctx context.Context) error {
	for _, f := range w.feeds {
		f.specs.outdate()
	}
	_ = w.Reread(ctx)
	return context.Cause(ctx)
}
