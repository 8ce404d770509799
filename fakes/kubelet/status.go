package kubelet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func waiting(pod *corev1.Pod, reason string) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Message = reason
	return status
}

// started runs each container that is not yet running its image. None of those is ready yet.
func started(pod *corev1.Pod) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Phase, status.Message = corev1.PodRunning, ""
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.ContainerStatuses = startContainers(pod, pod.Spec.Containers)
	// A kubelet sorts these by name, and leaves init containers in the order in which they run.
	slices.SortFunc(status.ContainerStatuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
	status.InitContainerStatuses = startContainers(pod, pod.Spec.InitContainers)
	for i, c := range pod.Spec.InitContainers {
		// An init container with a restart policy is a sidecar, and keeps running.
		if c.RestartPolicy == nil {
			s := &status.InitContainerStatuses[i]
			terminate(s)
			s.Ready = true
			s.RestartCount = 0
		}
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized} {
		setCondition(&status, condition, true)
	}
	setCondition(&status, corev1.ContainersReady, false)
	setCondition(&status, corev1.PodReady, false)
	return status
}

// probed gives every running container the result of its probe. It reads the readiness gates, which other controllers set.
func probed(pod *corev1.Pod, healthy bool) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	for _, statuses := range [][]corev1.ContainerStatus{status.ContainerStatuses, status.InitContainerStatuses} {
		for i := range statuses {
			if statuses[i].State.Running != nil {
				statuses[i].Ready = healthy
			}
		}
	}
	status.Message = ""
	for _, gate := range pod.Spec.ReadinessGates {
		if c := findCondition(&status, gate.ConditionType); c == nil || c.Status != corev1.ConditionTrue {
			status.Message = fmt.Sprintf("readiness gate %s is not true", gate.ConditionType)
		}
	}
	setCondition(&status, corev1.ContainersReady, healthy)
	setCondition(&status, corev1.PodReady, healthy && status.Message == "")
	return status
}

// isTask reports whether a pod runs to an end: it is a Job's, or is itself one of Helm's hooks.
func isTask(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	if owner == nil {
		return metav1.HasAnnotation(pod.ObjectMeta, "helm.sh/hook")
	}
	return owner.Kind == "Job"
}

func completed(pod *corev1.Pod) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.Phase = corev1.PodSucceeded
	for i := range status.ContainerStatuses {
		terminate(&status.ContainerStatuses[i])
	}
	return status
}

func findCondition(status *corev1.PodStatus, condition corev1.PodConditionType) *corev1.PodCondition {
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition }); i >= 0 {
		return &status.Conditions[i]
	}
	return nil
}

func setCondition(status *corev1.PodStatus, condition corev1.PodConditionType, value bool) {
	want := corev1.PodCondition{Type: condition, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if value {
		want.Status = corev1.ConditionTrue
	}
	if have := findCondition(status, condition); have == nil {
		status.Conditions = append(status.Conditions, want)
	} else if have.Status != want.Status {
		*have = want
	} else {
		have.Reason = ""
	}
}

// backdate has a pod that turns ready look as if its owner's minReadySeconds, and ReadyFor, had already passed.
func (k *Kubelet) backdate(ctx context.Context, pod *corev1.Pod, status *corev1.PodStatus) error {
	ready := findCondition(status, corev1.PodReady)
	if ready == nil || ready.Status != corev1.ConditionTrue {
		return nil
	}
	age := k.ReadyFor
	if ref := metav1.GetControllerOf(pod); ref != nil {
		owner := &unstructured.Unstructured{}
		owner.SetAPIVersion(ref.APIVersion)
		owner.SetKind(ref.Kind)
		if err := k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.Name}, owner); client.IgnoreNotFound(err) != nil {
			return err
		}
		for _, field := range []string{"spec.minReadySeconds", "spec.updateStrategy.rollingUpdate.minReadySeconds"} {
			seconds, _, _ := unstructured.NestedInt64(owner.Object, strings.Split(field, ".")...)
			age = max(age, time.Duration(seconds)*time.Second)
		}
	}
	// A wait that covers the pod's catching up is skipped only after that. Whoever honours the wait then finds the pod
	// current, and whoever does not finds it behind. Until then, no passing of real time may end the wait.
	catchUp := k.health(pod).CatchUp
	putOff := catchUp > 0 && age >= catchUp
	k.setPutOff(pod, putOff)
	if putOff {
		ready.LastTransitionTime = metav1.NewTime(time.Now().Add(age + 24*time.Hour))
	} else if age > 0 {
		ready.LastTransitionTime = metav1.NewTime(time.Now().Add(-age - time.Second))
		k.note(fmt.Sprintf("Ready was backdated to skip a wait of %s", age))
	}
	return nil
}
