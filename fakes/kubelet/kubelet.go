// Package kubelet plays scheduler, kubelet and volume provisioner for a control plane with no nodes.
//
// It does nothing of its own accord. Pending says what could happen next, and the caller decides when.
package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var nodes = []string{"node-0", "node-1", "node-2"}

// Kubelet is safe for concurrent use.
type Kubelet struct {
	// ReadyFor is how long a pod seems to have been ready when it turns so. Set it before use.
	ReadyFor time.Duration
	// Now is the clock on which a fault's Hold counts. New makes it the machine's; change it before use.
	Now func() time.Time

	client client.Client
	note   func(string)

	mu     sync.Mutex
	faults map[*Fault]bool
	lastIP netip.Addr
	bound  int
	// heldUntil is the end of the hold that ends first, or zero.
	heldUntil time.Time
}

// Transition is one thing that can happen to a pod or a claim.
type Transition struct {
	// Verb reads like "starting", and Name is the object's.
	Verb, Name string
	Make       func(context.Context) error
}

// Apply makes the transition. If the object has changed since Pending, it does nothing.
func (t Transition) Apply(ctx context.Context) error {
	if err := t.Make(ctx); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s %s: %w", t.Verb, t.Name, err)
	}
	return nil
}

// New registers the nodes. The kubelet calls note when it departs from a real kubelet in a way that a report should mention.
func New(ctx context.Context, c client.Client, note func(string)) (*Kubelet, error) {
	for _, name := range nodes {
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		if err := c.Create(ctx, node); err != nil {
			return nil, err
		}
	}
	// Endpoints refuse loopback addresses. This range is reserved for benchmarks.
	return &Kubelet{Now: time.Now, client: c, note: note, faults: map[*Fault]bool{}, lastIP: netip.MustParseAddr("198.18.0.1")}, nil
}

// Pending returns the next transition of each claim and pod that has one, in name order.
func (k *Kubelet) Pending(ctx context.Context) ([]Transition, error) {
	var pods corev1.PodList
	var claims corev1.PersistentVolumeClaimList
	for _, list := range []client.ObjectList{&pods, &claims} {
		if err := k.client.List(ctx, list); err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	k.heldUntil = time.Time{}
	k.mu.Unlock()
	var pending []Transition
	for _, claim := range claims.Items {
		if claim.DeletionTimestamp == nil && !equality.Semantic.DeepEqual(claim.Status.Capacity, claim.Spec.Resources.Requests) {
			pending = append(pending, Transition{"binding", claim.Name, func(ctx context.Context) error { return k.provision(ctx, &claim) }})
		}
	}
	for _, pod := range pods.Items {
		verb, apply, err := k.next(ctx, &pod)
		if err != nil {
			return nil, err
		}
		if apply != nil {
			pending = append(pending, Transition{verb, pod.Name, apply})
		}
	}
	return pending, nil
}

// next returns a pod's next transition. apply is nil if there is none.
func (k *Kubelet) next(ctx context.Context, pod *corev1.Pod) (verb string, apply func(context.Context) error, err error) {
	write := func(status corev1.PodStatus) func(context.Context) error {
		if equality.Semantic.DeepEqual(status, pod.Status) {
			return nil
		}
		return func(ctx context.Context) error { return k.updateStatus(ctx, pod, status) }
	}
	switch {
	case pod.DeletionTimestamp != nil:
		if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace == 0 {
			return "", nil, nil
		}
		return "terminating", func(ctx context.Context) error {
			return k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}, nil
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed, len(pod.Spec.SchedulingGates) > 0:
		return "", nil, nil
	case pod.Status.Phase != corev1.PodRunning:
		missing, err := k.missingReference(ctx, pod)
		if missing != "" || err != nil {
			return "holding", write(waiting(pod, missing)), err
		}
		return "starting", write(started(pod)), nil
	case ownedByJob(pod):
		return "completing", write(completed(pod)), nil
	case outdated(pod):
		return "restarting", write(started(pod)), nil
	}
	if end := k.endGracePeriod(pod); end != nil {
		return "ending the grace period of", end, nil
	}
	if describe := k.describeContainers(pod); describe != nil {
		return "describing", describe, nil
	}
	probeFails := k.fireFaults(pod)
	if probeFails {
		return "failing the probe of", write(probed(pod, false)), nil
	}
	return "probing", write(probed(pod, true)), nil
}

// updateStatus writes a pod's status, after binding the pod if it is to run.
func (k *Kubelet) updateStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if status.Phase == corev1.PodRunning && status.PodIP == "" {
		node, ip := k.place(pod)
		status.PodIP = ip
		status.PodIPs = []corev1.PodIP{{IP: ip}}
		if pod.Spec.NodeName == "" {
			// The binding is conditional on the pod being as we read it, so the status need not be.
			binding := &corev1.Binding{
				ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion},
				Target:     corev1.ObjectReference{Kind: "Node", Name: node},
			}
			if err := k.client.SubResource("binding").Create(ctx, pod, binding); err != nil {
				return err
			}
			pod.ResourceVersion = ""
		}
	}
	if err := k.backdate(ctx, pod, &status); err != nil {
		return err
	}
	pod.Status = status
	return k.client.Status().Update(ctx, pod)
}

// place picks a node for a pod, taking the nodes in turn, and gives it a new address.
func (k *Kubelet) place(pod *corev1.Pod) (node, ip string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lastIP = k.lastIP.Next()
	k.bound++
	return cmp.Or(requiredNode(pod), nodes[k.bound%len(nodes)]), k.lastIP.String()
}

// requiredNode returns the node that a DaemonSet has named in its pod's affinity, or "".
func requiredNode(pod *corev1.Pod) (node string) {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil {
		return ""
	}
	required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return ""
	}
	for _, term := range required.NodeSelectorTerms {
		if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
			node = term.MatchFields[0].Values[0]
		}
	}
	return node
}

func (k *Kubelet) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName == "" {
		claim.Spec.VolumeName = "pvc-" + string(claim.UID)
		if err := k.client.Update(ctx, claim); err != nil {
			return err
		}
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{
		Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
	}
	return k.client.Status().Update(ctx, claim)
}
