package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Holds reports whether a condition of a pod is true.
func Holds(status corev1.PodStatus, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}
