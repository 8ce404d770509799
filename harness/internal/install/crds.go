package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
)

// CRDs tells which custom kinds a control plane has, and when they change.
type CRDs struct {
	clients *kube.Clients
	scope   recorder.Scope
	timeout time.Duration

	// unserved are the CRDs that have been applied and not yet waited for.
	unserved []input.Manifest
	// applied has, by name, those that the harness was the last to apply.
	applied map[string]*appliedCRD
	// generations has that of each CRD at the last call of Poll. It is nil before the first.
	generations map[string]int64
}

// Change says how the CRDs differ from what they were.
type Change int

const (
	// Unchanged means that they are as they were.
	Unchanged Change = iota
	// Edited means that their number is the same, and that at least one of them has changed.
	Edited
	// AddedOrRemoved means that their number differs, or that there is no earlier state to compare with.
	AddedOrRemoved
)

// Polled reports whether Poll has been called.
func (c *CRDs) Polled() bool { return c.generations != nil }

// Poll says how the CRDs have changed since its last call, whoever changed them.
func (c *CRDs) Poll(ctx context.Context) (Change, error) {
	if err := c.AwaitServed(ctx); err != nil {
		return Unchanged, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	if err := c.clients.Admin.List(ctx, list); err != nil {
		return Unchanged, err
	}
	before := c.generations
	c.generations = map[string]int64{}
	for _, crd := range list.Items {
		c.generations[crd.Name] = crd.Generation
	}
	switch {
	case before == nil || len(before) != len(c.generations):
		return AddedOrRemoved, nil
	case !maps.Equal(before, c.generations):
		return Edited, nil
	default:
		return Unchanged, nil
	}
}

// List returns the run's own CRDs.
func (c *CRDs) List(ctx context.Context) ([]apiextensionsv1.CustomResourceDefinition, error) {
	var list apiextensionsv1.CustomResourceDefinitionList
	if err := c.clients.Admin.List(ctx, &list); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(crd apiextensionsv1.CustomResourceDefinition) bool {
		return !c.scope.Owns(apiextensionsv1.Resource("customresourcedefinitions"), "", crd.Name)
	}), nil
}

// Kinds returns those that the run's own CRDs serve.
func (c *CRDs) Kinds(ctx context.Context) ([]kube.Kind, error) {
	crds, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	var kinds []kube.Kind
	for _, crd := range crds {
		if resource, served := servedResource(&crd); served {
			kinds = append(kinds, kube.Kind{Name: crd.Spec.Names.Kind, Resource: resource})
		}
	}
	return kinds, nil
}

// IsConversionFailure reports whether a request of the harness failed in a conversion webhook, which is the
// release's fault. The server gives that failure no reason of its own: it answers 500, or 429 while its cache
// cannot be filled. So such an answer is put down to a webhook if the request's API group has one.
func (c *CRDs) IsConversionFailure(ctx context.Context, failure error) bool {
	request, ok := errors.AsType[*kube.RequestError](failure)
	if !ok {
		return false
	}
	if !apierrors.IsInternalError(request) && !apierrors.IsTooManyRequests(request) {
		return false
	}
	crds, err := c.List(ctx)
	return err == nil && slices.ContainsFunc(crds, func(crd apiextensionsv1.CustomResourceDefinition) bool {
		conversion := crd.Spec.Conversion
		return crd.Spec.Group == request.Group && conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter
	})
}

// expect has AwaitServed wait for a manifest, if it is a CRD.
func (c *CRDs) expect(m input.Manifest) {
	if isCRD(m) {
		c.unserved = append(c.unserved, m)
		delete(c.applied, m.Name)
	}
}

// AwaitServed waits for the CRDs that have been applied. Applying one does not wait, so that the server
// can establish it while it is sent the next.
func (c *CRDs) AwaitServed(ctx context.Context) error {
	for _, m := range c.unserved {
		if err := c.await(ctx, m.Name); err != nil {
			return atManifest(m, err)
		}
	}
	c.unserved = nil
	return nil
}

func (c *CRDs) await(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, c.timeout, true, func(ctx context.Context) (bool, error) {
		return c.isServed(ctx, name)
	})
	if err != nil {
		return fmt.Errorf("waiting for CRD %s: %w", name, err)
	}
	return nil
}

// isServed reports whether discovery lists a CRD. One that has no served version counts as served.
func (c *CRDs) isServed(ctx context.Context, name string) (bool, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.clients.Admin.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return false, err
	}
	c.noteRevision(&crd)
	accepted := apihelpers.FindCRDCondition(&crd, apiextensionsv1.NamesAccepted)
	if accepted != nil && accepted.Status == apiextensionsv1.ConditionFalse {
		return false, fmt.Errorf("its names are refused: %s", accepted.Message)
	}
	resource, served := servedResource(&crd)
	if !served {
		return true, nil
	}
	// Discovery fails in part while a group is being set up. The next poll asks again.
	_, lists, _ := c.clients.Discovery.ServerGroupsAndResources()
	return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
		return list.GroupVersion == resource.GroupVersion().String() &&
			slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
	}), nil
}

// servedResource prefers the storage version, which needs no conversion, to the first that is served.
func servedResource(crd *apiextensionsv1.CustomResourceDefinition) (resource schema.GroupVersionResource, served bool) {
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || !served) {
			resource = schema.GroupVersionResource{Group: crd.Spec.Group, Version: version.Name, Resource: crd.Spec.Names.Plural}
			served = true
		}
	}
	return resource, served
}
