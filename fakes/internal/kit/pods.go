package kit

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Holds reports whether a pod has a condition that is true.
func Holds(p *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue })
}

// Gated reports whether a pod spec has a readiness gate.
func Gated(spec *corev1.PodSpec, gate corev1.PodConditionType) bool {
	return slices.Contains(spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: gate})
}

// SetGate sets a readiness gate that the pod has, if it differs. Closing one also makes the pod unready at once.
func SetGate(ctx context.Context, c client.Client, p *corev1.Pod, gate corev1.PodConditionType, open bool) error {
	if !Gated(&p.Spec, gate) || Holds(p, gate) == open {
		return nil
	}
	changed := []corev1.PodConditionType{gate}
	if !open {
		changed = append(changed, corev1.PodReady)
	}
	for _, kind := range changed {
		p.Status.Conditions = slices.DeleteFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: Truth(open), LastTransitionTime: metav1.Now()})
	}
	return c.Status().Update(ctx, p)
}

// Ordinal is the number that ends a pod's name.
func Ordinal(pod string) int {
	n, _ := strconv.Atoi(pod[strings.LastIndex(pod, "-")+1:])
	return n
}
