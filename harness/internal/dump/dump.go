// Package dump turns what kubectl prints into objects that a fresh control plane takes.
package dump

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var (
	// derivedKinds are made by the control plane itself.
	derivedKinds = []string{"ControllerRevision", "Endpoints", "EndpointSlice", "Event", "Lease", "PodMetrics"}
	// workloadKinds make their pods, or ReplicaSets, anew.
	workloadKinds = []string{"StatefulSet", "Deployment", "ReplicaSet", "DaemonSet", "CloneSet", "Job"}
	// referencedKinds are kept if some object that is kept names them.
	referencedKinds = []string{"ConfigMap", "Secret", "PersistentVolumeClaim", "ServiceAccount"}
	// classKinds are always kept, since a release may name one of them by itself.
	classKinds = []string{"StorageClass", "PriorityClass", "RuntimeClass"}

	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Dump is the objects of some clusters.
type Dump struct {
	// Objects has each owner before what it owns. They are packed.
	Objects []input.Manifest
	// Unready are pods, as namespace/name.
	Unready []string
	Notes   []string
	// Unadmitted says that nothing shows that its resources have been in a cluster, so that they may lack what webhooks would add.
	Unadmitted bool
	// unusedSecrets were left out. Their values must still be scrubbed wherever else they stand.
	unusedSecrets []input.Manifest
	// allowed holds what Allow was last given. The parts of a dump share it.
	allowed *atomic.Pointer[[]string]
}

// InOrderOfApplying returns the objects. Where none owns another, the resources come after what they may name.
func (d *Dump) InOrderOfApplying() []input.Manifest {
	if !d.Unadmitted {
		return d.Objects
	}
	builtIn := slices.DeleteFunc(slices.Clone(d.Objects), IsCustom)
	return append(builtIn, slices.DeleteFunc(slices.Clone(d.Objects), func(m input.Manifest) bool { return !IsCustom(m) })...)
}

// IsCustom reports whether a manifest is of a kind that Kubernetes itself does not have.
func IsCustom(m input.Manifest) bool { return input.IsCustomGroup(m.GVK.Group) }

// Owners returns a manifest's owner references.
func Owners(m input.Manifest) (owners []metav1.OwnerReference) {
	if node := m.Peek("metadata.ownerReferences"); node != nil {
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

// Select keeps the roots, all that they own, all that any of those name, and the classes.
func Select(all []input.Manifest, isRoot func(input.Manifest) bool, problems *input.Problems) *Dump {
	d := &Dump{allowed: &atomic.Pointer[[]string]{}}
	d.Allow(nil)
	all = dropRepeats(all, d.separateFiles(all), problems)
	MarkHalfDone(all)
	objects := newGraph(all)
	reached := map[key]bool{}
	queue := objects.topRoots(isRoot)
	if len(queue) > 0 {
		queue = append(ownClasses(all), queue...)
	}
	// What is only named waits until the queue is empty, so that its owner, if that is kept, comes before it.
	var named []input.Manifest
	for len(queue) > 0 || len(named) > 0 {
		if len(queue) == 0 {
			queue, named = named, nil
		}
		m := queue[0]
		queue = queue[1:]
		if reached[keyOf(m)] {
			continue
		}
		reached[keyOf(m)] = true
		queue = append(queue, objects.owned[keyOf(m)]...)
		if m.GVK.Kind == "Pod" {
			d.notePodState(m)
		}
		if isRecreated(m) {
			continue
		}
		if signs := halfDoneMark(m); signs != "" {
			d.Notes = append(d.Notes, fmt.Sprintf("%s %s/%s was in the middle of a rollout (%s), so no run of it can pass", m.GVK.Kind, keyOf(m).namespace, m.Name, signs))
		}
		m.Document = m.Clone()
		stripClusterFields(m)
		named = append(named, objects.namedBy(m)...)
		m.Pack()
		d.Objects = append(d.Objects, m)
	}
	for _, m := range all {
		if m.GVK.Kind == "Secret" && !reached[keyOf(m)] {
			d.unusedSecrets = append(d.unusedSecrets, m)
		}
	}
	d.noteLeftOut(all, reached)
	d.Unadmitted = !slices.ContainsFunc(d.Objects, wasAdmitted)
	return d
}

// wasAdmitted reports whether an object shows that a resource has been in a cluster.
func wasAdmitted(m input.Manifest) bool { return Owners(m) != nil || (IsCustom(m) && m.Status != nil) }

// ownClasses returns the classes among some objects, but for those that every API server has.
func ownClasses(all []input.Manifest) []input.Manifest {
	return slices.DeleteFunc(slices.Clone(all), func(m input.Manifest) bool {
		isBuiltIn := m.GVK.Kind == "PriorityClass" && strings.HasPrefix(m.Name, "system-")
		return IsCustom(m) || !slices.Contains(classKinds, m.GVK.Kind) || isBuiltIn
	})
}

// isRecreated reports whether an object is left out because a controller will make it anew if it is needed.
func isRecreated(m input.Manifest) bool {
	switch m.GVK.Kind {
	case "Job":
		return true
	case "Pod", "ReplicaSet":
		return madeByWorkload(m)
	}
	return slices.Contains(derivedKinds, m.GVK.Kind)
}

func madeByWorkload(m input.Manifest) bool {
	return slices.ContainsFunc(Owners(m), func(o metav1.OwnerReference) bool { return slices.Contains(workloadKinds, o.Kind) })
}

// stripClusterFields cuts the fields that hold only in the cluster that an object came from.
func stripClusterFields(m input.Manifest) {
	m.Remove("metadata.annotations", corev1.LastAppliedConfigAnnotation)
	m.Remove("metadata", "deletionTimestamp")
	m.Remove("metadata", "deletionGracePeriodSeconds")
	var fields []string
	switch m.GVK.Kind {
	case "PersistentVolumeClaim":
		fields = []string{"volumeName"}
	case "Pod":
		fields = []string{"nodeName", "priority", "priorityClassName", "preemptionPolicy"}
	case "Service":
		fields = []string{"ipFamilies", "ipFamilyPolicy", "clusterIPs"}
		if m.Text("spec.clusterIP") != corev1.ClusterIPNone {
			fields = append(fields, "clusterIP")
		}
	}
	for _, field := range fields {
		m.Remove("spec", field)
	}
}

func (d *Dump) noteLeftOut(all []input.Manifest, reached map[key]bool) {
	counts := map[string]int{}
	for _, m := range all {
		if !reached[keyOf(m)] && !slices.Contains(derivedKinds, m.GVK.Kind) {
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

// walkStrings visits each string under a node, with the name of the field that holds it.
func walkStrings(node *yaml.Node, field string, visit func(field string, node *yaml.Node)) {
	switch {
	case node == nil:
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			walkStrings(pair[1], pair[0].Value, visit)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			walkStrings(item, field, visit)
		}
	case node.ShortTag() == "!!str":
		visit(field, node)
	}
}
