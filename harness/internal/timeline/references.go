package timeline

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Reference is a pod's use of another object of its namespace.
type Reference struct {
	// Kind is ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount.
	Kind, Name string
	// Keys are those that the pod takes by name. It is nil if the pod takes all.
	Keys     []string
	Optional bool

	// volume is "" for variables.
	volume string
	// isConfig marks the uses that make up the files of a pod: volumes, and the envFrom of its containers.
	isConfig bool
}

// Volume returns the name of the volume through which the object is used, or "".
func (r Reference) Volume() string { return r.volume }

// One shape covers volumes, projections, envFrom and valueFrom, of which each sets only one of the fields.
type referenceSource struct {
	ConfigMap, ConfigMapRef, ConfigMapKeyRef *referenceTarget
	Secret, SecretRef, SecretKeyRef          *referenceTarget
	PersistentVolumeClaim                    *referenceTarget
}

type referenceTarget struct {
	Name, SecretName, ClaimName, Key string
	Items                            []struct{ Key string }
	Optional                         bool
}

// References returns all that a pod's spec refers to, in its order.
func References(podSpec json.RawMessage) []Reference {
	type container struct {
		EnvFrom []referenceSource
		Env     []struct{ ValueFrom referenceSource }
	}
	var pod struct {
		Volumes []struct {
			Name string
			referenceSource
			Projected struct{ Sources []referenceSource }
		}
		Containers, InitContainers []container
		ServiceAccountName         string
	}
	// A spec that is missing refers to nothing.
	_ = json.Unmarshal(podSpec, &pod)

	var refs []Reference
	add := func(like Reference, sources ...referenceSource) {
		for _, source := range sources {
			refs = append(refs, source.references(like)...)
		}
	}
	for _, v := range pod.Volumes {
		add(Reference{volume: v.Name, isConfig: true}, append(v.Projected.Sources, v.referenceSource)...)
	}
	for i, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		add(Reference{isConfig: i < len(pod.Containers)}, c.EnvFrom...)
		for _, variable := range c.Env {
			add(Reference{}, variable.ValueFrom)
		}
	}
	if pod.ServiceAccountName != "" {
		refs = append(refs, Reference{Kind: "ServiceAccount", Name: pod.ServiceAccountName})
	}
	return refs
}

// references returns the one reference that a source makes, or none. like gives the way in which it is used.
func (s referenceSource) references(like Reference) []Reference {
	ref := like
	target := cmp.Or(s.ConfigMap, s.ConfigMapRef, s.ConfigMapKeyRef)
	switch {
	case target != nil:
		ref.Kind = "ConfigMap"
	case s.PersistentVolumeClaim != nil:
		ref.Kind, ref.isConfig, target = "PersistentVolumeClaim", false, s.PersistentVolumeClaim
	default:
		ref.Kind, target = "Secret", cmp.Or(s.Secret, s.SecretRef, s.SecretKeyRef)
	}
	if target == nil {
		return nil
	}
	ref.Name, ref.Optional = cmp.Or(target.Name, target.SecretName, target.ClaimName), target.Optional
	if ref.Name == "" {
		return nil
	}
	for _, item := range target.Items {
		ref.Keys = append(ref.Keys, item.Key)
	}
	if target.Key != "" {
		ref.Keys = append(ref.Keys, target.Key)
	}
	return []Reference{ref}
}
