package matrixone

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

type fields = map[string]json.RawMessage

func raw[T string | int | bool](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// syncChildren applies the sets of a cluster or a pool, and deletes those that it no longer asks for.
func (o *operator) syncChildren(ctx context.Context, parent *resource, sets []*resource) (changed bool, err error) {
	if parent.Annotations["matrixorigin.io/skip-sync"] != "" {
		return false, nil
	}
	render := clusterSets
	if parent.Kind == cnPool {
		render = poolSets
	}
	children, err := render(parent)
	if err != nil {
		return false, err
	}
	for _, child := range children {
		if err := kit.Apply(ctx, o.Client, child); err != nil {
			return false, err
		}
		unchanged := slices.ContainsFunc(sets, func(s *resource) bool { return s.UID == child.UID && s.Generation == child.Generation })
		if !unchanged {
			changed = true
		}
	}
	for _, set := range sets {
		wanted := slices.ContainsFunc(children, func(child *resource) bool { return child.UID == set.UID })
		if wanted || !metav1.IsControlledBy(set, parent) {
			continue
		}
		if err := o.Delete(ctx, set.Object()); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		changed = true
	}
	return changed, nil
}

func (r *resource) child(kind, name, log string, spec fields) *resource {
	child := &resource{Head: kit.Head{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: r.Child(name, nil)}, Spec: spec}
	if kind != logSet {
		child.Deps.LogSet.Metadata.Name = log
	}
	return child
}

func clusterSets(cluster *resource) (sets []*resource, err error) {
	var spec struct {
		LogService, TN, DN, TP, AP, Proxy         fields
		CNGroups                                  []fields
		Version, ImageRepository, OperatorVersion string
	}
	if err := kit.Convert(&cluster.Spec, &spec); err != nil {
		return nil, err
	}
	add := func(kind, name string, own fields) {
		if own == nil {
			return
		}
		merged := fields{"image": raw(cmp.Or(spec.ImageRepository, "matrixorigin/matrixone") + ":" + spec.Version), "operatorVersion": raw(spec.OperatorVersion)}
		maps.Copy(merged, own)
		if kind == cnSet {
			merged["proxied"] = raw(spec.Proxy != nil)
		}
		sets = append(sets, cluster.child(kind, name, cluster.Name, merged))
	}
	add(logSet, cluster.Name, spec.LogService)
	if spec.TN == nil {
		spec.TN = spec.DN
	}
	add(dnSet, cluster.Name, spec.TN)
	add(cnSet, cluster.Name+"-tp", spec.TP)
	add(cnSet, cluster.Name+"-ap", spec.AP)
	for _, group := range spec.CNGroups {
		add(cnSet, cluster.Name+"-"+strings.Trim(string(group["name"]), `"`), group)
	}
	add(proxySet, cluster.Name, spec.Proxy)
	return sets, nil
}

// poolSets returns the one CNSet of a pool. Its name ends in a hash of the fields that cannot be changed
// in place, so a change to any of them makes a new CNSet.
func poolSets(pool *resource) ([]*resource, error) {
	var spec struct {
		Template fields
		Deps     deps
		Strategy struct{ ScaleStrategy struct{ MaxIdle int } }
	}
	if err := kit.Convert(&pool.Spec, &spec); err != nil {
		return nil, err
	}
	var template setSpec
	if err := kit.Convert(&spec.Template, &template); err != nil {
		return nil, err
	}
	fixed := maps.Clone(spec.Template)
	delete(fixed, "replicas")
	if template.inPlace() {
		delete(fixed, "config")
	}
	own := fields{}
	maps.Copy(own, spec.Template)
	own["replicas"] = raw(spec.Strategy.ScaleStrategy.MaxIdle)
	own["pooled"] = raw(true)
	return []*resource{pool.child(cnSet, pool.Name+"-"+kit.Hash(fixed), spec.Deps.LogSet.Metadata.Name, own)}, nil
}
