// Package storage is a stand-in for an operator whose second version changes its API.
//
// In version 1 a StorageCluster owns a StorageNodeSet, which owns the StatefulSet, and the chart
// ships a DaemonSet. Version 2 adds v1alpha2 with a conversion webhook, does without both, and reads
// an annotation under a new prefix. Its tool takes a cluster from the one to the other.
package storage

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const (
	group  = "storage.example.com"
	oldAPI = group + "/v1alpha1"
	newAPI = group + "/v1alpha2"

	clusterKind = "StorageCluster"
	poolKind    = "StoragePool"
	nodeSetKind = "StorageNodeSet"

	oldKey = "legacy.example.com/read-ahead"
	newKey = group + "/read-ahead"
)

const (
	preflightWrites = "preflight-writes"
	oneNamespace    = "one-namespace"
	halfApplied     = "half-applied"
	forgetsKeep     = "forgets-keep"
	skipsRewrite    = "skips-rewrite"
	overwritesCA    = "overwrites-ca"
	lossyConversion = "lossy-conversion"
	retiresEarly    = "retires-early"
	forgetsKey      = "forgets-key"
	resumesPartly   = "resumes-partly"
	nameInLabel     = "name-in-label"
	joinsNames      = "joins-names"
)

// Flaws names each flaw and says what it does.
var Flaws = []kit.Flaw{
	{Name: preflightWrites, Effect: "preflight notes its result in the status"},
	{Name: oneNamespace, Effect: "the tool looks only in the operator's namespace"},
	{Name: halfApplied, Effect: "upgrade adds v1alpha2 to one CRD of two"},
	{Name: forgetsKeep, Effect: "upgrade does not mark the DaemonSet, which the new chart lacks, to be kept"},
	{Name: skipsRewrite, Effect: "migrate drops v1alpha1 from storedVersions without rewriting the objects"},
	{Name: overwritesCA, Effect: "migrate applies the CRDs without their CA bundle"},
	{Name: lossyConversion, Effect: "the webhook drops spec.tuning"},
	{Name: retiresEarly, Effect: "migrate deletes each StorageNodeSet while it still owns its StatefulSet"},
	{Name: forgetsKey, Effect: "migrate leaves the annotation under its old prefix"},
	{Name: resumesPartly, Effect: "after it was killed, migrate does only one of its remaining stages in each run"},
	{Name: nameInLabel, Effect: "copies a pool's name into a label"},
	{Name: joinsNames, Effect: "names a pool's ConfigMap CLUSTER-POOL, which two pools can share"},
}

// Manifests are what the chart renders.
func Manifests(version string, _ []string) string {
	text := kit.Account("storage", `"", apps, `+group, "configmaps, statefulsets, storageclusters, storageclusters/status, storagepools, storagenodesets") +
		kit.CRD(oldAPI, nodeSetKind, kit.Free)
	for _, kind := range []string{clusterKind, poolKind} {
		text += kit.CRD(oldAPI, kind, kit.Free)
		if version != "1" {
			text += `    - {name: v1alpha2, served: true, storage: false, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: storage, name: webhook, path: /convert}}}
`
		}
	}
	if version != "1" {
		return text
	}
	return text + `
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-node, namespace: storage}
spec:
  selector: {matchLabels: {app: csi-node}}
  template: {metadata: {labels: {app: csi-node}}, spec: {containers: [{name: csi, image: "csi:1"}]}}
`
}

type nodes struct {
	Nodes int32
	Image string
}

type resource struct {
	kit.Head
	Spec struct {
		nodes
		DataPlane nodes
		Cluster   string
	}
}

type operator struct{ kit.Operator }

// SetUp adds the controllers and, from version 2, the webhook.
func SetUp(m manager.Manager, base kit.Operator) error {
	o := operator{base}
	api := oldAPI
	if o.Version != "1" {
		api = newAPI
		m.GetWebhookServer().Register("/convert", converter{lossy: o.Has(lossyConversion)})
	}
	clusters := builder.ControllerManagedBy(m).For(kit.New(api, clusterKind)).Owns(&appsv1.StatefulSet{})
	if err := clusters.Complete(o.reconciler(api, clusterKind, o.syncCluster)); err != nil {
		return err
	}
	pools := builder.ControllerManagedBy(m).For(kit.New(api, poolKind)).Owns(&corev1.ConfigMap{})
	return pools.Complete(o.reconciler(api, poolKind, o.syncPool))
}

// reconciler reads the requested resource and hands it to sync.
func (o operator) reconciler(api, kind string, sync func(context.Context, *resource) error) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		r := &resource{}
		found, err := kit.Read(ctx, o.Client, api, kind, request.NamespacedName, r)
		if err != nil || !found {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, sync(ctx, r)
	}
}

func (o operator) syncCluster(ctx context.Context, c *resource) error {
	owner := &c.Head
	spec := c.Spec.DataPlane
	key := newKey
	if o.Version == "1" {
		owner = &kit.Head{TypeMeta: metav1.TypeMeta{APIVersion: oldAPI, Kind: nodeSetKind}, ObjectMeta: c.Child(c.Name, nil)}
		spec = c.Spec.nodes
		key = oldKey
		if err := kit.Apply(ctx, o.Client, owner); err != nil {
			return err
		}
	}
	labels := map[string]string{group + "/cluster": c.Name}
	set := &appsv1.StatefulSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: owner.Child(c.Name+"-node", nil)}
	var have appsv1.StatefulSet
	err := o.Get(ctx, client.ObjectKeyFromObject(set), &have)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	// Version 2 leaves a StatefulSet alone until the migration has handed it to the cluster.
	if err == nil && !metav1.IsControlledBy(&have, owner) {
		return nil
	}
	set.Annotations = map[string]string{"read-ahead": cmp.Or(c.Annotations[key], "default")}
	set.Spec = appsv1.StatefulSetSpec{Replicas: &spec.Nodes, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "node", Image: spec.Image}}},
	}}
	return kit.Apply(ctx, o.Client, set)
}

func (o operator) syncPool(ctx context.Context, pool *resource) error {
	name := pool.Spec.Cluster + "." + pool.Name
	if o.Has(joinsNames) {
		name = strings.Replace(name, ".", "-", 1)
	}
	label := kit.Hash(pool.Name)
	if o.Has(nameInLabel) {
		label = pool.Name
	}
	configMap := &corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: pool.Child(name, nil)}
	if o.Version != "1" {
		configMap.Labels = map[string]string{group + "/pool": label}
	}
	if err := kit.Apply(ctx, o.Client, configMap); err != nil {
		return fmt.Errorf("ConfigMap %s: %w", name, err)
	}
	return nil
}
