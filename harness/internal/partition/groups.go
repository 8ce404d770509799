package partition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
)

// A group is clusters that can only be played together.
type group struct {
	// clusters are in order of kind and address. names has their addresses in the same order, each once.
	clusters []*object
	names    []string
	// objects are the clusters, all that belongs to them, and the supplies that they need.
	objects []*object
	// alike are the other groups for which it stands.
	alike []*group
}

// A role says to which shards a family goes.
type role int

const (
	// A supply, such as a Secret that no cluster owns, goes with each group that names it.
	roleSupply role = iota
	// What is common may bear on any cluster, and goes to every shard.
	roleCommon
	// A tenant is a cluster, or a resource that is about one. It goes to one shard.
	roleTenant
)

// A family is objects that ownership connects.
type family struct {
	objects []*object
	role    role
	// mentions are the families that its objects may refer to.
	mentions map[*family]bool
}

// groups returns the groups of a fleet, and the objects that every shard needs.
func (x *index) groups() (groups []*group, common []*object) {
	together := newSets(len(x.all))
	families, familyOf := x.families(together)
	x.bindResources(families, together)
	for _, f := range families {
		for _, o := range f.objects {
			for _, other := range x.mentionedBy(o) {
				f.mentions[familyOf[other.position]] = true
			}
		}
	}

	needs := map[*family][]*family{}
	var tenants []*family
	for _, f := range families {
		switch f.role {
		case roleSupply:
		case roleCommon:
			supplies, _ := f.reach()
			common = append(common, objectsOf(append(supplies, f))...)
		case roleTenant:
			tenants = append(tenants, f)
			supplies, others := f.reach()
			needs[f] = supplies
			if x.Indivisible {
				others = tenants[:1]
			}
			for _, other := range others {
				together.join(f.objects[0], other.objects[0])
			}
		}
	}
	members := map[int][]*family{}
	for _, f := range tenants {
		set := together.of(f.objects[0])
		members[set] = append(append(members[set], f), needs[f]...)
	}
	for _, ofGroup := range members {
		groups = append(groups, x.newGroup(objectsOf(ofGroup)))
	}
	return groups, append(common, x.leftOver(groups)...)
}

// families joins each object with its owners. It also returns the family of each object, by position.
func (x *index) families(together sets) (families, familyOf []*family) {
	for _, o := range x.all {
		for _, owner := range o.owners {
			together.join(o, owner)
		}
	}
	bySet := map[int]*family{}
	for _, o := range x.all {
		f := bySet[together.of(o)]
		if f == nil {
			f = &family{mentions: map[*family]bool{}}
			bySet[together.of(o)] = f
			families = append(families, f)
		}
		f.objects = append(f.objects, o)
		familyOf = append(familyOf, f)
		if x.isCluster(o) {
			f.role = roleTenant
		} else if dump.IsCustom(o.Manifest) || o.address.namespace == "" {
			f.role = max(f.role, roleCommon)
		}
	}
	return families, familyOf
}

// bindResources makes a tenant of each custom resource that is no cluster but names one, as a backup does.
// Other clusters of its namespace may select it by its labels, so they stay with it too.
// If a cluster selects across namespaces, all such resources stay common.
func (x *index) bindResources(families []*family, together sets) {
	inNamespace := map[string][]*object{}
	for _, o := range x.all {
		if !x.isCluster(o) {
			continue
		}
		if hasKey(treeOf(o.Document), func(key string) bool { return strings.HasSuffix(strings.ToLower(key), "namespaceselector") }) {
			return
		}
		inNamespace[o.address.namespace] = append(inNamespace[o.address.namespace], o)
	}
	for _, f := range families {
		if f.role != roleCommon {
			continue
		}
		for _, o := range f.objects {
			named := x.clustersNamedBy(o)
			if named == nil {
				continue
			}
			f.role = roleTenant
			neighbours := inNamespace[o.address.namespace]
			for _, cluster := range slices.Concat(named, neighbours) {
				together.join(o, cluster)
			}
			// They are one set by now, so the next resource needs to join only one of them.
			inNamespace[o.address.namespace] = neighbours[:min(1, len(neighbours))]
		}
	}
}

// reach returns the supplies and the tenants that a family mentions, by itself or through a supply.
func (f *family) reach() (supplies, tenants []*family) {
	seen := map[*family]bool{f: true}
	for queue := []*family{f}; len(queue) > 0; queue = queue[1:] {
		for other := range queue[0].mentions {
			switch {
			case seen[other]:
			case other.role == roleSupply:
				supplies, queue = append(supplies, other), append(queue, other)
			case other.role == roleTenant:
				tenants = append(tenants, other)
			}
			seen[other] = true
		}
	}
	return supplies, tenants
}

// objectsOf has each object once, even if its family is listed twice.
func objectsOf(families []*family) []*object {
	var objects []*object
	seen := map[*family]bool{}
	for _, f := range families {
		if !seen[f] {
			seen[f] = true
			objects = append(objects, f.objects...)
		}
	}
	return objects
}

func (x *index) newGroup(objects []*object) *group {
	g := &group{objects: objects}
	for _, o := range objects {
		if x.isCluster(o) {
			g.clusters = append(g.clusters, o)
		}
	}
	slices.SortFunc(g.clusters, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.GVK.Kind, b.GVK.Kind), cmp.Compare(a.address.String(), b.address.String()))
	})
	named := map[address]bool{}
	for _, c := range g.clusters {
		if !named[c.address] {
			named[c.address] = true
			g.names = append(g.names, c.address.String())
		}
	}
	return g
}

// leftOver returns the objects that are in no group. It is not known who needs them.
func (x *index) leftOver(groups []*group) []*object {
	grouped := map[*object]bool{}
	for _, g := range groups {
		for _, o := range g.objects {
			grouped[o] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(x.all), func(o *object) bool { return grouped[o] })
}
