package dump

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
)

// notePodState adds an unready pod to Unready, or makes a note if a run cannot reproduce that.
func (d *Dump) notePodState(pod input.Manifest) {
	if pod.Status == nil {
		return
	}
	var status corev1.PodStatus
	err := json.Unmarshal(pod.Status.JSON(), &status)
	if err != nil || status.Phase == corev1.PodSucceeded {
		return
	}
	var owner metav1.OwnerReference
	if owners := Owners(pod); len(owners) > 0 {
		owner = owners[0]
	}
	name := keyOf(pod).namespace + "/" + pod.Name
	serving := kube.Holds(status, corev1.PodReady) && pod.Peek("metadata.deletionTimestamp") == nil
	if !serving && owner.Kind != "Job" {
		keepsName := owner.Kind == "StatefulSet" || !madeByWorkload(pod)
		if keepsName {
			d.Unready = append(d.Unready, name)
		} else {
			d.Notes = append(d.Notes, name+" was unready, but its replacement will have another name, so it is no fault")
		}
	}
}
