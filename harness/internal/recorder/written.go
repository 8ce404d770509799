package recorder

import (
	"context"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// alwaysFollowed are followed from the start. A release's manifests may hold them, and a Job may come and go within one step.
	alwaysFollowed = []string{"jobs", "poddisruptionbudgets", "horizontalpodautoscalers"}
	// neverFollowed are the books that Kubernetes and its controllers keep, and what describes no cluster of a product.
	neverFollowed = []string{
		"events", "leases", "endpoints", "endpointslices", "controllerrevisions", "nodes", "namespaces", "persistentvolumes",
		"customresourcedefinitions", "mutatingwebhookconfigurations", "validatingwebhookconfigurations",
	}
)

// isBootstrapped reports whether an object is one of the API server's own roles and bindings.
func isBootstrapped(object metav1.Object) bool {
	return object.GetLabels()["kubernetes.io/bootstrapping"] == "rbac-defaults"
}

// FollowWritten starts to follow each kind that a recorded write has changed, so that a run pays only for the kinds that it uses.
// An object takes its place in the trace by its own revision. So it is enough to call this at the end of each step.
func (w *Watcher) FollowWritten(ctx context.Context) error {
	names := w.newlyWritten()
	if len(names) == 0 {
		return nil
	}
	// Discovery returns what it could read even if one group failed.
	lists, err := w.Discovery.ServerPreferredResources()
	if len(lists) == 0 {
		return err
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return err
		}
		for _, served := range list.APIResources {
			if !slices.Contains(names, served.Name) || !slices.Contains(served.Verbs, "watch") {
				continue
			}
			if err := w.Follow(ctx, version.WithResource(served.Name), false); err != nil {
				return err
			}
		}
	}
	return nil
}

// newlyWritten returns the names of the resources that are to be followed, and that no earlier call has returned.
func (w *Watcher) newlyWritten() []string {
	if w.considered == nil {
		w.considered = map[string]bool{}
	}
	for _, resource := range builtin {
		w.considered[resource.Resource] = true
	}
	candidates := slices.Clone(alwaysFollowed)
	events := w.Journal.Trace().Events
	for _, e := range events[w.scanned:] {
		if e.Write != nil && e.Write.Code < http.StatusMultipleChoices {
			candidates = append(candidates, e.Write.Resource)
		}
	}
	w.scanned = len(events)

	var names []string
	for _, name := range candidates {
		if !w.considered[name] && !slices.Contains(neverFollowed, name) {
			w.considered[name] = true
			names = append(names, name)
		}
	}
	return names
}
