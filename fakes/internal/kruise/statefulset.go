package kruise

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// rollOrdinals scales an Advanced StatefulSet, and then updates it from the highest ordinal down.
func (r *rollout) rollOrdinals(ctx context.Context) error {
	s, ordered := r.strategy(), r.Spec.PodManagementPolicy != "Parallel"
	var wanted []int
	for n := 0; len(wanted) < r.replicas(); n++ {
		if !slices.Contains(r.Spec.ReserveOrdinals, n) {
			wanted = append(wanted, n)
		}
	}
	byOrdinal := map[int]*corev1.Pod{}
	for _, pod := range r.pods {
		byOrdinal[kit.Ordinal(pod.Name)] = pod
	}
	down := 0
	for _, n := range wanted {
		if byOrdinal[n] == nil {
			revision := r.update
			if n < s.partition {
				revision = r.current
			}
			if err := r.create(ctx, fmt.Sprint(n), revision); err != nil {
				return err
			}
		}
		if byOrdinal[n] == nil || !r.available(byOrdinal[n]) {
			if down++; ordered {
				return nil
			}
		}
	}
	slices.SortFunc(r.pods, func(a, b *corev1.Pod) int { return kit.Ordinal(b.Name) - kit.Ordinal(a.Name) })
	for _, pod := range r.pods {
		if !slices.Contains(wanted, kit.Ordinal(pod.Name)) {
			if err := r.delete(ctx, pod); err != nil || ordered {
				return err
			}
		}
	}
	for _, pod := range r.pods {
		if n := kit.Ordinal(pod.Name); s.paused || n < s.partition || !slices.Contains(wanted, n) || r.updated(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		// A pod that is down anyway costs nothing.
		if r.available(pod) {
			if down++; down > s.maxUnavailable {
				return nil
			}
		}
		if err := r.replace(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}
