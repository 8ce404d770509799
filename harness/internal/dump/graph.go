package dump

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// rootCAConfigMap is published in each namespace by the control plane.
const rootCAConfigMap = "kube-root-ca.crt"

type key struct{ kind, namespace, name string }

func keyOf(m input.Manifest) key {
	return key{m.GVK.Kind, cmp.Or(m.Namespace, corev1.NamespaceDefault), m.Name}
}

// A graph knows which of a set of objects own or name which others.
type graph struct {
	all   []input.Manifest
	byKey map[key]input.Manifest
	// referenced has the positions in all of the objects of the referencedKinds, by name and then by namespace.
	referenced map[string]map[string][]int
	// owned has, for each owner, the objects that it owns.
	owned map[key][]input.Manifest
}

func newGraph(all []input.Manifest) graph {
	g := graph{all: all, byKey: map[key]input.Manifest{}, referenced: map[string]map[string][]int{}, owned: map[key][]input.Manifest{}}
	for i, m := range all {
		g.byKey[keyOf(m)] = m
		if slices.Contains(referencedKinds, m.GVK.Kind) && m.Name != rootCAConfigMap {
			if g.referenced[m.Name] == nil {
				g.referenced[m.Name] = map[string][]int{}
			}
			namespace := keyOf(m).namespace
			g.referenced[m.Name][namespace] = append(g.referenced[m.Name][namespace], i)
		}
	}
	for _, m := range all {
		for _, owner := range Owners(m) {
			parent := g.ownerKey(m, owner)
			g.owned[parent] = append(g.owned[parent], m)
		}
	}
	// A workload's controller would make its claims anew if they came after it.
	for _, owned := range g.owned {
		slices.SortStableFunc(owned, func(a, b input.Manifest) int { return cmp.Compare(rank(a), rank(b)) })
	}
	return g
}

// rank is 0 for a claim, and 1 for any other object.
func rank(m input.Manifest) int {
	if m.GVK.Kind == "PersistentVolumeClaim" {
		return 0
	}
	return 1
}

// ownerKey looks for an owner in its object's namespace, and then among the objects that have none, as cluster-scoped ones do.
func (g graph) ownerKey(m input.Manifest, owner metav1.OwnerReference) key {
	local := key{owner.Kind, keyOf(m).namespace, owner.Name}
	if _, present := g.byKey[local]; present {
		return local
	}
	global := key{owner.Kind, corev1.NamespaceDefault, owner.Name}
	if parent, present := g.byKey[global]; present && parent.Namespace == "" {
		return global
	}
	return local
}

// topRoots returns the roots that no other root owns.
func (g graph) topRoots(isRoot func(input.Manifest) bool) []input.Manifest {
	var roots []input.Manifest
	for _, m := range g.all {
		ownedByRoot := slices.ContainsFunc(Owners(m), func(owner metav1.OwnerReference) bool {
			parent, present := g.byKey[g.ownerKey(m, owner)]
			return present && isRoot(parent)
		})
		if isRoot(m) && !ownedByRoot {
			roots = append(roots, m)
		}
	}
	return roots
}

// namedBy returns the objects of the referencedKinds whose name stands anywhere in an object's spec. They are in its own
// namespace, or in one that the spec names too. A custom resource with no namespace may be cluster-scoped, so failing those, any will do.
func (g graph) namedBy(m input.Manifest) []input.Manifest {
	var words []string
	walkStrings(m.Peek("spec"), "", func(_ string, node *yaml.Node) { words = append(words, node.Value) })
	namespaces := sets.New(keyOf(m).namespace)
	if IsCustom(m) {
		namespaces.Insert(words...)
	}
	var named []input.Manifest
	for _, word := range words {
		byNamespace := g.referenced[word]
		if byNamespace == nil {
			continue
		}
		var near []int
		for namespace := range namespaces {
			near = append(near, byNamespace[namespace]...)
		}
		if len(near) == 0 && IsCustom(m) && m.Namespace == "" {
			near = slices.Concat(slices.Collect(maps.Values(byNamespace))...)
		}
		slices.Sort(near)
		for _, i := range near {
			named = append(named, g.all[i])
		}
	}
	return named
}
