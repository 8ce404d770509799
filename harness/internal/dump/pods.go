package dump

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// notePodState adds an unready pod to Unready, and makes a note of any state of a pod that a run cannot reproduce.
func (d *Dump) notePodState(pod input.Manifest, objects graph) {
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
	serving := isReady(status) && pod.Find("metadata.deletionTimestamp") == nil
	if !serving && owner.Kind != "Job" {
		keepsName := owner.Kind == "StatefulSet" || !madeByWorkload(pod)
		if keepsName {
			d.Unready = append(d.Unready, name)
		} else {
			d.Notes = append(d.Notes, name+" was unready, but its replacement will have another name, so it is no fault")
		}
	}
	if isOutdated(pod, objects.byKey[ownerKey(pod, owner)]) {
		d.Notes = append(d.Notes, name+" was owing a restart, but starts from its workload's latest template here")
	}
}

func isReady(status corev1.PodStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// isOutdated reports whether a pod is at another revision than the one to which its workload is updating.
func isOutdated(pod, workload input.Manifest) bool {
	revision := pod.Text("metadata.labels.controller-revision-hash")
	if workload.Status == nil || revision == "" {
		return false
	}
	return !strings.HasSuffix(workload.Status.Text("updateRevision"), revision)
}
