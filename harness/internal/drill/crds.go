package drill

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// awaitCRDs waits for those that have been applied. The server establishes one while it is sent the next.
func (d *Drill) awaitCRDs(ctx context.Context) error {
	for _, m := range d.unserved {
		if err := d.awaitServed(ctx, m.Name); err != nil {
			return inconclusive{fmt.Errorf("%s: %w", m.Place(""), err)}
		}
	}
	d.unserved = nil
	return nil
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
// changed or a release has been installed. The first call starts the controllers.
func (d *Drill) followCRDs(ctx context.Context, installing bool) error {
	if err := d.awaitCRDs(ctx); err != nil {
		return err
	}
	names := &metav1.PartialObjectMetadataList{}
	names.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := d.admin.List(ctx, names); err != nil {
		return err
	}
	generations := map[string]int64{}
	for _, crd := range names.Items {
		generations[crd.Name] = crd.Generation
	}
	if !installing && d.custom != nil && maps.Equal(generations, d.crds) {
		return nil
	}
	if d.custom == nil || len(generations) != len(d.crds) {
		if err := d.backend.startControllers(ctx); err != nil {
			return err
		}
	}
	crds, err := d.definitions(ctx)
	if err != nil {
		return err
	}
	d.crds, d.custom = generations, map[schema.GroupKind]schema.GroupVersionResource{}
	for _, crd := range crds {
		if resource, served := servedResource(&crd); served {
			d.custom[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = resource
			if err := d.watcher.Follow(ctx, resource, true); err != nil {
				return err
			}
		}
	}
	return d.newClients()
}

// definitions returns the run's own CRDs.
func (d *Drill) definitions(ctx context.Context) ([]apiextensionsv1.CustomResourceDefinition, error) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	err := d.admin.List(ctx, &crds)
	return slices.DeleteFunc(crds.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool {
		return d.cluster != nil && !d.cluster.Owns(apiextensionsv1.Resource("customresourcedefinitions"), "", crd.Name)
	}), err
}
