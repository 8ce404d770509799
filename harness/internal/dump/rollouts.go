package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// rolloutStatus has the fields in which the workload kinds report on a rollout.
type rolloutStatus struct {
	ObservedGeneration              int
	CurrentRevision, UpdateRevision string
	Replicas                        int
	UpdatedReplicas                 *int
	// A DaemonSet has these in place of the two above.
	CurrentNumberScheduled int
	UpdatedNumberScheduled *int
}

// MarkHalfDone gives trace.HalfDoneAnnotation to each workload whose status or pods disagree with its template.
// Neither of those is applied or saved, so only the annotation carries the fact into a folder and a trace.
func MarkHalfDone(manifests []input.Manifest) {
	objects := newGraph(manifests)
	pods := map[key][]input.Manifest{}
	for _, m := range manifests {
		if m.GVK.Kind == "Pod" && !hasFinished(m) {
			workload := objects.workloadOf(m)
			pods[workload] = append(pods[workload], m)
		}
	}
	for _, m := range manifests {
		if !slices.Contains(workloadKinds, m.GVK.Kind) || isRecreated(m) || halfDoneMark(m) != "" {
			continue
		}
		signs := signsOfRollout(m, pods[keyOf(m)])
		if signs != nil {
			annotate(m, trace.HalfDoneAnnotation, strings.Join(signs, "; "))
		}
	}
}

func hasFinished(pod input.Manifest) bool {
	return pod.Status != nil && slices.Contains([]corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed}, corev1.PodPhase(pod.Status.Text("phase")))
}

// workloadOf returns the owner of a pod, or the Deployment above that. The ReplicaSet between them need not be in the dump.
func (g graph) workloadOf(pod input.Manifest) key {
	owners := Owners(pod)
	if len(owners) == 0 {
		return key{}
	}
	owner := g.ownerKey(pod, owners[0])
	if owner.kind != "ReplicaSet" {
		return owner
	}
	set, present := g.byKey[owner]
	if !present {
		hash := pod.Text("metadata.labels." + appsv1.DefaultDeploymentUniqueLabelKey)
		return key{"Deployment", owner.namespace, strings.TrimSuffix(owner.name, "-"+hash)}
	}
	if madeByWorkload(set) {
		return g.ownerKey(set, Owners(set)[0])
	}
	return owner
}

// signsOfRollout says what shows that a workload's rollout was under way. It names fields, and never their values.
func signsOfRollout(workload input.Manifest, pods []input.Manifest) []string {
	var status rolloutStatus
	if workload.Status != nil {
		_ = json.Unmarshal(workload.Status.JSON(), &status)
	}
	var signs []string
	updated, total, counted := status.progress(workload.GVK.Kind)
	// A terminating pod counts as a replica, but never as an updated one.
	terminating := 0
	for _, pod := range pods {
		if pod.Peek("metadata.deletionTimestamp") != nil && revisionOf(pod) != "" && !status.isOutdated(pod) {
			terminating++
		}
	}
	behind := counted && updated+terminating < total
	if behind {
		signs = append(signs, fmt.Sprintf("its status had %d of %d pods updated", updated, total))
	} else if !counted && status.revisionsDiffer() {
		// Where there are counts they decide, since under OnDelete the current revision stays behind for ever.
		signs = append(signs, "status.currentRevision was not status.updateRevision")
	}

	var names []string
	fields := map[string]bool{}
	template := explain.Field(workload.JSON(), "spec.template.spec")
	for _, pod := range pods {
		outdated := status.isOutdated(pod)
		vouchedFor := !outdated && ((counted && !behind) || (status.UpdateRevision != "" && revisionOf(pod) != ""))
		differing := differingFields(template, pod, vouchedFor)
		if outdated || differing != nil {
			names = append(names, pod.Name)
		}
		for _, field := range differing {
			fields[field] = true
		}
	}
	if names == nil {
		return signs
	}
	sign := "pod " + names[0]
	if len(names) > 1 {
		sign += fmt.Sprintf(" and %d more", len(names)-1)
	}
	if len(fields) == 0 {
		return append(signs, sign+" had an older revision")
	}
	return append(signs, sign+" differed in "+strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
}

// progress returns how many pods a status counts as updated, and of how many. It is false if the status does not say.
func (s rolloutStatus) progress(kind string) (updated, total int, counted bool) {
	total = cmp.Or(s.Replicas, s.CurrentNumberScheduled)
	if count := cmp.Or(s.UpdatedReplicas, s.UpdatedNumberScheduled); count != nil {
		return *count, total, true
	}
	// A controller leaves a count of 0 out.
	hasNoRevisions := kind == "Deployment" || kind == "DaemonSet"
	return 0, total, s.ObservedGeneration > 0 && (hasNoRevisions || s.revisionsDiffer())
}

func (s rolloutStatus) revisionsDiffer() bool {
	return s.CurrentRevision != "" && s.UpdateRevision != "" && s.CurrentRevision != s.UpdateRevision
}

// isOutdated reports whether a pod is at another revision than the one to which its workload is updating.
func (s rolloutStatus) isOutdated(pod input.Manifest) bool {
	return s.UpdateRevision != "" && !strings.HasSuffix(s.UpdateRevision, revisionOf(pod))
}

func revisionOf(pod input.Manifest) string {
	return pod.Text("metadata.labels." + appsv1.ControllerRevisionHashLabelKey)
}

// differingFields returns the paths at which a pod's containers lack what a template's spec asks for. What a pod has
// besides comes from defaults and admission. So does any difference in a pod whose workload vouches for its
// revision, except for an image, which can be changed in place.
func differingFields(template json.RawMessage, pod input.Manifest, vouchedFor bool) []string {
	var fields []string
	for _, change := range explain.Diff(template, explain.Field(pod.JSON(), "spec")) {
		inContainer := strings.HasPrefix(change.Path, "containers[") || strings.HasPrefix(change.Path, "initContainers[")
		differs := !vouchedFor && (change.Kind == explain.Changed || change.Kind == explain.Removed)
		if change.Kind == explain.Changed && strings.HasSuffix(change.Path, "].image") {
			differs = !isSameImage(change.Old, change.New)
		}
		if inContainer && differs {
			fields = append(fields, "spec.template.spec."+change.Path)
		}
	}
	return fields
}

// isSameImage allows for admission that points a pod at a mirror, or pins its tag to a digest.
func isSameImage(wanted, running string) bool {
	return strings.HasPrefix(path.Base(running)+"@", path.Base(wanted)+"@")
}

// halfDoneMark returns the value of trace.HalfDoneAnnotation, or "".
func halfDoneMark(m input.Manifest) string {
	return m.Text("metadata.annotations." + trace.HalfDoneAnnotation)
}

func annotate(m input.Manifest, name, value string) {
	annotations := m.Find("metadata.annotations")
	if annotations != nil && annotations.Kind == yaml.MappingNode {
		annotations.Content = append(annotations.Content, input.Text(name), input.Text(value))
		return
	}
	m.Remove("metadata", "annotations")
	metadata := m.Find("metadata")
	metadata.Content = append(metadata.Content, input.Text("annotations"), input.Mapping(input.Text(name), input.Text(value)))
}
