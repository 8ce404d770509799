package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Health is what a model of the product says of the process in a running pod. The zero value is one that is ready.
type Health struct {
	// Reason says why the process has exited, or else why it is not ready.
	Reason string
	// Exited names its container, if it has exited.
	Exited string
	// CatchUp, if not 0, says that it is still catching up, which takes that long from when it turns ready.
	CatchUp time.Duration
}

// The reasons that the condition ContainersReady has when a Health, and no fault, keeps a pod from being ready.
const (
	productWaits  = "ProductWaits"
	productExited = "ProductExited"
)

// exitFailure is the exit code of a process that has given up.
const exitFailure = 255

// Waits reports whether a pod would be ready, but for its Health.
func Waits(pod *corev1.Pod) bool { return unreadyReason(pod) == productWaits }

// Exited reports whether a pod's container has just been restarted, because its Health said that it had exited.
func Exited(pod *corev1.Pod) bool { return unreadyReason(pod) == productExited }

func unreadyReason(pod *corev1.Pod) string {
	condition := findCondition(&pod.Status, corev1.ContainersReady)
	if condition == nil {
		return ""
	}
	return condition.Reason
}

func (k *Kubelet) health(pod *corev1.Pod) Health {
	if k.Probe == nil {
		return Health{}
	}
	return k.Probe(pod)
}

// keptUnready is the status of a pod whose process runs, and is not ready for a reason.
func keptUnready(pod *corev1.Pod, reason string) corev1.PodStatus {
	status := probed(pod, false)
	status.Message = reason
	findCondition(&status, corev1.ContainersReady).Reason = productWaits
	return status
}

// restartedAfterExit starts the container of a process that has exited again.
func restartedAfterExit(pod *corev1.Pod, health Health) corev1.PodStatus {
	stopped := pod.DeepCopy()
	// A container with no ID is not up to date, so it is started again.
	statusOf(&stopped.Status, health.Exited).ContainerID = ""
	status := started(stopped)
	last := statusOf(&status, health.Exited).LastTerminationState.Terminated
	last.Reason, last.ExitCode = "Error", exitFailure
	status.Message = health.Reason
	findCondition(&status, corev1.ContainersReady).Reason = productExited
	return status
}

// setPutOff remembers whether a pod is waiting to be backdated.
func (k *Kubelet) setPutOff(pod *corev1.Pod, putOff bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if putOff {
		k.putOff[pod.UID] = true
	} else {
		delete(k.putOff, pod.UID)
	}
}

func (k *Kubelet) awaitsBackdating(pod *corev1.Pod) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.putOff[pod.UID]
}
