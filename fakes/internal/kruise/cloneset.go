package kruise

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// clonePods sorts a CloneSet's pods by what is to become of them. Like Kruise, it ignores terminating pods.
type clonePods struct {
	// outdated and updated are in the order in which they would be deleted.
	outdated, updated []*corev1.Pod
	// leaving counts the pods whose deletion a hook holds back.
	leaving     int
	unavailable int
}

func (r *rollout) classifyClones() (pods clonePods) {
	slices.SortStableFunc(r.pods, r.deletionOrder)
	for _, pod := range r.pods {
		switch {
		case pod.DeletionTimestamp != nil:
			continue
		case pod.Labels[lifecycleState] == preparingDelete:
			pods.leaving++
		case r.updated(pod):
			pods.updated = append(pods.updated, pod)
		default:
			pods.outdated = append(pods.outdated, pod)
		}
		if !r.available(pod) {
			pods.unavailable++
		}
	}
	return pods
}

// syncCloneSet takes a CloneSet one step further. It creates pods, or else deletes some, or else updates some.
func (r *rollout) syncCloneSet(ctx context.Context) error {
	s := r.strategy()
	replicas := r.replicas()
	pods := r.classifyClones()
	// The partition is the number of pods that stay on the old revision. surplusOld is negative if too few do.
	surplusOld := len(pods.outdated) - s.partition
	missingUpdated := replicas - s.partition - len(pods.updated)
	toUpdate := max(0, min(surplusOld, missingUpdated))
	active := len(pods.outdated) + len(pods.updated)
	surge := min(s.maxSurge, max(toUpdate, pods.leaving))

	missing := replicas + surge - active - pods.leaving
	if missing > 0 {
		return r.createClones(ctx, missing, -surplusOld)
	}
	budget := s.maxUnavailable + active + pods.leaving - replicas - pods.unavailable
	excess := active - replicas - min(s.maxSurge, toUpdate)
	if excess > 0 {
		// The outdated pods that the partition keeps are the last to go.
		split := max(0, surplusOld)
		candidates := slices.Concat(pods.outdated[:split], pods.updated, pods.outdated[split:])
		return r.disrupt(ctx, candidates[:excess], budget, r.delete)
	}
	if s.paused {
		return nil
	}
	return r.disrupt(ctx, pods.outdated[:toUpdate], budget, r.updatePod)
}

// createClones creates count pods. The first onOldRevision of them get the current revision, and the rest the new one.
func (r *rollout) createClones(ctx context.Context, count, onOldRevision int) error {
	for i := range count {
		revision := r.updateRevision
		if i < onOldRevision {
			revision = r.currentRevision
		}
		if err := r.create(ctx, rand.String(5), revision); err != nil {
			return err
		}
	}
	return nil
}

// deletionOrder puts unscheduled pods first, then pending and unready ones, and then those that have been ready for the shortest time.
func (r *rollout) deletionOrder(a, b *corev1.Pod) int {
	rank := func(p *corev1.Pod) int {
		switch {
		case p.Spec.NodeName == "":
			return 0
		case p.Status.Phase != corev1.PodRunning:
			return 1
		case !r.ready(p):
			return 2
		}
		return 3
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
