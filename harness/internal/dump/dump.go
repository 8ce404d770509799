// Package dump turns what kubectl prints into objects that a fresh control plane takes.
package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var (
	// derived kinds are made by the control plane itself.
	derived = []string{"ControllerRevision", "Endpoints", "EndpointSlice", "Event", "Lease", "PodMetrics"}
	// podMakers make their pods, or ReplicaSets, anew.
	podMakers = []string{"StatefulSet", "Deployment", "ReplicaSet", "DaemonSet", "CloneSet", "Job"}
	// mounted kinds are kept if some object that is kept names them.
	mounted = []string{"ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount"}

	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Dump is the objects of some clusters.
type Dump struct {
	// Objects has each owner before what it owns.
	Objects []input.Manifest
	// Unready are pods, as namespace/name.
	Unready []string
	Notes   []string
	// unused are the Secrets that were left out. Their values may stand elsewhere too.
	unused []input.Manifest
}

type key struct{ kind, namespace, name string }

func keyOf(m input.Manifest) key {
	return key{m.GVK.Kind, cmp.Or(m.Namespace, corev1.NamespaceDefault), m.Name}
}

// IsCustom reports whether a manifest is of a kind that Kubernetes itself does not have.
func IsCustom(m input.Manifest) bool {
	return strings.Contains(m.GVK.Group, ".") && !strings.HasSuffix(m.GVK.Group, ".k8s.io")
}

// Owners returns a manifest's owner references.
func Owners(m input.Manifest) (owners []metav1.OwnerReference) {
	if node := m.Find("metadata.ownerReferences"); node != nil {
		_ = json.Unmarshal((&input.Document{Root: node}).JSON(), &owners)
	}
	return owners
}

// SelectProduct is Select with the custom resources of one product for roots: all those in the API groups of the given kinds.
// The product's other kinds count because they may feed into its pods, as an AlertmanagerConfig does.
func SelectProduct(all []input.Manifest, kinds []string, problems *input.Problems) *Dump {
	groups := map[string]bool{}
	for _, m := range all {
		if slices.Contains(kinds, m.GVK.Kind) {
			groups[m.GVK.Group] = true
		}
	}
	return Select(all, func(m input.Manifest) bool { return IsCustom(m) && groups[m.GVK.Group] }, problems)
}

// Select keeps the roots, all that they own and all that any of those name.
func Select(all []input.Manifest, isRoot func(input.Manifest) bool, problems *input.Problems) *Dump {
	d := &Dump{}
	all = d.separate(all, problems)
	children := map[key][]input.Manifest{}
	byKey := map[key]input.Manifest{}
	for _, m := range all {
		byKey[keyOf(m)] = m
	}
	var queue []input.Manifest
	for _, m := range all {
		orphan := true
		for _, owner := range Owners(m) {
			parent := key{owner.Kind, keyOf(m).namespace, owner.Name}
			_, dumped := byKey[parent]
			children[parent], orphan = append(children[parent], m), orphan && (!dumped || !isRoot(byKey[parent]))
		}
		if isRoot(m) && orphan {
			queue = append(queue, m)
		}
	}
	seen := map[key]bool{}
	var named []input.Manifest
	// What is only named comes last, so that its owner, if that is kept, is there before it.
	for len(queue)+len(named) > 0 {
		if len(queue) == 0 {
			queue, named = named, nil
		}
		m := queue[0]
		if queue = queue[1:]; seen[keyOf(m)] {
			continue
		}
		seen[keyOf(m)] = true
		if queue = append(queue, children[keyOf(m)]...); m.GVK.Kind == "Pod" {
			d.readPod(m, byKey)
		}
		if slices.Contains(derived, m.GVK.Kind) || m.GVK.Kind == "Job" || (m.GVK.Kind == "Pod" || m.GVK.Kind == "ReplicaSet") && madeByWorkload(m) {
			continue
		}
		d.Objects = append(d.Objects, unbind(m))
		walk(m.Find("spec"), "", func(_ string, node *yaml.Node) {
			for _, kind := range mounted {
				if other, ok := byKey[key{kind, keyOf(m).namespace, node.Value}]; ok && node.Value != "kube-root-ca.crt" {
					named = append(named, other)
				}
			}
		})
	}
	d.unused = slices.DeleteFunc(slices.Clone(all), func(m input.Manifest) bool { return m.GVK.Kind != "Secret" || seen[keyOf(m)] })
	d.noteLeftOut(all, seen)
	return d
}

func madeByWorkload(m input.Manifest) bool {
	return slices.ContainsFunc(Owners(m), func(o metav1.OwnerReference) bool { return slices.Contains(podMakers, o.Kind) })
}

// separate drops repeats. If two files give one name to different objects and neither says in which
// namespace, the earlier file gets a namespace of its own.
func (d *Dump) separate(all []input.Manifest, problems *input.Problems) (unique []input.Manifest) {
	moved, last := map[string]string{}, map[key]input.Manifest{}
	for _, m := range all {
		if earlier, clash := last[keyOf(m)]; clash && m.Namespace+earlier.Namespace == "" && earlier.File != m.File &&
			string(earlier.JSON()) != string(m.JSON()) && moved[earlier.File] == "" {
			stem := strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.TrimSuffix(path.Base(earlier.File), path.Ext(earlier.File))), "-"), "-")
			moved[earlier.File] = fmt.Sprintf("%.50s-%d", cmp.Or(stem, "file"), len(moved)+1)
			d.Notes = append(d.Notes, fmt.Sprintf("%s also defines %s %s, so the objects of %s went to the namespace %s", m.File, m.GVK.Kind, m.Name, earlier.File, moved[earlier.File]))
		}
		last[keyOf(m)] = m
	}
	first := map[string]input.Manifest{}
	for _, m := range all {
		m.Namespace = cmp.Or(m.Namespace, moved[m.File])
		id := fmt.Sprint(m.GVK.Group, keyOf(m))
		if earlier, repeated := first[id]; !repeated {
			first[id], unique = m, append(unique, m)
		} else if string(earlier.JSON()) != string(m.JSON()) && !slices.Contains(derived, m.GVK.Kind) {
			problems.Add(m.Place(""), fmt.Sprintf("%s %s/%s differs from the one at %s; keep one of them", m.GVK.Kind, keyOf(m).namespace, m.Name, earlier.Place("")))
		}
	}
	return unique
}

