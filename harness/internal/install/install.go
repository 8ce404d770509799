// Package install applies manifests to a control plane, and installs and removes releases as their own tools would.
package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
)

const fieldOwner = "rolldrill"

// Installer is for one goroutine.
type Installer struct {
	// CRDs keeps track of those that are installed, by whomever.
	CRDs *CRDs

	clients *kube.Clients
	journal *recorder.Journal
	// adopted are the objects with owners that have been applied since the last upgrade.
	adopted []*metav1.PartialObjectMetadata
}

// New returns an Installer that sees only the CRDs in scope, and waits up to timeout for one to be served.
func New(clients *kube.Clients, journal *recorder.Journal, scope recorder.Scope, timeout time.Duration) *Installer {
	crds := &CRDs{clients: clients, scope: scope, timeout: timeout, applied: map[string]*appliedCRD{}}
	return &Installer{CRDs: crds, clients: clients, journal: journal}
}

// Apply applies manifests as the scenario's user.
func (i *Installer) Apply(ctx context.Context, manifests []input.Manifest) error {
	for _, m := range manifests {
		if err := i.apply(ctx, i.clients.User, m, corev1.NamespaceDefault); err != nil {
			return err
		}
	}
	return nil
}

// apply applies one manifest. Its error names the place where the manifest was written.
func (i *Installer) apply(ctx context.Context, c client.Client, m input.Manifest, defaultNamespace string) error {
	if !isCRD(m) {
		if err := i.CRDs.AwaitServed(ctx); err != nil {
			return err
		}
	}
	if _, err := i.send(ctx, c, m, defaultNamespace); err != nil {
		return atManifest(m, err)
	}
	i.CRDs.expect(m)
	return nil
}

// send makes the object's namespace, and then the object, which it returns as stored. It uses server-side apply, which large CRDs need.
func (i *Installer) send(ctx context.Context, c client.Client, m input.Manifest, defaultNamespace string) (*unstructured.Unstructured, error) {
	object, err := m.Object()
	if err != nil {
		return nil, err
	}
	namespaced, err := c.IsObjectNamespaced(object)
	if err != nil {
		return nil, err
	}
	object.SetNamespace("")
	if namespaced {
		namespace := cmp.Or(m.Namespace, defaultNamespace)
		if err := i.clients.EnsureNamespace(ctx, namespace); err != nil {
			return nil, err
		}
		object.SetNamespace(i.clients.Namespace(namespace))
	}
	i.renameDefaultNamespace(object)
	if err := i.adopt(ctx, object); err != nil {
		return nil, err
	}
	return object, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldOwner), client.ForceOwnership)
}

// renameDefaultNamespace covers the places, besides an object's own namespace, where Kubernetes takes the name of one.
func (i *Installer) renameDefaultNamespace(object *unstructured.Unstructured) {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		object.SetName(i.clients.Namespace(object.GetName()))
	case "RoleBinding." + rbacv1.GroupName, "ClusterRoleBinding." + rbacv1.GroupName:
		subjects, _ := object.Object["subjects"].([]any)
		for _, subject := range subjects {
			if fields, ok := subject.(map[string]any); ok && fields["namespace"] == corev1.NamespaceDefault {
				fields["namespace"] = i.clients.Home
			}
		}
	}
}

func isCRD(m input.Manifest) bool { return m.GVK.Kind == "CustomResourceDefinition" }

func atManifest(m input.Manifest, err error) error {
	return doubt.Step(fmt.Errorf("%s: %w", m.Place(""), err))
}
