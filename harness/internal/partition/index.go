package partition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var ordinal = regexp.MustCompile(`-\d+$`)

// An address has no namespace if its object is cluster-scoped.
type address struct{ namespace, name string }

func (a address) String() string { return strings.TrimPrefix(a.namespace+"/"+a.name, "/") }

// An object is one of the fleet's.
type object struct {
	input.Manifest
	address address
	// position is its index among the fleet's objects.
	position int
	// owners has only those that are in the fleet.
	owners []*object
	// unready are the pods that it holds and that are not ready.
	unready []address
}

// An index finds the objects of a fleet by the names that other objects may use for them.
type index struct {
	Fleet
	all       []*object
	byAddress map[address][]*object
	byName    map[string][]*object
	// clusters has only those that no other cluster owns.
	clusters   map[address][]*object
	namespaces map[string]bool
	// longestName is the most words that the name of a cluster or of a namespace has.
	longestName int
}

func newIndex(f Fleet) *index {
	x := &index{Fleet: f, byAddress: map[address][]*object{}, byName: map[string][]*object{}, clusters: map[address][]*object{}, namespaces: map[string]bool{}}
	for i, m := range f.Objects {
		o := &object{Manifest: m, address: address{f.namespaceOf(m), m.Name}, position: i}
		x.all = append(x.all, o)
		x.byAddress[o.address] = append(x.byAddress[o.address], o)
		x.byName[m.Name] = append(x.byName[m.Name], o)
		x.namespaces[o.address.namespace] = true
	}
	for _, o := range x.all {
		for _, ref := range dump.Owners(o.Manifest) {
			owner := cmp.Or(x.find(ref.Kind, address{o.address.namespace, ref.Name}), x.find(ref.Kind, address{name: ref.Name}))
			if owner != nil {
				o.owners = append(o.owners, owner)
			}
		}
	}
	for _, o := range x.all {
		if x.isResource(o) && !x.isPartOfResource(o) {
			x.clusters[o.address] = append(x.clusters[o.address], o)
			x.longestName = max(x.longestName, len(wordsOf(o.Name)), len(wordsOf(o.address.namespace)))
		}
	}
	for _, pod := range f.Unready {
		if holder := x.holderOf(pod); holder != nil {
			holder.unready = append(holder.unready, parseAddress(pod))
		}
	}
	return x
}

// namespaceOf returns the namespace that an object gets when it is applied.
func (f Fleet) namespaceOf(m input.Manifest) string {
	isClass := !dump.IsCustom(m) && strings.HasSuffix(m.GVK.Kind, "Class")
	if isClass || (dump.IsCustom(m) && f.ClusterScoped(m)) {
		return ""
	}
	return cmp.Or(m.Namespace, corev1.NamespaceDefault)
}

func parseAddress(text string) address {
	namespace, name, _ := strings.Cut(text, "/")
	return address{namespace, name}
}

// find returns nil if there is no such object.
func (x *index) find(kind string, at address) *object {
	for _, o := range x.byAddress[at] {
		if o.GVK.Kind == kind {
			return o
		}
	}
	return nil
}

func (x *index) isResource(o *object) bool { return slices.Contains(x.Resources, o.GVK.Kind) }

func (x *index) isCluster(o *object) bool { return slices.Contains(x.clusters[o.address], o) }

// isPartOfResource reports whether one of the profile's kinds owns an object, directly or not.
func (x *index) isPartOfResource(o *object) bool {
	above := []*object{o}
	for i := 0; i < len(above); i++ {
		for _, owner := range above[i].owners {
			if !slices.Contains(above, owner) {
				above = append(above, owner)
			}
		}
	}
	return slices.ContainsFunc(above[1:], x.isResource)
}

// holderOf returns the pod with a name such as namespace/name, or else its StatefulSet, or nil.
func (x *index) holderOf(pod string) *object {
	return cmp.Or(x.find("Pod", parseAddress(pod)), x.find("StatefulSet", parseAddress(ordinal.ReplaceAllString(pod, ""))))
}
