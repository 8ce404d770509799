package matrixone

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/internal/kruise"
)

const (
	storeGate         = "matrixorigin.io/cn-store"
	drainingFinalizer = "matrixorigin.io/cn-draining"
)

// StoreManifests are those of the CN store controller.
func StoreManifests(string, []string) string {
	return kit.Account("cn-store", `""`, "pods, pods/status")
}

// SetUpStore adds what the real operator's cnLabel controller does with the help of a HAKeeper: it
// opens a CN's gate and holds it by a finalizer, and undoes both when Kruise asks. A CN drains at once.
func SetUpStore(m manager.Manager, o kit.Operator) error {
	return builder.ControllerManagedBy(m).For(&corev1.Pod{}).Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		err := syncStore(ctx, m.GetClient(), o.Client, request)
		// The change that caused the conflict will trigger another reconcile.
		if apierrors.IsConflict(err) {
			err = nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}))
}

func syncStore(ctx context.Context, cache client.Reader, c client.Client, request reconcile.Request) error {
	pod := &corev1.Pod{}
	if err := cache.Get(ctx, request.NamespacedName, pod); err != nil {
		return err
	}
	if !kit.Gated(&pod.Spec, storeGate) {
		return nil
	}
	serving := pod.DeletionTimestamp == nil && !kruise.Draining(pod)
	if err := kit.SetGate(ctx, c, pod, storeGate, serving); err != nil {
		return err
	}
	var changed bool
	if serving {
		changed = controllerutil.AddFinalizer(pod, drainingFinalizer)
	} else {
		changed = controllerutil.RemoveFinalizer(pod, drainingFinalizer)
	}
	if !changed {
		return nil
	}
	return c.Update(ctx, pod)
}
