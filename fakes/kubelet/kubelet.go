// Package kubelet plays scheduler, kubelet and volume provisioner for a control plane with no nodes.
//
// It does nothing of its own accord. Pending says what could happen next, and the caller decides when.
package kubelet

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ProgramScheduler is the schedulerName of the pods in which the harness runs programs itself. The kubelet leaves those alone.
const ProgramScheduler = "rolldrill-program"

// Kubelet is safe for concurrent use.
type Kubelet struct {
	// ReadyFor is how long a pod seems to have been ready when it turns so. Set it before use.
	ReadyFor time.Duration
	// Now is the clock on which a fault's Hold counts. New makes it the machine's; change it before use.
	Now func() time.Time
	// NeedsStorageClasses has a claim wait for the class that it names, as on a real cluster. Set it before use.
	NeedsStorageClasses bool
	// Probe, if not nil, lets a model of the product keep a pod unready, or have its process exit. Set it before use.
	Probe func(*corev1.Pod) Health

	client client.Client
	note   func(string)

	mu     sync.Mutex
	faults map[*Fault]bool
	lastIP netip.Addr
	bound  int
	// heldUntil is the end of the hold that ends first, or zero.
	heldUntil time.Time
	// putOff has the pods that are ready, and have yet to be backdated.
	putOff map[types.UID]bool
}

// Transition is one thing that can happen to a pod, a claim or a volume.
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
	if err := registerNodes(ctx, c); err != nil {
		return nil, err
	}
	// Endpoints refuse loopback addresses. This range is reserved for benchmarks.
	firstIP := netip.MustParseAddr("198.18.0.1")
	return &Kubelet{Now: time.Now, client: c, note: note, faults: map[*Fault]bool{}, putOff: map[types.UID]bool{}, lastIP: firstIP}, nil
}

// Snapshot returns a function that has another kubelet go on from where this one is now, on a copy of its control plane.
// Faults are not carried over.
func (k *Kubelet) Snapshot() (restore func(*Kubelet)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	lastIP, bound, putOff := k.lastIP, k.bound, maps.Clone(k.putOff)
	return func(other *Kubelet) { other.lastIP, other.bound, other.putOff = lastIP, bound, maps.Clone(putOff) }
}

// Pending returns the next transition of each claim, volume and pod that has one, in name order.
func (k *Kubelet) Pending(ctx context.Context) ([]Transition, error) {
	var pods corev1.PodList
	if err := k.client.List(ctx, &pods); err != nil {
		return nil, err
	}
	volumes, err := k.readStorage(ctx)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	k.heldUntil = time.Time{}
	k.mu.Unlock()
	pending := volumes.pending()
	for _, pod := range pods.Items {
		if pod.Spec.SchedulerName == ProgramScheduler {
			continue
		}
		// The server keeps these if a write has none, so they need not be held or sent.
		pod.ManagedFields = nil
		verb, apply, err := k.next(ctx, &pod, volumes)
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
func (k *Kubelet) next(ctx context.Context, pod *corev1.Pod, volumes *storage) (verb string, apply func(context.Context) error, err error) {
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
		missing, err := k.whyNotStart(ctx, pod, volumes)
		if missing != "" || err != nil {
			return "holding", k.write(pod, waiting(pod, missing)), err
		}
		return "starting", k.write(pod, started(pod)), nil
	case isTask(pod):
		return "completing", k.write(pod, completed(pod)), nil
	case outdated(pod):
		return "restarting", k.write(pod, started(pod)), nil
	}
	if status, ok := resized(pod); ok {
		return "resizing", k.write(pod, status), nil
	}
	if end := k.endGracePeriod(pod); end != nil {
		return "ending the grace period of", end, nil
	}
	if describe := k.describeContainers(pod); describe != nil {
		return "describing", describe, nil
	}
	verb, apply = k.nextOfProbe(pod)
	return verb, apply, nil
}

// nextOfProbe returns the next transition of a pod that runs what its spec asks for.
func (k *Kubelet) nextOfProbe(pod *corev1.Pod) (verb string, apply func(context.Context) error) {
	health := k.health(pod)
	probeFails := k.fireFaults(pod)
	switch {
	case health.Exited != "":
		return "restarting", k.write(pod, restartedAfterExit(pod, health))
	case probeFails:
		return "failing the probe of", k.write(pod, probed(pod, false))
	case health.Reason != "":
		return "holding", k.write(pod, keptUnready(pod, health.Reason))
	case health.CatchUp == 0 && k.awaitsBackdating(pod):
		return "backdating", func(ctx context.Context) error { return k.updateStatus(ctx, pod, probed(pod, true)) }
	}
	return "probing", k.write(pod, probed(pod, true))
}

// write returns the function that gives a pod a status, or nil if it has that status.
func (k *Kubelet) write(pod *corev1.Pod, status corev1.PodStatus) func(context.Context) error {
	if equality.Semantic.DeepEqual(status, pod.Status) {
		return nil
	}
	return func(ctx context.Context) error { return k.updateStatus(ctx, pod, status) }
}

// updateStatus writes a pod's status, after binding the pod if it is to run.
func (k *Kubelet) updateStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if status.Phase == corev1.PodRunning && status.PodIP == "" {
		node, ip := k.place(pod)
		status.PodIP = ip
		status.PodIPs = []corev1.PodIP{{IP: ip}}
		status.HostIP = hostAddress(node)
		status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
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
	status.ObservedGeneration = pod.Generation
	pod.Status = status
	return k.client.Status().Update(ctx, pod)
}
