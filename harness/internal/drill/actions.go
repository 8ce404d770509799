package drill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// Ref names an object.
type Ref struct{ Kind, Namespace, Name string }

// Apply applies manifests as the scenario's user.
func Apply(manifests []input.Manifest) Action {
	return func(ctx context.Context, d *Drill) error { return d.installer.Apply(ctx, manifests) }
}

// Patch applies a JSON merge patch.
func Patch(ref Ref, merge json.RawMessage) Action {
	send := onObject(ref, func(ctx context.Context, c client.Client, object client.Object) error {
		return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, merge), client.FieldValidation(metav1.FieldValidationStrict))
	})
	return func(ctx context.Context, d *Drill) error {
		// A value that the operator has written before this step stays readable.
		d.journal.Secrets.LearnValues(merge, nil)
		return send(ctx, d)
	}
}

// Delete deletes an object, and in the background what it owns.
func Delete(ref Ref) Action {
	return onObject(ref, func(ctx context.Context, c client.Client, object client.Object) error {
		return c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
}

// onObject calls a function with the scenario's client, and an empty object that has the kind and the name of ref.
func onObject(ref Ref, f func(context.Context, client.Client, client.Object) error) Action {
	return func(ctx context.Context, d *Drill) error {
		kind, err := d.clients.FindKind(ref.Kind)
		if err != nil {
			return err
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(kind.GroupVersionKind())
		object.SetNamespace(d.clients.Namespace(ref.Namespace))
		object.SetName(ref.Name)
		if err := f(ctx, d.clients.User, object); err != nil {
			return doubt.Step(err)
		}
		return nil
	}
}

// Do runs a function with the scenario's client.
func Do(f func(context.Context, client.Client) error) Action {
	return func(ctx context.Context, d *Drill) error {
		if err := f(ctx, d.clients.User); err != nil {
			return doubt.Step(err)
		}
		return nil
	}
}

// SQL sends a statement to the cluster called namespace/name or, given "", to the only one.
func SQL(cluster, statement string) Action {
	return func(ctx context.Context, d *Drill) error {
		pod, err := chooseCluster(d.history.Voters(), cluster)
		if err != nil {
			return doubt.Step(err)
		}
		pod.Namespace = d.clients.Namespace(pod.Namespace)
		if err := d.database.Exec(ctx, pod, statement); err != nil {
			return doubt.Step(err)
		}
		return nil
	}
}

// chooseCluster takes a pod of each cluster, and returns that of the named one or, given "", of the only one.
func chooseCluster(pods map[string]types.NamespacedName, cluster string) (types.NamespacedName, error) {
	names := slices.Sorted(maps.Keys(pods))
	switch {
	case cluster == "" && len(names) == 1:
		return pods[names[0]], nil
	case cluster == "":
		return types.NamespacedName{}, fmt.Errorf("there are %d clusters; name one, as in {cluster: namespace/name, statement: ...}", len(names))
	case slices.Contains(names, cluster):
		return pods[cluster], nil
	default:
		return types.NamespacedName{}, errors.New(input.Unknown("cluster", cluster, names))
	}
}
