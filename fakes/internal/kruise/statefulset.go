package kruise

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// syncStatefulSet scales an Advanced StatefulSet, and then updates it from the highest ordinal down.
func (r *rollout) syncStatefulSet(ctx context.Context) error {
	s := r.strategy()
	ordered := r.Spec.PodManagementPolicy != "Parallel"
	wanted := r.ordinals()
	byOrdinal := map[int]*corev1.Pod{}
	for _, pod := range r.pods {
		byOrdinal[kit.Ordinal(pod.Name)] = pod
	}
	unavailable := 0
	for _, n := range wanted {
		pod := byOrdinal[n]
		if pod == nil {
			revision := r.updateRevision
			if n < s.partition {
				revision = r.currentRevision
			}
			if err := r.create(ctx, fmt.Sprint(n), revision); err != nil {
				return err
			}
		}
		if pod == nil || !r.available(pod) {
			if ordered {
				return nil
			}
			unavailable++
		}
	}
	slices.SortFunc(r.pods, func(a, b *corev1.Pod) int { return kit.Ordinal(b.Name) - kit.Ordinal(a.Name) })
	var outdated []*corev1.Pod
	for _, pod := range r.pods {
		n := kit.Ordinal(pod.Name)
		if !slices.Contains(wanted, n) {
			if err := r.delete(ctx, pod); err != nil {
				return err
			}
			if ordered {
				return nil
			}
		} else if n >= s.partition && !r.updated(pod) && pod.DeletionTimestamp == nil {
			outdated = append(outdated, pod)
		}
	}
	if s.paused {
		return nil
	}
	return r.disrupt(ctx, outdated, s.maxUnavailable-unavailable, r.updatePod)
}

// ordinals returns the ordinals that a StatefulSet should have, in ascending order.
func (w *Workload) ordinals() (wanted []int) {
	for n := 0; len(wanted) < w.replicas(); n++ {
		if !slices.Contains(w.Spec.ReserveOrdinals, n) {
			wanted = append(wanted, n)
		}
	}
	return wanted
}
