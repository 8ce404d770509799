package install

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/kube"
)

// adopt gives an object that was copied from another cluster the UIDs that its owners have here.
// A reference to an absent owner is dropped, or the garbage collector would take the object.
func (i *Installer) adopt(ctx context.Context, object *unstructured.Unstructured) error {
	var kept []metav1.OwnerReference
	for _, ref := range object.GetOwnerReferences() {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := i.clients.Admin.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}, owner)
		if isAbsent(err) {
			i.journal.Note(fmt.Sprintf("%s %s lost its owner %s %s, which does not exist here", object.GetKind(), object.GetName(), ref.Kind, ref.Name))
			continue
		}
		if err != nil {
			return err
		}
		ref.UID = owner.UID
		kept = append(kept, ref)
	}
	object.SetOwnerReferences(kept)
	if len(kept) > 0 {
		i.adopted = append(i.adopted, &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()},
			ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()},
		})
	}
	return nil
}

// Disown leaves the adopted objects to the operator that has managed them. While the harness manages their
// fields too, a field that the next release no longer applies would stay, and its restart would go unseen.
func (i *Installer) Disown(ctx context.Context) error {
	for _, object := range i.adopted {
		group := object.GroupVersionKind().Group
		if err := i.disown(ctx, object); client.IgnoreNotFound(err) != nil {
			return &kube.RequestError{Group: group, Cause: err}
		}
	}
	i.adopted = nil
	return nil
}

// disown does nothing unless another manager uses server-side apply on the object.
func (i *Installer) disown(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	if err := i.clients.Admin.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return err
	}
	patch := client.MergeFrom(object.DeepCopy())
	object.ManagedFields = slices.DeleteFunc(object.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == fieldOwner })
	applies := func(f metav1.ManagedFieldsEntry) bool { return f.Operation == metav1.ManagedFieldsOperationApply }
	if !slices.ContainsFunc(object.ManagedFields, applies) {
		return nil
	}
	return i.clients.Admin.Patch(ctx, object, patch)
}

// isAbsent reports whether an error says that an object, or its whole kind, does not exist.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }
