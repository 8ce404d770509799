package kruise

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// rollClones takes a CloneSet one move further: it makes pods, or else removes some, or else updates some.
func (r *rollout) rollClones(ctx context.Context) error {
	s, replicas := r.strategy(), r.replicas()
	var old, fresh []*corev1.Pod
	// leaving pods are held by their hook. Like Kruise, the count ignores those that are terminating.
	leaving, down := 0, 0
	slices.SortStableFunc(r.pods, r.firstToGo)
	for _, pod := range r.pods {
		switch {
		case pod.DeletionTimestamp != nil:
			continue
		case pod.Labels[lifecycleState] == preparingDelete:
			leaving++
		case r.updated(pod):
			fresh = append(fresh, pod)
		default:
			old = append(old, pod)
		}
		if !r.available(pod) {
			down++
		}
	}
	surplusOld, lackingFresh := len(old)-s.partition, replicas-s.partition-len(fresh)
	due := max(0, min(surplusOld, lackingFresh))
	active, surge := len(old)+len(fresh), min(s.maxSurge, max(due, leaving))

	if missing := replicas + surge - active - leaving; missing > 0 {
		for i := range missing {
			revision := r.update
			if i < -surplusOld {
				revision = r.current
			}
			if err := r.create(ctx, rand.String(5), revision); err != nil {
				return err
			}
		}
		return nil
	}
	budget := s.maxUnavailable + active + leaving - replicas - down
	act, candidates := r.replace, old[:due]
	if excess := active - replicas - min(s.maxSurge, due); excess > 0 {
		act, candidates = r.delete, slices.Concat(old[:max(0, surplusOld)], fresh, old[max(0, surplusOld):])[:excess]
	} else if s.paused {
		return nil
	}
	for _, pod := range candidates {
		// A pod that is down anyway costs nothing.
		if r.available(pod) {
			if budget--; budget < 0 {
				return nil
			}
		}
		if err := act(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

// firstToGo puts unscheduled pods first, then pending and unready ones, and then those that have been ready for the shortest time.
func (r *rollout) firstToGo(a, b *corev1.Pod) int {
	rank := func(p *corev1.Pod) int {
		return slices.Index([]bool{p.Spec.NodeName == "", p.Status.Phase != corev1.PodRunning, !r.ready(p), true}, true)
	}
	return cmp.Or(rank(a)-rank(b), readySince(b).Compare(readySince(a)), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
}

func readySince(p *corev1.Pod) time.Time {
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.LastTransitionTime.Time
		}
	}
	return time.Time{}
}
