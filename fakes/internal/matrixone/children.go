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
		changed = changed || !slices.ContainsFunc(sets, func(s *resource) bool { return s.UID == child.UID && s.Generation == child.Generation })
	}
	for _, set := range sets {
		if metav1.IsControlledBy(set, parent) && !slices.ContainsFunc(children, func(child *resource) bool { return child.UID == set.UID }) {
			if changed, err = true, o.Delete(ctx, set.Object()); client.IgnoreNotFound(err) != nil {
				return false, err
			}
		}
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
		if maps.Copy(merged, own); kind == cnSet {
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

// poolSets returns one CNSet. It is named after what cannot be changed in place, so any such change makes a new one.
func poolSets(pool *resource) ([]*resource, error) {
	var spec struct {
		Template fields
		Deps     deps
		Strategy struct{ ScaleStrategy struct{ MaxIdle int } }
	}
	var template setSpec
	if err := cmp.Or(kit.Convert(&pool.Spec, &spec), kit.Convert(&spec.Template, &template)); err != nil {
		return nil, err
	}
	own, fixed := fields{}, maps.Clone(spec.Template)
	if delete(fixed, "replicas"); template.inPlace() {
		delete(fixed, "config")
	}
	maps.Copy(own, spec.Template)
	own["replicas"], own["pooled"] = raw(spec.Strategy.ScaleStrategy.MaxIdle), raw(true)
	return []*resource{pool.child(cnSet, pool.Name+"-"+kit.Hash(fixed), spec.Deps.LogSet.Metadata.Name, own)}, nil
}
