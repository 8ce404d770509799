package timeline

import (
	"bytes"
	"maps"
	"slices"
)

// This file ties objects to resources by their labels. An owner reference cannot lead to another namespace.

// labelledFor returns the resources that an object's labels name, in order. Those of its own namespace go first.
// clusterLabel is its value for the profile's label.
func (x *ObjectIndex) labelledFor(o *Object, clusterLabel string) []*Object {
	if x.profile.ClusterLabel == "" {
		return x.guessResources(o)
	}
	if clusterLabel == "" {
		return nil
	}
	var local []*Object
	for _, kind := range x.profile.Resources {
		local = append(local, x.named(kind, o.Namespace, clusterLabel)...)
	}
	if local != nil {
		return local
	}
	if owners := customOwners(x, o); owners != nil {
		return slices.DeleteFunc(owners, func(owner *Object) bool { return !x.isResource(owner) || owner.Name != clusterLabel })
	}
	return ofOneCluster(o, x.resourcesByName[clusterLabel])
}

// guessResources is for a profile that names no label. It takes any label for one, but only for a resource in
// another namespace that has no pods of its own, and that would otherwise go unjudged.
func (x *ObjectIndex) guessResources(o *Object) []*Object {
	var candidates []*Object
	for _, value := range slices.Compact(slices.Sorted(maps.Values(o.Labels))) {
		for _, resource := range x.resourcesByName[value] {
			if resource.Namespace != o.Namespace && x.ownedMakers[resource.UID] == 0 {
				candidates = append(candidates, resource)
			}
		}
	}
	if candidates == nil || x.isResource(o) || slices.ContainsFunc(customOwners(x, o), x.isResource) {
		return nil
	}
	return ofOneCluster(o, candidates)
}

// customOwners returns the custom resources above an object, workloads aside.
func customOwners(x *ObjectIndex, o *Object) []*Object {
	var found []*Object
	for _, owner := range x.owners(o.lastOwner()) {
		if owner.Custom && owner.Workload == nil {
			found = append(found, owner)
		}
	}
	return found
}

// ofOneCluster returns the candidates if they have one name and namespace. If not, it tries those that are tied to the
// object's place as well: it has their namespace in a label, or their spec names its namespace. It returns nil for a tie.
func ofOneCluster(o *Object, candidates []*Object) []*Object {
	hasLabel := func(resource *Object) bool {
		return slices.Contains(slices.Collect(maps.Values(o.Labels)), resource.Namespace)
	}
	isInSpec := func(resource *Object) bool { return bytes.Contains(resource.Spec, []byte(`"`+o.Namespace+`"`)) }
	for _, fits := range []func(*Object) bool{func(*Object) bool { return true }, hasLabel, isInSpec} {
		fitting := slices.DeleteFunc(slices.Clone(candidates), func(resource *Object) bool { return !fits(resource) })
		differs := func(resource *Object) bool { return resource.AsCluster() != fitting[0].AsCluster() }
		if len(fitting) > 0 && !slices.ContainsFunc(fitting, differs) {
			return fitting
		}
	}
	return nil
}
