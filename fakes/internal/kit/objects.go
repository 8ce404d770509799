package kit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// New returns an empty object of a kind.
func New(apiVersion, kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	return object
}

// Convert copies by way of JSON, between an unstructured object and a struct.
func Convert[From, To any](from *From, to *To) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, to)
}

// Read gets an object of a kind into a struct. It returns false if the object is gone or is being deleted.
func Read[T any](ctx context.Context, c client.Reader, apiVersion, kind string, key client.ObjectKey, into *T) (found bool, err error) {
	object := New(apiVersion, kind)
	if err := c.Get(ctx, key, object); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if object.GetDeletionTimestamp() != nil {
		return false, nil
	}
	if err := Convert(object, into); err != nil {
		return false, err
	}
	return true, nil
}

// List returns the objects of a kind as structs.
func List[T any](ctx context.Context, c client.Reader, apiVersion, kind string, options ...client.ListOption) ([]T, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(New(apiVersion, kind+"List").GroupVersionKind())
	var parsed struct{ Items []T }
	if err := c.List(ctx, list, options...); err != nil {
		return nil, err
	}
	err := Convert(list, &parsed)
	return parsed.Items, err
}

// Head holds the type and the metadata of a custom resource. The resource's struct embeds it.
type Head struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

// Object returns a stub that names the resource to a client.
func (h *Head) Object() *unstructured.Unstructured {
	object := New(h.APIVersion, h.Kind)
	object.SetNamespace(h.Namespace)
	object.SetName(h.Name)
	return object
}

// Child returns the metadata of an object that the resource owns.
func (h *Head) Child(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: h.Namespace, Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(h, h.GroupVersionKind())},
	}
}

// Apply applies a struct, which must give its apiVersion and kind, and reads the answer back into it.
func Apply[T any](ctx context.Context, c client.Client, value *T) error {
	object := &unstructured.Unstructured{}
	if err := Convert(value, object); err != nil {
		return err
	}
	delete(object.Object, "status")
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("standin"), client.ForceOwnership); err != nil {
		return err
	}
	return Convert(object, value)
}

// SetStatus replaces an object's whole status.
func SetStatus[T any](ctx context.Context, c client.Client, object client.Object, status T) error {
	value, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := slices.Concat([]byte(`[{"op":"add","path":"/status","value":`), value, []byte(`}]`))
	return client.IgnoreNotFound(c.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)))
}

// Condition is a status condition without timestamps, so that writing it again changes nothing.
type Condition struct {
	Type   string                 `json:"type"`
	Status corev1.ConditionStatus `json:"status"`
}

// Truth turns a bool into the status of a condition.
func Truth(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

// Hash is a short digest of a value's JSON.
func Hash[T any](value T) string {
	raw, _ := json.Marshal(value)
	return fmt.Sprintf("%x", sha256.Sum256(raw))[:10]
}
