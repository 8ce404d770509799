package kubelet

import (
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Fault fails the readiness probe of every pod called Pod, as namespace/name, or of every pod that runs Image.
type Fault struct {
	Pod, Image string
	// Hold, if not 0, has it last only that long, from when the pod next waits to turn ready.
	Hold  time.Duration
	until time.Time
	// Fired says that a pod has met it.
	Fired atomic.Bool
}

// SetFault injects or lifts a fault.
func (k *Kubelet) SetFault(fault *Fault, active bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if delete(k.faults, fault); active {
		k.faults[fault] = true
	}
}

func (k *Kubelet) faulted(pod *corev1.Pod) (faulted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for fault := range k.faults {
		if fault.Pod == pod.Namespace+"/"+pod.Name || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == fault.Image }) {
			if fault.Hold > 0 && fault.until.IsZero() && !pod.Status.ContainerStatuses[0].Ready {
				fault.until = time.Now().Add(fault.Hold)
			}
			if fault.Hold > 0 && time.Now().After(fault.until) {
				continue
			}
			fault.Fired.Store(true)
			faulted, k.holding = true, k.holding || fault.Hold > 0
		}
	}
	return faulted
}

// Holding reports whether the last call of Pending left out a pod only because its time had not come.
func (k *Kubelet) Holding() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.holding
}
