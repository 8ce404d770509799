package partition

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// mentionedBy returns the objects that an object may refer to. It errs towards too many, which only costs time.
// A cluster counts as mentioned by any name that is made of its own, as those of its Services are.
func (x *index) mentionedBy(o *object) []*object {
	values := o.values()
	near := x.namespacesNear(o, values)
	var mentioned []*object
	for _, v := range values {
		labels := labelsOf(v.text)
		before := len(mentioned)
		for _, namespace := range x.withNamespacesAmong(labels, near) {
			mentioned = append(mentioned, x.byAddress[address{namespace, v.text}]...)
			for _, label := range labels {
				mentioned = append(mentioned, x.byAddress[address{namespace, label}]...)
			}
			for phrase := range phrasesOf(v.text, x.longestName) {
				mentioned = append(mentioned, x.clusters[address{namespace, v.text[phrase.start:phrase.end]}]...)
			}
		}
		// Where a cluster-scoped resource gives no namespace, it may mean any.
		if o.address.namespace == "" && len(mentioned) == before {
			mentioned = append(mentioned, x.byName[v.text]...)
		}
	}
	return mentioned
}

// clustersNamedBy returns the clusters whose exact name stands in an object's spec.
func (x *index) clustersNamedBy(o *object) []*object {
	values := valuesOf(input.Child(treeOf(o.Document), "spec"))
	var named []*object
	for _, namespace := range x.namespacesNear(o, values) {
		for _, v := range values {
			named = append(named, x.clusters[address{namespace, v.text}]...)
		}
	}
	return named
}

// namespacesNear returns where the names in an object are looked for: among the cluster-scoped objects, in its own namespace,
// and in each that one of its values names. The word default has many meanings, so it counts only in a field for a namespace.
func (x *index) namespacesNear(o *object, values []value) []string {
	names := []string{o.address.namespace}
	for _, v := range values {
		if v.text != corev1.NamespaceDefault || v.field == "value" || strings.Contains(strings.ToLower(v.field), "namespace") {
			names = append(names, v.text)
		}
	}
	return x.withNamespacesAmong(names, []string{""})
}

// withNamespacesAmong returns some namespaces, and those of the fleet that are among some names.
func (x *index) withNamespacesAmong(names, namespaces []string) []string {
	for _, name := range names {
		if x.namespaces[name] && !slices.Contains(namespaces, name) {
			namespaces = append(slices.Clip(namespaces), name)
		}
	}
	return namespaces
}
