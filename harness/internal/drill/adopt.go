package drill

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fieldOwner = "rolldrill"

// adopt gives an object that was copied from another cluster the UIDs that its owners have here.
// A reference to one that is absent is dropped, or the garbage collector would take the object.
func (d *Drill) adopt(ctx context.Context, object *unstructured.Unstructured) error {
	var kept []metav1.OwnerReference
	for _, ref := range object.GetOwnerReferences() {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		switch err := d.admin.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}, owner); {
		case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
			d.note(fmt.Sprintf("%s %s lost its owner %s %s, which does not exist here", object.GetKind(), object.GetName(), ref.Kind, ref.Name))
		case err != nil:
			return err
		default:
			ref.UID = owner.UID
			kept = append(kept, ref)
		}
	}
	if object.SetOwnerReferences(kept); kept != nil {
		d.adopted = append(d.adopted, &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()},
			ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()},
		})
	}
	return nil
}

// disown leaves adopted objects to the operator that has had them. While the harness managed their
// fields too, a field that the next release no longer applies would stay, and its restart go unseen.
func (d *Drill) disown(ctx context.Context) error {
	for _, object := range d.adopted {
		err := d.admin.Get(ctx, client.ObjectKeyFromObject(object), object)
		patch := client.MergeFrom(object.DeepCopy())
		others := slices.DeleteFunc(slices.Clone(object.ManagedFields), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == fieldOwner })
		if err == nil && slices.ContainsFunc(others, func(f metav1.ManagedFieldsEntry) bool { return f.Operation == metav1.ManagedFieldsOperationApply }) {
			object.ManagedFields = others
			err = d.admin.Patch(ctx, object, patch)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	d.adopted = nil
	return nil
}
