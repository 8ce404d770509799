package install

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Install applies the manifests of a release but for its webhook configurations and what Helm has installed.
// It waits until its CRDs are served.
func (i *Installer) Install(ctx context.Context, r *release.Release) error {
	for _, note := range r.Notes {
		i.journal.Note(note)
	}
	if err := i.clients.EnsureNamespace(ctx, r.Pod.Namespace); err != nil {
		return err
	}
	for _, m := range r.Manifests {
		if release.IsWebhookConfiguration(m) {
			continue
		}
		if r.LeftToHelm(m) {
			// Helm waits only for the CRDs in crds/.
			i.CRDs.expect(m)
		} else if err := i.applyOfRelease(ctx, r, m); err != nil {
			return err
		}
	}
	return i.CRDs.AwaitServed(ctx)
}

// applyOfRelease applies one manifest. A CRD that the server refuses is recorded, since invariants judge that.
func (i *Installer) applyOfRelease(ctx context.Context, r *release.Release, m input.Manifest) error {
	if !isCRD(m) {
		return i.apply(ctx, i.clients.Admin, m, r.Pod.Namespace)
	}
	err := i.applyOwnCRD(ctx, m)
	if apierrors.IsInvalid(err) {
		i.journal.Add(trace.Event{Write: &trace.Write{
			By: trace.ByInstaller, Verb: "patch", Resource: "customresourcedefinitions", Name: m.Name,
			Code: http.StatusUnprocessableEntity, Message: err.Error(),
		}})
	}
	return err
}

// InstallWebhooks applies a release's webhook configurations. Until its program runs, they may block any write.
func (i *Installer) InstallWebhooks(ctx context.Context, r *release.Release) error {
	for _, m := range r.Manifests {
		if !release.IsWebhookConfiguration(m) {
			continue
		}
		if err := i.apply(ctx, i.clients.Admin, m, ""); err != nil {
			return err
		}
	}
	return nil
}

// InstallCRDs applies only the CRDs of a release and its companions. It leaves out their conversion
// webhooks, which nothing serves until the release starts.
func (i *Installer) InstallCRDs(ctx context.Context, r *release.Release) error {
	for _, each := range append(slices.Clone(r.Companions), r) {
		for _, m := range each.Manifests {
			if !isCRD(m) {
				continue
			}
			m.Document = m.Clone()
			m.Remove("spec", "conversion")
			if r.Chart != nil && slices.ContainsFunc(r.Chart.Objects, func(templated input.Manifest) bool { return templated.Name == m.Name }) {
				i.markAsHelms(m, r.Chart)
			}
			if err := i.applyOwnCRD(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// Uninstall deletes a release's webhook configurations, and its RBAC, which would hide a verb that the next release lacks.
// upgradedByHelm says that Helm has already replaced the RBAC of its chart.
func (i *Installer) Uninstall(ctx context.Context, r *release.Release, upgradedByHelm bool) error {
	for _, m := range slices.Backward(r.Manifests) {
		isReplaced := upgradedByHelm && r.LeftToHelm(m)
		isStaleRBAC := m.GVK.Group == rbacv1.GroupName && !isReplaced
		if !isStaleRBAC && !release.IsWebhookConfiguration(m) {
			continue
		}
		if err := i.clients.Admin.Delete(ctx, i.objectOf(r, m)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// Prune deletes what Helm would on an upgrade between two stand-ins for a chart. It leaves the programs' workloads to those who made them.
func (i *Installer) Prune(ctx context.Context, old, next *release.Release) error {
	for _, m := range release.Pruned(old, next) {
		if old.RunsIn(m.GVK.Kind, m.Name) {
			continue
		}
		if err := i.prune(ctx, i.objectOf(old, m)); err != nil && !isAbsent(err) {
			return &kube.RequestError{Group: m.GVK.Group, Cause: err}
		}
	}
	return nil
}

func (i *Installer) prune(ctx context.Context, named *metav1.PartialObjectMetadata) error {
	object := &metav1.PartialObjectMetadata{TypeMeta: named.TypeMeta}
	if err := i.clients.Admin.Get(ctx, client.ObjectKeyFromObject(named), object); err != nil {
		return err
	}
	if object.Annotations["helm.sh/resource-policy"] == "keep" {
		return nil
	}
	err := i.clients.Admin.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	i.journal.Add(trace.Event{Write: &trace.Write{
		By: trace.ByInstaller, Verb: "delete", Resource: named.Kind, Namespace: object.Namespace, Name: object.Name,
		UID: string(object.UID), Code: http.StatusOK,
	}})
	return err
}

// objectOf names the object that a manifest of a release makes.
func (i *Installer) objectOf(r *release.Release, m input.Manifest) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(m.GVK)
	object.SetNamespace(i.clients.Namespace(cmp.Or(m.Namespace, r.Pod.Namespace)))
	object.SetName(m.Name)
	return object
}
