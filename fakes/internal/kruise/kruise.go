// Package kruise is a stand-in for OpenKruise's Advanced StatefulSet and CloneSet. It applies the
// defaults of Kruise's webhooks as it reads, and skips the grace period of an in-place update.
package kruise

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// The kinds, and their versions.
const (
	StatefulSet = "StatefulSet"
	CloneSet    = "CloneSet"
)

// APIVersions maps each kind to its version.
var APIVersions = map[string]string{StatefulSet: "apps.kruise.io/v1beta1", CloneSet: "apps.kruise.io/v1alpha1"}

// Manifests are the release's CRDs, RBAC and Deployment.
func Manifests(string, []string) string {
	return kit.CRD(APIVersions[StatefulSet], StatefulSet, kit.Free) + kit.CRD(APIVersions[CloneSet], CloneSet, kit.Free) +
		kit.Account("kruise", `"", apps, apps.kruise.io`,
			"pods, pods/status, persistentvolumeclaims, controllerrevisions, statefulsets, statefulsets/status, clonesets, clonesets/status")
}

// SetUp adds a controller for each kind.
func SetUp(m manager.Manager, o kit.Operator) (err error) {
	for kind, apiVersion := range APIVersions {
		err = errors.Join(err, builder.ControllerManagedBy(m).For(kit.New(apiVersion, kind)).Owns(&corev1.Pod{}).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				return sync(ctx, o.Client, kind, request)
			})))
	}
	return err
}

// A rollout is one workload and its pods, read once for a reconcile.
type rollout struct {
	Workload
	client client.Client
	pods   []*corev1.Pod
	// update and current name revisions.
	update, current string
}

func sync(ctx context.Context, c client.Client, kind string, request reconcile.Request) (reconcile.Result, error) {
	object, r := kit.New(APIVersions[kind], kind), &rollout{client: c}
	if err := c.Get(ctx, request.NamespacedName, object); err != nil || object.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	err := kit.Convert(object, &r.Workload)
	if err == nil {
		err = r.read(ctx)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, pod := range r.pods {
		err = errors.Join(err, r.tend(ctx, pod))
	}
	if err == nil && kind == CloneSet {
		err = r.rollClones(ctx)
	} else if err == nil {
		err = r.rollOrdinals(ctx)
	}
	// Whatever changed the pod brings another reconcile.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		err = nil
	}
	var result reconcile.Result
	if slices.ContainsFunc(r.pods, func(p *corev1.Pod) bool { return r.ready(p) && !r.available(p) }) {
		result.RequeueAfter = time.Second
	}
	return result, errors.Join(err, kit.SetStatus(ctx, c, object, r.status()))
}

func (r *rollout) read(ctx context.Context) error {
	selector, err := metav1.LabelSelectorAsSelector(r.Spec.Selector)
	var pods corev1.PodList
	if err == nil {
		err = r.client.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingLabelsSelector{Selector: selector})
	}
	if err != nil {
		return err
	}
	for i := range pods.Items {
		if metav1.IsControlledBy(&pods.Items[i], r) {
			r.pods = append(r.pods, &pods.Items[i])
		}
	}
	r.update, r.current = r.Name+"-"+kit.Hash(r.Spec.Template), r.Status.CurrentRevision
	if r.current == "" {
		r.current = r.update
	}
	if r.update == r.Status.UpdateRevision {
		return nil
	}
	revision := &appsv1.ControllerRevision{ObjectMeta: r.Child(r.update, nil)}
	if revision.Data.Raw, err = json.Marshal(r.Spec.Template); err != nil {
		return err
	}
	return client.IgnoreAlreadyExists(r.client.Create(ctx, revision))
}

func (r *rollout) template(ctx context.Context, revision string) (*corev1.PodTemplateSpec, error) {
	if revision == r.update {
		return r.Spec.Template.DeepCopy(), nil
	}
	var stored appsv1.ControllerRevision
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: revision}, &stored); err != nil {
		return nil, err
	}
	template := &corev1.PodTemplateSpec{}
	return template, json.Unmarshal(stored.Data.Raw, template)
}

func (r *rollout) status() Status {
	s := Status{ObservedGeneration: r.Generation, UpdateRevision: r.update, CurrentRevision: r.current, Replicas: len(r.pods)}
	s.ReadyReplicas, s.AvailableReplicas, s.UpdatedReplicas = r.count(r.ready), r.count(r.available), r.count(r.updated)
	s.UpdatedReadyReplicas = r.count(func(p *corev1.Pod) bool { return r.updated(p) && r.ready(p) })
	s.UpdatedAvailableReplicas = r.count(func(p *corev1.Pod) bool { return r.updated(p) && r.available(p) })
	if s.UpdatedReplicas == s.Replicas && s.Replicas == r.replicas() && (r.Kind == CloneSet || s.ReadyReplicas == s.Replicas) {
		s.CurrentRevision = r.update
	}
	if r.Kind == CloneSet {
		s.ExpectedUpdatedReplicas = r.replicas() - r.strategy().partition
	} else {
		s.CurrentReplicas = r.count(func(p *corev1.Pod) bool { return p.Labels[appsv1.ControllerRevisionHashLabelKey] == s.CurrentRevision })
	}
	return s
}

func (r *rollout) count(match func(*corev1.Pod) bool) (n int) {
	for _, pod := range r.pods {
		if match(pod) {
			n++
		}
	}
	return n
}
