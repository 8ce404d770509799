package dump

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// rootCAConfigMap is published in each namespace by the control plane.
const rootCAConfigMap = "kube-root-ca.crt"

type key struct{ kind, namespace, name string }

func keyOf(m input.Manifest) key {
	return key{m.GVK.Kind, cmp.Or(m.Namespace, corev1.NamespaceDefault), m.Name}
}

func ownerKey(m input.Manifest, owner metav1.OwnerReference) key {
	return key{owner.Kind, keyOf(m).namespace, owner.Name}
}

// A graph knows which of a set of objects own or name which others.
type graph struct {
	all   []input.Manifest
	byKey map[key]input.Manifest
	// owned has, for each owner, the objects that it owns.
	owned map[key][]input.Manifest
}

func newGraph(all []input.Manifest) graph {
	g := graph{all: all, byKey: map[key]input.Manifest{}, owned: map[key][]input.Manifest{}}
	for _, m := range all {
		g.byKey[keyOf(m)] = m
		for _, owner := range Owners(m) {
			parent := ownerKey(m, owner)
			g.owned[parent] = append(g.owned[parent], m)
		}
	}
	return g
}

// topRoots returns the roots that no other root owns.
func (g graph) topRoots(isRoot func(input.Manifest) bool) []input.Manifest {
	var roots []input.Manifest
	for _, m := range g.all {
		ownedByRoot := slices.ContainsFunc(Owners(m), func(owner metav1.OwnerReference) bool {
			parent, present := g.byKey[ownerKey(m, owner)]
			return present && isRoot(parent)
		})
		if isRoot(m) && !ownedByRoot {
			roots = append(roots, m)
		}
	}
	return roots
}

// namedBy returns the objects of the referencedKinds whose name stands anywhere in an object's spec.
func (g graph) namedBy(m input.Manifest) []input.Manifest {
	var named []input.Manifest
	walkStrings(m.Find("spec"), "", func(_ string, node *yaml.Node) {
		if node.Value == rootCAConfigMap {
			return
		}
		for _, kind := range referencedKinds {
			if other, present := g.byKey[key{kind, keyOf(m).namespace, node.Value}]; present {
				named = append(named, other)
			}
		}
	})
	return named
}
