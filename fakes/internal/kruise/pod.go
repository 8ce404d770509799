package kruise

import (
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// InPlaceGate is the readiness gate that takes a pod out of service for an in-place update.
const InPlaceGate = "InPlaceUpdateReady"

const (
	podReadyGate   = "KruisePodReady"
	inPlaceState   = "apps.kruise.io/inplace-update-state"
	runtimeMeta    = "apps.kruise.io/runtime-containers-meta"
	lifecycleState = "lifecycle.apps.kruise.io/state"

	normal          = "Normal"
	preparingUpdate = "PreparingUpdate"
	updating        = "Updating"
	updated         = "Updated"
	preparingDelete = "PreparingDelete"
)

// Draining reports whether Kruise wants a pod out of service, so that the owners of its hooks should release it.
func Draining(p *corev1.Pod) bool {
	return slices.Contains([]string{preparingUpdate, updating, preparingDelete}, p.Labels[lifecycleState])
}

// holds reports whether a pod has one of the hook's labels or finalizers. A nil hook holds no pod.
func (h *Hook) holds(p *corev1.Pod) bool {
	if h == nil {
		return false
	}
	for key, value := range h.LabelsHandler {
		if p.Labels[key] == value {
			return true
		}
	}
	return slices.ContainsFunc(h.FinalizersHandler, func(name string) bool { return slices.Contains(p.Finalizers, name) })
}

func (r *rollout) updated(p *corev1.Pod) bool {
	return p.Labels[appsv1.ControllerRevisionHashLabelKey] == r.updateRevision
}

func (r *rollout) ready(p *corev1.Pod) bool {
	return p.DeletionTimestamp == nil && p.Labels[lifecycleState] == normal && kit.Holds(p, corev1.PodReady)
}

func (r *rollout) available(p *corev1.Pod) bool {
	return r.ready(p) && time.Since(readySince(p)) >= time.Duration(r.strategy().minReady)*time.Second
}

func (r *rollout) setState(ctx context.Context, p *corev1.Pod, state string) error {
	if p.Labels[lifecycleState] == state {
		return nil
	}
	p.Labels[lifecycleState] = state
	return r.client.Update(ctx, p)
}

// create makes the pod whose name ends in id, and its claims.
func (r *rollout) create(ctx context.Context, id, revision string) error {
	t, err := r.template(ctx, revision)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: r.Child(r.Name+"-"+id, map[string]string{}), Spec: t.Spec}
	maps.Copy(pod.Labels, t.Labels)
	pod.Annotations, pod.Finalizers = t.Annotations, t.Finalizers
	pod.Labels[appsv1.ControllerRevisionHashLabelKey] = revision
	pod.Labels[lifecycleState] = normal
	if r.Kind == StatefulSet {
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Spec.Hostname = pod.Name
		pod.Spec.Subdomain = r.Spec.ServiceName
	} else {
		pod.Labels["apps.kruise.io/cloneset-instance-id"] = id
		if !kit.Gated(&pod.Spec, InPlaceGate) {
			pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: InPlaceGate})
		}
	}
	for _, template := range r.Spec.VolumeClaimTemplates {
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec}
		claim.Namespace, claim.Name = r.Namespace, template.Name+"-"+pod.Name
		if err := r.client.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	return r.client.Create(ctx, pod)
}

func (r *rollout) delete(ctx context.Context, p *corev1.Pod) error {
	if p.DeletionTimestamp != nil {
		return nil
	}
	if r.Spec.Lifecycle.PreDelete.holds(p) {
		return r.setState(ctx, p, preparingDelete)
	}
	return r.client.Delete(ctx, p, client.Preconditions{UID: &p.UID})
}

// disrupt deletes or updates pods in order, until it would take down more available pods than the budget allows.
// A pod that is unavailable anyway does not count against the budget.
func (r *rollout) disrupt(ctx context.Context, pods []*corev1.Pod, budget int, act func(context.Context, *corev1.Pod) error) error {
	for _, pod := range pods {
		if r.available(pod) {
			if budget <= 0 {
				return nil
			}
			budget--
		}
		if err := act(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// advanceLifecycle opens a pod's gates, and takes it through the states that follow an update or precede a deletion.
func (r *rollout) advanceLifecycle(ctx context.Context, p *corev1.Pod) error {
	state := p.Labels[lifecycleState]
	if p.DeletionTimestamp != nil || state == preparingDelete {
		return r.delete(ctx, p)
	}
	if state == updating && !restarted(p) {
		return nil
	}
	if err := kit.SetGate(ctx, r.client, p, podReadyGate, true); err != nil {
		return err
	}
	if err := kit.SetGate(ctx, r.client, p, InPlaceGate, true); err != nil {
		return err
	}
	if state == preparingUpdate && !r.updated(p) {
		return nil
	}
	// After an update, the pod returns to service only once the hook's owner has taken hold of it again.
	hook := r.Spec.Lifecycle.InPlaceUpdate
	justUpdated := state == updating || state == updated
	if justUpdated && hook != nil && !hook.holds(p) {
		return r.setState(ctx, p, updated)
	}
	return r.setState(ctx, p, normal)
}
