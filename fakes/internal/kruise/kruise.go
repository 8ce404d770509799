// Package kruise is a stand-in for OpenKruise's Advanced StatefulSet and CloneSet. It applies the
// defaults of Kruise's webhooks as it reads, and skips the grace period of an in-place update.
package kruise

import (
	"cmp"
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

// The kinds of workload.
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
func SetUp(m manager.Manager, o kit.Operator) error {
	for kind, apiVersion := range APIVersions {
		reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcileWorkload(ctx, o.Client, kind, request)
		})
		if err := builder.ControllerManagedBy(m).For(kit.New(apiVersion, kind)).Owns(&corev1.Pod{}).Complete(reconciler); err != nil {
			return err
		}
	}
	return nil
}

// A rollout is one workload and its pods, read once for a reconcile.
type rollout struct {
	Workload
	client client.Client
	pods   []*corev1.Pod
	// These name the ControllerRevisions that the pods are going to and coming from.
	updateRevision, currentRevision string
}

func reconcileWorkload(ctx context.Context, c client.Client, kind string, request reconcile.Request) (reconcile.Result, error) {
	r := &rollout{client: c}
	found, err := kit.Read(ctx, c, APIVersions[kind], kind, request.NamespacedName, &r.Workload)
	if err != nil || !found {
		return reconcile.Result{}, err
	}
	if err := r.listPods(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if err := r.syncRevisions(ctx); err != nil {
		return reconcile.Result{}, err
	}
	syncErr := r.sync(ctx)
	// The change that got in the way will trigger another reconcile.
	if apierrors.IsConflict(syncErr) || apierrors.IsNotFound(syncErr) {
		syncErr = nil
	}
	// No event says that minReadySeconds have passed.
	var result reconcile.Result
	if slices.ContainsFunc(r.pods, func(p *corev1.Pod) bool { return r.ready(p) && !r.available(p) }) {
		result.RequeueAfter = time.Second
	}
	// The status is written even if the sync failed.
	statusErr := kit.SetStatus(ctx, c, r.Object(), r.status())
	return result, errors.Join(syncErr, statusErr)
}

// sync advances the lifecycle of every pod. It scales or updates the workload only if none of them failed.
func (r *rollout) sync(ctx context.Context) error {
	var errs []error
	for _, pod := range r.pods {
		errs = append(errs, r.advanceLifecycle(ctx, pod))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if r.Kind == CloneSet {
		return r.syncCloneSet(ctx)
	}
	return r.syncStatefulSet(ctx)
}

func (r *rollout) listPods(ctx context.Context) error {
	selector, err := metav1.LabelSelectorAsSelector(r.Spec.Selector)
	if err != nil {
		return err
	}
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return err
	}
	for i := range pods.Items {
		if metav1.IsControlledBy(&pods.Items[i], r) {
			r.pods = append(r.pods, &pods.Items[i])
		}
	}
	return nil
}

// syncRevisions names the two revisions, and stores the template if it is new.
func (r *rollout) syncRevisions(ctx context.Context) error {
	r.updateRevision = r.Name + "-" + kit.Hash(r.Spec.Template)
	r.currentRevision = cmp.Or(r.Status.CurrentRevision, r.updateRevision)
	if r.updateRevision == r.Status.UpdateRevision {
		return nil
	}
	template, err := json.Marshal(r.Spec.Template)
	if err != nil {
		return err
	}
	revision := &appsv1.ControllerRevision{ObjectMeta: r.Child(r.updateRevision, nil)}
	revision.Data.Raw = template
	return client.IgnoreAlreadyExists(r.client.Create(ctx, revision))
}

func (r *rollout) template(ctx context.Context, revision string) (*corev1.PodTemplateSpec, error) {
	if revision == r.updateRevision {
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
	s := Status{
		ObservedGeneration:       r.Generation,
		UpdateRevision:           r.updateRevision,
		CurrentRevision:          r.currentRevision,
		Replicas:                 len(r.pods),
		ReadyReplicas:            r.count(r.ready),
		AvailableReplicas:        r.count(r.available),
		UpdatedReplicas:          r.count(r.updated),
		UpdatedReadyReplicas:     r.count(func(p *corev1.Pod) bool { return r.updated(p) && r.ready(p) }),
		UpdatedAvailableReplicas: r.count(func(p *corev1.Pod) bool { return r.updated(p) && r.available(p) }),
	}
	allUpdated := s.UpdatedReplicas == s.Replicas && s.Replicas == r.replicas()
	// A StatefulSet also waits until its pods are ready.
	if allUpdated && (r.Kind == CloneSet || s.ReadyReplicas == s.Replicas) {
		s.CurrentRevision = r.updateRevision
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
