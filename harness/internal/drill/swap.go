package drill

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/operator"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// Swap stops the running operator, if any, then installs and starts a release.
func Swap(r *release.Release) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := d.uninstall(ctx); err != nil {
			return err
		}
		if err := d.install(ctx, r); err != nil {
			return err
		}
		d.starts++
		started, err := operator.Start(ctx, operator.Site{
			Config: d.plane.Config, Admin: d.admin, Journal: d.Journal, Sandbox: d.Sandbox, Furnish: d.serveDatabase,
			Scratch: d.plane.Dir, Log: filepath.Join(d.plane.Dir, fmt.Sprintf("operator-%d.log", d.starts)),
		}, r)
		if err != nil {
			return fmt.Errorf("starting the operator: %w", err)
		}
		d.operator, d.timers, d.attention = started, timers{}, attention{fresh: true}
		return nil
	}
}

func (d *Drill) stopOperator() {
	if d.operator != nil {
		d.operator.Stop()
	}
	if d.fleet != nil {
		d.fleet.Detach()
	}
	d.operator, d.site = nil, nil
}

// uninstall also takes away the old release's RBAC, which would hide a verb that the new one lacks.
func (d *Drill) uninstall(ctx context.Context) error {
	old := d.operator
	if old == nil {
		return nil
	}
	d.stopOperator()
	for _, m := range d.installed.Manifests {
		if m.GVK.Group == rbacv1.GroupName {
			object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: m.Name, Namespace: cmp.Or(m.Namespace, d.installed.Pod.Namespace)}}
			object.SetGroupVersionKind(m.GVK)
			if err := d.admin.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	if err := d.awaitCalm(ctx); err != nil {
		return err
	}
	return old.Resign(ctx)
}

func (d *Drill) install(ctx context.Context, r *release.Release) error {
	d.installed = r
	for _, note := range r.Notes {
		d.note(note)
	}
	if err := d.ensureNamespace(ctx, r.Pod.Namespace); err != nil {
		return err
	}
	for _, m := range r.Manifests {
		if err := d.apply(ctx, d.admin, m, r.Pod.Namespace); err != nil {
			return err
		}
	}
	return d.followCRDs(ctx, true)
}

// awaitServed waits until discovery lists a CRD.
func (d *Drill) awaitServed(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, d.Patience+time.Minute, true, func(ctx context.Context) (bool, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := d.admin.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
			return false, err
		}
		if c := apihelpers.FindCRDCondition(&crd, apiextensionsv1.NamesAccepted); c != nil && c.Status == apiextensionsv1.ConditionFalse {
			return false, fmt.Errorf("its names are refused: %s", c.Message)
		}
		resource, served := servedResource(&crd)
		_, lists, _ := d.discovery.ServerGroupsAndResources()
		return !served || slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return list.GroupVersion == resource.GroupVersion().String() &&
				slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
		}), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for CRD %s: %w", name, err)
	}
	return nil
}

// servedResource prefers the storage version, which needs no conversion.
func servedResource(crd *apiextensionsv1.CustomResourceDefinition) (resource schema.GroupVersionResource, served bool) {
	for _, v := range crd.Spec.Versions {
		if v.Served && (v.Storage || !served) {
			resource, served = schema.GroupVersionResource{Group: crd.Spec.Group, Version: v.Name, Resource: crd.Spec.Names.Plural}, true
		}
	}
	return resource, served
}

// followCRDs has the recorder and the garbage collector cover the CRDs that exist, if they have
// changed. The first call starts the controllers.
func (d *Drill) followCRDs(ctx context.Context, installing bool) error {
	names := &metav1.PartialObjectMetadataList{}
	names.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := d.admin.List(ctx, names); err != nil {
		return err
	}
	generations := map[string]int64{}
	for _, crd := range names.Items {
		generations[crd.Name] = crd.Generation
	}
	changed := d.custom == nil || !maps.Equal(generations, d.crds)
	if d.custom == nil || len(generations) != len(d.crds) {
		if err := d.startControllers(ctx); err != nil {
			return err
		}
	}
	// The API server learns of new CRDs and RBAC through watches of its own.
	if installing {
		if err := d.awaitCalm(ctx); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	var crds apiextensionsv1.CustomResourceDefinitionList
	if err := d.admin.List(ctx, &crds); err != nil {
		return err
	}
	d.crds, d.custom = generations, map[schema.GroupKind]schema.GroupVersionResource{}
	for _, crd := range crds.Items {
		if resource, served := servedResource(&crd); served {
			d.custom[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = resource
			if err := d.watcher.Follow(ctx, resource, true); err != nil {
				return err
			}
		}
	}
	return d.newClients()
}

// startControllers returns once the controllers have read the state of the world: until then their queues look idle.
func (d *Drill) startControllers(ctx context.Context) error {
	if err := d.plane.StartControllers(ctx); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, d.Patience+time.Minute, true, func(ctx context.Context) (bool, error) {
		queues, err := d.controllerQueues(ctx)
		return queues.Done["serviceaccount"] > 0 && queues.Done["garbage_collector_graph_changes"] > 0, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controllers to start work: %w", err)
	}
	return nil
}