func (d *Dump) readPod(pod input.Manifest, byKey map[key]input.Manifest) {
	var status corev1.PodStatus
	if pod.Status == nil || json.Unmarshal(pod.Status.JSON(), &status) != nil || status.Phase == corev1.PodSucceeded {
		return
	}
	name, owner := keyOf(pod).namespace+"/"+pod.Name, append(Owners(pod), metav1.OwnerReference{})[0]
	ready := slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
	switch {
	case ready && pod.Find("metadata.deletionTimestamp") == nil, owner.Kind == "Job":
	case owner.Kind == "StatefulSet" || !madeByWorkload(pod):
		d.Unready = append(d.Unready, name)
	default:
		d.Notes = append(d.Notes, name+" was unready, but its replacement will have another name, so it is no fault")
	}
	if set := byKey[key{owner.Kind, keyOf(pod).namespace, owner.Name}]; set.Status != nil {
		if revision := pod.Text("metadata.labels.controller-revision-hash"); revision != "" && !strings.HasSuffix(set.Status.Text("updateRevision"), revision) {
			d.Notes = append(d.Notes, name+" was owing a restart, but starts from its workload's latest template here")
		}
	}
}

// unbind cuts what only holds in the cluster that an object came from.
func unbind(m input.Manifest) input.Manifest {
	m.Remove("metadata.annotations", corev1.LastAppliedConfigAnnotation)
	m.Remove("metadata", "deletionTimestamp")
	m.Remove("metadata", "deletionGracePeriodSeconds")
	fields := map[string][]string{"PersistentVolumeClaim": {"volumeName"}, "Pod": {"nodeName", "priority", "priorityClassName", "preemptionPolicy"}}[m.GVK.Kind]
	if m.GVK.Kind == "Service" {
		if fields = []string{"ipFamilies", "ipFamilyPolicy", "clusterIPs"}; m.Text("spec.clusterIP") != corev1.ClusterIPNone {
			fields = append(fields, "clusterIP")
		}
	}
	for _, field := range fields {
		m.Remove("spec", field)
	}
	return m
}

func (d *Dump) noteLeftOut(all []input.Manifest, seen map[key]bool) {
	counts := map[string]int{}
	for _, m := range all {
		if !seen[keyOf(m)] && !slices.Contains(derived, m.GVK.Kind) {
			counts[m.GVK.Kind]++
		}
	}
	var words []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		words = append(words, fmt.Sprint(counts[kind], " ", kind))
	}
	if words != nil {
		d.Notes = append(d.Notes, "left out, as no resource owns or names them: "+strings.Join(words, ", "))
	}
}

// walk visits each string under a node, with the name of the field that holds it.
func walk(node *yaml.Node, field string, visit func(field string, node *yaml.Node)) {
	switch {
	case node == nil:
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			walk(pair[1], pair[0].Value, visit)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			walk(item, field, visit)
		}
	case node.ShortTag() == "!!str":
		visit(field, node)
	}
}
