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
var Flaws = [][2]string{
	{preflightWrites, "preflight notes its result in the status"},
	{oneNamespace, "the tool looks only in the operator's namespace"},
	{halfApplied, "upgrade adds v1alpha2 to one CRD of two"},
	{forgetsKeep, "upgrade does not mark the DaemonSet, which the new chart lacks, to be kept"},
	{skipsRewrite, "migrate drops v1alpha1 from storedVersions without rewriting the objects"},
	{overwritesCA, "migrate applies the CRDs without their CA bundle"},
	{lossyConversion, "the webhook drops spec.tuning"},
	{retiresEarly, "migrate deletes each StorageNodeSet while it still owns its StatefulSet"},
	{forgetsKey, "migrate leaves the annotation under its old prefix"},
	{resumesPartly, "after it was killed, migrate does only one of its remaining stages in each run"},
	{nameInLabel, "copies a pool's name into a label"},
	{joinsNames, "names a pool's ConfigMap CLUSTER-POOL, which two pools can share"},
}

// Manifests are what the chart renders.
func Manifests(version string, _ []string) string {
	text := kit.Account("storage", `"", apps, `+group, "configmaps, statefulsets, storageclusters, storageclusters/status, storagepools, storagenodesets") +
		kit.CRD(oldAPI, nodeSetKind, kit.Free)
	for _, kind := range []string{clusterKind, poolKind} {
		if text += kit.CRD(oldAPI, kind, kit.Free); version != "1" {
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
	o, api := operator{base}, oldAPI
	if o.Version != "1" {
		api = newAPI
		m.GetWebhookServer().Register("/convert", converter{o.Has(lossyConversion)})
	}
	read := func(kind string, sync func(context.Context, *resource) error) reconcile.Func {
		return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			object, r := kit.New(api, kind), &resource{}
			if err := o.Get(ctx, request.NamespacedName, object); err != nil || object.GetDeletionTimestamp() != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			if err := kit.Convert(object, r); err != nil {
				return reconcile.Result{}, err
			}
			return reconcile.Result{}, sync(ctx, r)
		}
	}
	return cmp.Or(
		builder.ControllerManagedBy(m).For(kit.New(api, clusterKind)).Owns(&appsv1.StatefulSet{}).Complete(read(clusterKind, o.syncCluster)),
		builder.ControllerManagedBy(m).For(kit.New(api, poolKind)).Owns(&corev1.ConfigMap{}).Complete(read(poolKind, o.syncPool)))
}

func (o operator) syncCluster(ctx context.Context, c *resource) error {
	owner, spec, key := &c.Head, c.Spec.DataPlane, newKey
	if o.Version == "1" {
		owner, spec, key = &kit.Head{TypeMeta: metav1.TypeMeta{APIVersion: oldAPI, Kind: nodeSetKind}, ObjectMeta: c.Child(c.Name, nil)}, c.Spec.nodes, oldKey
		if err := kit.Apply(ctx, o.Client, owner); err != nil {
			return err
		}
	}
	labels := map[string]string{group + "/cluster": c.Name}
	set := &appsv1.StatefulSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: owner.Child(c.Name+"-node", nil)}
	// Until it has been migrated, the StatefulSet is not version 2's to touch.
	var have appsv1.StatefulSet
	if err := o.Get(ctx, client.ObjectKeyFromObject(set), &have); client.IgnoreNotFound(err) != nil || err == nil && !metav1.IsControlledBy(&have, owner) {
		return err
	}
	set.Annotations = map[string]string{"read-ahead": cmp.Or(c.Annotations[key], "default")}
	set.Spec = appsv1.StatefulSetSpec{Replicas: &spec.Nodes, Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "node", Image: spec.Image}}},
	}}
	return kit.Apply(ctx, o.Client, set)
}

func (o operator) syncPool(ctx context.Context, pool *resource) error {
	name, label := pool.Spec.Cluster+"."+pool.Name, kit.Hash(pool.Name)
	if o.Has(joinsNames) {
		name = strings.Replace(name, ".", "-", 1)
	}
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
