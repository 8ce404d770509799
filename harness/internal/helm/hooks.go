package helm

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// HookTransitions returns those of the pending transitions that Helm is waiting for: the ones of its hooks' pods and,
// if there is such a pod, of claims and volumes. No other pod moves while Helm runs.
func HookTransitions(ctx context.Context, c client.Reader, pending func(context.Context) (activity.Held, error)) ([]activity.Transition, error) {
	var jobs batchv1.JobList
	if err := c.List(ctx, &jobs); err != nil {
		return nil, err
	}
	hookJobs := map[types.UID]bool{}
	for _, job := range jobs.Items {
		hookJobs[job.UID] = metav1.HasAnnotation(job.ObjectMeta, trace.HelmHookAnnotation)
	}
	// The pods are listed after their transitions, so that none of those is of a pod that is not known.
	held, err := pending(ctx)
	if err != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := c.List(ctx, &pods); err != nil {
		return nil, err
	}
	others, hookIsWaiting := map[string]bool{}, false
	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		isHook := metav1.HasAnnotation(pod.ObjectMeta, trace.HelmHookAnnotation) && owner == nil || owner != nil && hookJobs[owner.UID]
		if !isHook {
			others[pod.Name] = true
		} else if pod.Status.Phase != corev1.PodSucceeded {
			hookIsWaiting = true
		}
	}
	if !hookIsWaiting {
		return nil, nil
	}
	return slices.DeleteFunc(held.Transitions, func(t activity.Transition) bool { return others[t.Name] }), nil
}
