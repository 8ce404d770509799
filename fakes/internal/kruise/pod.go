package kruise

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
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

// Draining reports whether Kruise wants a pod out of service, and its hooks let go.
func Draining(p *corev1.Pod) bool {
	return slices.Contains([]string{preparingUpdate, updating, preparingDelete}, p.Labels[lifecycleState])
}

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
	return p.Labels[appsv1.ControllerRevisionHashLabelKey] == r.update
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
	pod.Labels[appsv1.ControllerRevisionHashLabelKey], pod.Labels[lifecycleState] = revision, normal
	if r.Kind == StatefulSet {
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, pod.Name, r.Spec.ServiceName
	} else if pod.Labels["apps.kruise.io/cloneset-instance-id"] = id; !kit.Gated(&pod.Spec, InPlaceGate) {
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: InPlaceGate})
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

// progress is the stand-in's own content of the state annotation.
type progress struct {
	// Restarting holds the IDs of containers that must be gone, and Describing says that the daemon must vouch for their successors.
	Restarting []string `json:"restarting"`
	Describing bool     `json:"describing"`
}

// tend opens a pod's gates, and takes it through the states that follow an update or precede a deletion.
func (r *rollout) tend(ctx context.Context, p *corev1.Pod) error {
	state := p.Labels[lifecycleState]
	if p.DeletionTimestamp != nil || state == preparingDelete {
		return r.delete(ctx, p)
	}
	if state == updating && !restarted(p) {
		return nil
	}
	if err := cmp.Or(kit.SetGate(ctx, r.client, p, podReadyGate, true), kit.SetGate(ctx, r.client, p, InPlaceGate, true)); err != nil {
		return err
	}
	switch hook := r.Spec.Lifecycle.InPlaceUpdate; {
	case state == preparingUpdate && !r.updated(p):
		return nil
	case (state == updating || state == updated) && hook != nil && !hook.holds(p):
		return r.setState(ctx, p, updated)
	}
	return r.setState(ctx, p, normal)
}

func restarted(p *corev1.Pod) bool {
	var state progress
	var meta struct {
		Containers []struct{ ContainerID string }
	}
	_, _ = json.Unmarshal([]byte(p.Annotations[inPlaceState]), &state), json.Unmarshal([]byte(p.Annotations[runtimeMeta]), &meta)
	return !slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		described := slices.Contains(meta.Containers, struct{ ContainerID string }{s.ContainerID})
		return slices.Contains(state.Restarting, s.ContainerID) || state.Describing && !described
	})
}

// replace updates a pod in place if the policy and the change allow it, and otherwise deletes it.
func (r *rollout) replace(ctx context.Context, p *corev1.Pod) error {
	policy, now := r.strategy().policy, &r.Spec.Template
	old, err := r.template(ctx, p.Labels[appsv1.ControllerRevisionHashLabelKey])
	if err != nil {
		return err
	}
	spec := old.Spec.DeepCopy()
	for i := range min(len(spec.Containers), len(now.Spec.Containers)) {
		spec.Containers[i].Image = now.Spec.Containers[i].Image
	}
	switch possible := equality.Semantic.DeepEqual(spec, &now.Spec) && kit.Gated(&p.Spec, InPlaceGate); {
	case !possible && policy == InPlaceOnly:
		return fmt.Errorf("pod %s cannot be updated in place, and the policy is %s", p.Name, policy)
	case !possible || policy != InPlaceOnly && policy != InPlaceIfPossible:
		return r.delete(ctx, p)
	case r.Spec.Lifecycle.InPlaceUpdate.holds(p):
		return r.setState(ctx, p, preparingUpdate)
	}
	if err := kit.SetGate(ctx, r.client, p, InPlaceGate, false); err != nil {
		return err
	}
	before := p.DeepCopy()
	p.Labels, p.Annotations = rewrite(p.Labels, old.Labels, now.Labels), rewrite(p.Annotations, old.Annotations, now.Annotations)
	var state progress
	for i, status := range p.Status.ContainerStatuses {
		rereads := slices.ContainsFunc(p.Spec.Containers[i].Env, func(v corev1.EnvVar) bool { return fromMetadata(before, v) != fromMetadata(p, v) })
		if state.Describing = state.Describing || rereads; rereads || i < len(now.Spec.Containers) && status.Image != now.Spec.Containers[i].Image {
			state.Restarting = append(state.Restarting, status.ContainerID)
		}
	}
	for i, c := range now.Spec.Containers {
		p.Spec.Containers[i].Image = c.Image
	}
	encoded, _ := json.Marshal(state)
	p.Annotations[inPlaceState], p.Labels[appsv1.ControllerRevisionHashLabelKey], p.Labels[lifecycleState] = string(encoded), r.update, updating
	return r.client.Update(ctx, p)
}

// rewrite puts one template's entries in the place of another's.
func rewrite(have, old, now map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, have)
	maps.DeleteFunc(result, func(key, _ string) bool { _, was := old[key]; return was })
	maps.Copy(result, now)
	return result
}

func fromMetadata(p *corev1.Pod, v corev1.EnvVar) string {
	if v.ValueFrom == nil || v.ValueFrom.FieldRef == nil {
		return ""
	}
	for section, values := range map[string]map[string]string{"labels": p.Labels, "annotations": p.Annotations} {
		for key, value := range values {
			if v.ValueFrom.FieldRef.FieldPath == "metadata."+section+"['"+key+"']" {
				return value
			}
		}
	}
	return ""
}
