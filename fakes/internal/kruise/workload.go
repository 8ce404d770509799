package kruise

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

// The ways in which a pod may be updated.
const (
	InPlaceIfPossible = "InPlaceIfPossible"
	InPlaceOnly       = "InPlaceOnly"
)

// Workload has the fields of both kinds that the stand-in knows.
type Workload struct {
	kit.Head
	Spec   Spec   `json:"spec"`
	Status Status `json:"status"`
}

// Spec is the desired state of a workload.
type Spec struct {
	Replicas             *int                           `json:"replicas,omitempty"`
	Selector             *metav1.LabelSelector          `json:"selector"`
	Template             corev1.PodTemplateSpec         `json:"template"`
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`
	ServiceName          string                         `json:"serviceName,omitempty"`
	PodManagementPolicy  string                         `json:"podManagementPolicy,omitempty"`
	ReserveOrdinals      []int                          `json:"reserveOrdinals,omitempty"`
	MinReadySeconds      int                            `json:"minReadySeconds,omitempty"`
	UpdateStrategy       Strategy                       `json:"updateStrategy"`
	Lifecycle            Lifecycle                      `json:"lifecycle,omitzero"`
}

// Strategy says how pods are updated. A CloneSet has its settings at the top, and a StatefulSet has them in RollingUpdate.
type Strategy struct {
	Type            string              `json:"type,omitempty"`
	PodUpdatePolicy string              `json:"podUpdatePolicy,omitempty"`
	MaxUnavailable  *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	MaxSurge        *intstr.IntOrString `json:"maxSurge,omitempty"`
	Partition       *intstr.IntOrString `json:"partition,omitempty"`
	Paused          bool                `json:"paused,omitempty"`
	MinReadySeconds int                 `json:"minReadySeconds,omitempty"`
	RollingUpdate   *Strategy           `json:"rollingUpdate,omitempty"`
}

// Lifecycle holds a pod back until another controller has let go of it.
type Lifecycle struct {
	PreDelete     *Hook `json:"preDelete,omitempty"`
	InPlaceUpdate *Hook `json:"inPlaceUpdate,omitempty"`
}

// Hook names the labels and finalizers by which a pod is held.
type Hook struct {
	LabelsHandler     map[string]string `json:"labelsHandler,omitempty"`
	FinalizersHandler []string          `json:"finalizersHandler,omitempty"`
}

// Status is the observed state of a workload.
type Status struct {
	ObservedGeneration       int64  `json:"observedGeneration"`
	CurrentRevision          string `json:"currentRevision"`
	UpdateRevision           string `json:"updateRevision"`
	Replicas                 int    `json:"replicas"`
	ReadyReplicas            int    `json:"readyReplicas"`
	AvailableReplicas        int    `json:"availableReplicas"`
	CurrentReplicas          int    `json:"currentReplicas"`
	UpdatedReplicas          int    `json:"updatedReplicas"`
	UpdatedReadyReplicas     int    `json:"updatedReadyReplicas"`
	UpdatedAvailableReplicas int    `json:"updatedAvailableReplicas"`
	ExpectedUpdatedReplicas  int    `json:"expectedUpdatedReplicas"`
}

// Rolled reports whether every pod is up to date and ready.
func (w *Workload) Rolled() bool {
	return w.Status.ObservedGeneration == w.Generation && w.Status.Replicas == w.replicas() && w.Status.UpdatedReadyReplicas == w.replicas()
}

func (w *Workload) replicas() int { return *cmp.Or(w.Spec.Replicas, new(1)) }

// A strategy has its defaults filled in and its percentages rounded.
type strategy struct {
	policy                                        string
	maxUnavailable, maxSurge, partition, minReady int
	paused                                        bool
}

func (w *Workload) strategy() strategy {
	if w.Kind == StatefulSet {
		return w.statefulSetStrategy()
	}
	return w.cloneSetStrategy()
}

func (w *Workload) statefulSetStrategy() strategy {
	rolling := cmp.Or(w.Spec.UpdateStrategy.RollingUpdate, &Strategy{})
	return strategy{
		policy:         rolling.PodUpdatePolicy,
		paused:         rolling.Paused || w.Spec.UpdateStrategy.Type == "OnDelete",
		minReady:       rolling.MinReadySeconds,
		maxUnavailable: max(1, w.podCount(rolling.MaxUnavailable, false)),
		partition:      w.podCount(rolling.Partition, true),
	}
}

func (w *Workload) cloneSetStrategy() strategy {
	u := w.Spec.UpdateStrategy
	s := strategy{
		policy:    u.Type,
		paused:    u.Paused,
		minReady:  w.Spec.MinReadySeconds,
		maxSurge:  w.podCount(u.MaxSurge, true),
		partition: min(w.podCount(u.Partition, true), w.replicas()),
	}
	maxUnavailable := cmp.Or(u.MaxUnavailable, new(intstr.FromString("20%")))
	s.maxUnavailable = w.podCount(maxUnavailable, s.maxSurge == 0)
	// A percentage below 100 lets at least one pod be updated.
	belowAll := u.Partition != nil && u.Partition.Type == intstr.String && u.Partition.StrVal != "100%"
	if belowAll && s.partition == w.replicas() && w.replicas() > 1 {
		s.partition--
	}
	if s.paused {
		s.maxSurge = 0
	}
	return s
}

// podCount resolves a number or a percentage of the replicas. An absent value counts as 0.
func (w *Workload) podCount(value *intstr.IntOrString, roundUp bool) int {
	if value == nil {
		return 0
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, w.replicas(), roundUp)
	return n
}
