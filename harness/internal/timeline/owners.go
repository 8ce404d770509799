package timeline

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Get returns the object with a UID, or nil if it was not recorded.
func (x *ObjectIndex) Get(uid string) *Object { return x.byUID[uid] }

// owners returns the object with an owner's UID and then its owners, nearest first.
// An object that has been orphaned counts as belonging to its first owner.
func (x *ObjectIndex) owners(ownerUID string) []*Object {
	var chain []*Object
	o := x.byUID[ownerUID]
	for o != nil && !slices.Contains(chain, o) {
		chain = append(chain, o)
		o = x.byUID[o.lastOwner()]
	}
	return chain
}

// Lineage returns an object and all that it has belonged to: its first owners, the resources that its
// labels name, and its last owners. For an object that was not recorded, the chain starts at ownerUID.
func (x *ObjectIndex) Lineage(uid, ownerUID string) []*Object {
	o := x.byUID[uid]
	if o == nil {
		return x.owners(ownerUID)
	}
	chain := append([]*Object{o}, x.owners(o.Versions[0].Owner)...)
	chain = append(chain, x.labelledFor(o, o.Labels[x.profile.ClusterLabel])...)
	return append(chain, x.owners(o.Owner)...)
}

// named returns the objects that have had a name, in order.
func (x *ObjectIndex) named(kind, namespace, name string) []*Object {
	return x.byRef[kind+"/"+namespace+"/"+name]
}

// At returns the object that has a name at a moment and is not being deleted, or nil.
func (x *ObjectIndex) At(kind, namespace, name string, moment int) *Object {
	ref := trace.Object{Kind: kind, Namespace: namespace, Name: name}
	for _, o := range x.byRef[ref.Ref()] {
		if o.ExistsAt(moment) {
			return o
		}
	}
	return nil
}

// Last returns the last object that had come to have a name by a moment, even if it has been deleted, or nil.
func (x *ObjectIndex) Last(kind, namespace, name string, moment int) *Object {
	ref := trace.Object{Kind: kind, Namespace: namespace, Name: name}
	for _, o := range slices.Backward(x.byRef[ref.Ref()]) {
		if o.Created() <= moment {
			return o
		}
	}
	return nil
}

// workloadOf returns the outermost workload above a version, such as a Deployment rather than its ReplicaSet, or nil.
func (x *ObjectIndex) workloadOf(v Version) *Object {
	var outermost *Object
	for _, o := range x.owners(v.Owner) {
		if o.Workload == nil {
			break
		}
		outermost = o
	}
	return outermost
}

// IsWorkload reports whether an object makes pods and is not itself made by one that does.
func (x *ObjectIndex) IsWorkload(o *Object) bool {
	return o.Workload != nil && x.workloadOf(o.Versions[0]) == nil
}

// IsCluster reports whether an object is of one of the profile's kinds, and is owned by none that is.
func (x *ObjectIndex) IsCluster(o *Object) bool {
	return x.isResource(o) && !slices.ContainsFunc(x.owners(o.Owner), x.isResource)
}

func (x *ObjectIndex) isResource(o *Object) bool { return slices.Contains(x.profile.Resources, o.Kind) }

// firstCluster returns the first of some objects that is a cluster, or nil.
func (x *ObjectIndex) firstCluster(objects []*Object) *Object {
	i := slices.IndexFunc(objects, x.IsCluster)
	if i < 0 {
		return nil
	}
	return objects[i]
}

// ClusterOf returns the cluster to which the object of a write belongs, or the zero Group.
func (x *ObjectIndex) ClusterOf(w *trace.Write) Group {
	cluster := x.firstCluster(x.Lineage(w.UID, w.Owner))
	if cluster == nil {
		return Group{}
	}
	return cluster.AsCluster()
}

// Clusters returns the clusters that exist at a moment.
func (x *ObjectIndex) Clusters(moment int) map[Group]*Object {
	clusters := map[Group]*Object{}
	for _, o := range x.All {
		if o.ExistsAt(moment) && x.IsCluster(o) {
			clusters[o.AsCluster()] = o
		}
	}
	return clusters
}
