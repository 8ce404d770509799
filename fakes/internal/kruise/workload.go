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

// Spec is a workload's.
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

// Strategy is a CloneSet's. A StatefulSet has its settings in RollingUpdate.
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

// Status is a workload's.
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
	scaled := func(value *intstr.IntOrString, fallback intstr.IntOrString, up bool) int {
		n, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(value, &fallback), w.replicas(), up)
		return n
	}
	none, u := intstr.FromInt32(0), w.Spec.UpdateStrategy
	if w.Kind == StatefulSet {
		rolling := cmp.Or(u.RollingUpdate, &Strategy{})
		return strategy{
			policy: rolling.PodUpdatePolicy, paused: rolling.Paused || u.Type == "OnDelete", minReady: rolling.MinReadySeconds,
			maxUnavailable: max(1, scaled(rolling.MaxUnavailable, none, false)), partition: scaled(rolling.Partition, none, true),
		}
	}
	s := strategy{policy: u.Type, paused: u.Paused, minReady: w.Spec.MinReadySeconds, maxSurge: scaled(u.MaxSurge, none, true)}
	s.maxUnavailable = scaled(u.MaxUnavailable, intstr.FromString("20%"), s.maxSurge == 0)
	// A percentage below 100 lets at least one pod be updated.
	if s.partition = min(scaled(u.Partition, none, true), w.replicas()); s.partition == w.replicas() && w.replicas() > 1 &&
		u.Partition.Type == intstr.String && u.Partition.StrVal != "100%" {
		s.partition--
	}
	if s.paused {
		s.maxSurge = 0
	}
	return s
}
