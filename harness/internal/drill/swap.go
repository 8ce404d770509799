package drill

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/webhook"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Swap stops the running operator, if any, then installs and starts a release. Companions that both have keep running.
func Swap(r *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		if old := d.operator; old != nil {
			if err := cmp.Or(d.uninstall(ctx, old), d.disown(ctx), d.prune(ctx, old.Release, r)); err != nil {
				return err
			}
		}
		for _, c := range d.programs() {
			if !slices.ContainsFunc(r.Companions, c.Release.Same) {
				if err := d.uninstall(ctx, c); err != nil {
					return err
				}
			}
		}
		var due []*release.Release
		for _, c := range r.Companions {
			if !slices.ContainsFunc(d.companions, func(running *operator.Operator) bool { return running.Release.Same(c) }) {
				due = append(due, c)
			}
		}
		return d.launch(ctx, append(due, r))
	}
}

// uninstall also takes away a release's webhooks, and its RBAC, which would hide a verb that the next one lacks.
func (d *Drill) uninstall(ctx context.Context, o *operator.Operator) error {
	d.stop(o)
	for _, m := range slices.Backward(o.Release.Manifests) {
		if m.GVK.Group == rbacv1.GroupName || release.IsWebhookConfiguration(m) {
			object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: m.Name, Namespace: d.namespace(cmp.Or(m.Namespace, o.Release.Pod.Namespace))}}
			object.SetGroupVersionKind(m.GVK)
			if err := d.admin.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if err := d.awaitCalm(ctx); err != nil {
		return err
	}
	return o.Resign(ctx)
}

// launch installs releases and starts them. The last is the operator.
//
// A kind with a conversion webhook cannot be read before its program runs. So all start first, and
// their writes to custom resources are held until the recorder is watching.
func (d *Drill) launch(ctx context.Context, releases []*release.Release) error {
	d.watcher.SuspendCustom()
	d.watching = make(chan struct{})
	defer close(d.watching)
	for _, r := range releases {
		if err := d.install(ctx, r); err != nil {
			return err
		}
		if r.HasWebhooks() {
			var err error
			if d.certificates[r], err = webhook.Supply(ctx, d.admin, r); err != nil {
				return inconclusive{fmt.Errorf("the webhooks of %s: %w", r.Label, err)}
			}
		}
	}
	// The API server learns of new CRDs and RBAC through watches of its own.
	if err := d.awaitCalm(ctx); err != nil {
		return err
	}
	for i, r := range releases {
		role := roleCompanion
		if i == len(releases)-1 {
			role = roleOperator
		}
		if err := d.start(ctx, r, role); err != nil {
			return err
		}
	}
	for _, o := range d.programs() {
		if slices.Contains(releases, o.Release) && o.Release.HasWebhooks() {
			if err := d.awaitWebhooks(ctx, o); err != nil {
				return err
			}
		}
	}
	return d.followCRDs(ctx, true)
}

func (d *Drill) install(ctx context.Context, r *release.Release) error {
	for _, note := range r.Notes {
		d.note(note)
	}
	if err := d.ensureNamespace(ctx, r.Pod.Namespace); err != nil {
		return err
	}
	for _, m := range r.Manifests {
		err := d.apply(ctx, d.admin, m, r.Pod.Namespace)
		if apierrors.IsInvalid(err) && m.GVK.Kind == "CustomResourceDefinition" {
			d.Journal.Add(trace.Event{Write: &trace.Write{
				By: trace.ByInstaller, Verb: "patch", Resource: "customresourcedefinitions", Name: m.Name, Code: http.StatusUnprocessableEntity, Message: err.Error(),
			}})
		}
		if err != nil {
			return err
		}
	}
	return d.awaitCRDs(ctx)
}

// Install installs the CRDs of a release and its companions. Until the release starts, no webhook converts them.
func Install(r *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		for _, each := range append(slices.Clone(r.Companions), r) {
			for _, m := range each.Manifests {
				if m.GVK.Kind != "CustomResourceDefinition" {
					continue
				}
				m.Document = m.Clone()
				m.Remove("spec", "conversion")
				if err := d.apply(ctx, d.admin, m, ""); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// prune deletes what Helm would on an upgrade.
func (d *Drill) prune(ctx context.Context, old, next *release.Release) error {
	for _, m := range old.Pruned(next) {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(m.GVK)
		err := d.admin.Get(ctx, client.ObjectKey{Namespace: d.namespace(cmp.Or(m.Namespace, old.Pod.Namespace)), Name: m.Name}, object)
		if err == nil && object.Annotations["helm.sh/resource-policy"] != "keep" {
			err = d.admin.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
			d.Journal.Add(trace.Event{Write: &trace.Write{
				By: trace.ByInstaller, Verb: "delete", Resource: m.GVK.Kind, Namespace: object.Namespace, Name: m.Name, UID: string(object.UID), Code: http.StatusOK,
			}})
		}
		if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}
