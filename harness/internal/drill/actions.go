package drill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Action is what a step does.
type Action = func(context.Context, *Drill) error

// Ref names an object.
type Ref struct{ Kind, Namespace, Name string }

// Apply applies manifests as the scenario's user.
func Apply(manifests []input.Manifest) Action {
	return func(ctx context.Context, d *Drill) error {
		for _, m := range manifests {
			if err := d.apply(ctx, d.user, m, corev1.NamespaceDefault); err != nil {
				return err
			}
		}
		return nil
	}
}

// Patch applies a JSON merge patch.
func Patch(ref Ref, merge json.RawMessage) Action {
	return onObject(ref, func(ctx context.Context, c client.Client, object client.Object) error {
		return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, merge), client.FieldValidation(metav1.FieldValidationStrict))
	})
}

// Delete deletes an object, and in the background what it owns.
func Delete(ref Ref) Action {
	return onObject(ref, func(ctx context.Context, c client.Client, object client.Object) error {
		return c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
}

// Do runs a function with the scenario's client.
func Do(f func(context.Context, client.Client) error) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := f(ctx, d.user); err != nil {
			return inconclusive{err}
		}
		return nil
	}
}

func onObject(ref Ref, f func(context.Context, client.Client, client.Object) error) Action {
	return func(ctx context.Context, d *Drill) error {
		kind, _, err := d.resolve(ref.Kind)
		if err != nil {
			return err
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(kind)
		object.SetNamespace(d.namespace(ref.Namespace))
		object.SetName(ref.Name)
		return Do(func(ctx context.Context, c client.Client) error { return f(ctx, c, object) })(ctx, d)
	}
}

// resolve finds the served kind of this name. A built-in kind goes before a custom one.
func (d *Drill) resolve(kind string) (schema.GroupVersionKind, schema.GroupVersionResource, error) {
	_, lists, err := d.discovery.ServerGroupsAndResources()
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, r := range list.APIResources {
			if r.Kind == kind && !strings.Contains(r.Name, "/") {
				return version.WithKind(kind), version.WithResource(r.Name), nil
			}
		}
	}
	return schema.GroupVersionKind{}, schema.GroupVersionResource{}, cmp.Or[error](err, inconclusive{fmt.Errorf("the server has no kind %q", kind)})
}

// apply is a server-side apply, which large CRDs need. It makes the object's namespace first.
func (d *Drill) apply(ctx context.Context, c client.Client, m input.Manifest, defaultNamespace string) error {
	if m.GVK.Kind != "CustomResourceDefinition" {
		if err := d.awaitCRDs(ctx); err != nil {
			return err
		}
	}
	object, err := m.Object()
	var namespaced bool
	if err == nil {
		namespaced, err = c.IsObjectNamespaced(object)
	}
	if err == nil {
		if object.SetNamespace(""); namespaced {
			object.SetNamespace(d.namespace(cmp.Or(m.Namespace, defaultNamespace)))
			err = d.ensureNamespace(ctx, object.GetNamespace())
		}
	}
	if err == nil {
		d.rehome(object)
		err = d.adopt(ctx, object)
	}
	if err == nil {
		err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldOwner), client.ForceOwnership)
	}
	if err == nil && m.GVK.Kind == "CustomResourceDefinition" {
		d.unserved = append(d.unserved, m)
	}
	if err != nil {
		return inconclusive{fmt.Errorf("%s: %w", m.Place(""), err)}
	}
	return nil
}

// rehome covers the places, besides an object's own namespace, where Kubernetes takes the name of one.
func (d *Drill) rehome(object *unstructured.Unstructured) {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		object.SetName(d.namespace(object.GetName()))
	case "RoleBinding." + rbacv1.GroupName, "ClusterRoleBinding." + rbacv1.GroupName:
		subjects, _ := object.Object["subjects"].([]any)
		for _, subject := range subjects {
			if fields, ok := subject.(map[string]any); ok && fields["namespace"] == corev1.NamespaceDefault {
				fields["namespace"] = d.home
			}
		}
	}
}

func (d *Drill) ensureNamespace(ctx context.Context, name string) error {
	return client.IgnoreAlreadyExists(d.admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.namespace(name)}}))
}
