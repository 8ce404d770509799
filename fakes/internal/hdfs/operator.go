// Package hdfs is a stand-in for Stackable's HDFS operator. As with the real one, the operator's
// version is part of the image that it picks, so going from version 1 to 2 restarts every pod.
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const (
	apiVersion = "hdfs.stackable.tech/v1alpha1"
	kind       = "HdfsCluster"

	inTurn         = "in-turn"
	writesPaused   = "writes-paused"
	deletesOrphans = "deletes-orphans"
	stopWins       = "stop-wins"
	newSchema      = "new-schema"
)

// Flaws names each flaw, or remedy, and says what it does.
var Flaws = [][2]string{
	{inTurn, "a remedy: rolls one cluster at a time"},
	{writesPaused, "applies the discovery ConfigMap of a paused cluster"},
	{deletesOrphans, "deletes the orphans of a paused cluster"},
	{stopWins, "stops a cluster though it is paused"},
	{newSchema, "makes dfsReplication a string, so that a stored number no longer parses"},
}

// Manifests are the release's CRD, RBAC and Deployment.
func Manifests(_ string, flaws []string) string {
	replication := "integer"
	if slices.Contains(flaws, newSchema) {
		replication = "string"
	}
	return kit.CRD(apiVersion, kind, kit.Fields("image", "journalNodes", "nameNodes", "dataNodes", "objectOverrides",
		"clusterOperation: "+kit.Fields("reconciliationPaused: {type: boolean}", "stopped: {type: boolean}"),
		"clusterConfig: "+kit.Fields("zookeeperConfigMapName", "authentication", "rackAwareness", "vectorAggregatorConfigMapName", "listenerClass",
			"dfsReplication: {type: "+replication+"}"))) +
		kit.Account("hdfs", `"", apps, hdfs.stackable.tech`, "configmaps, statefulsets, hdfsclusters, hdfsclusters/status")
}

type operator struct{ kit.Operator }

// SetUp adds the controller.
func SetUp(m manager.Manager, o kit.Operator) error {
	b := builder.ControllerManagedBy(m).For(kit.New(apiVersion, kind)).Owns(&appsv1.StatefulSet{})
	if o.Has(inTurn) {
		b = b.Watches(&appsv1.StatefulSet{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (all []reconcile.Request) {
			clusters, _ := kit.List[kit.Head](ctx, m.GetCache(), apiVersion, kind)
			for _, c := range clusters {
				all = append(all, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: c.Namespace, Name: c.Name}})
			}
			return all
		}))
	}
	return b.Complete(&operator{o})
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object, c := kit.New(apiVersion, kind), &cluster{}
	if err := o.Get(ctx, request.NamespacedName, object); err != nil || object.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	err := kit.Convert(object, c)
	if replication := c.Spec.ClusterConfig.DFSReplication; err == nil && replication != nil && o.Has(newSchema) != (replication[0] == '"') {
		err = fmt.Errorf("spec.clusterConfig.dfsReplication: %s is of the wrong type", replication)
	}
	var all appsv1.StatefulSetList
	if err == nil {
		err = o.List(ctx, &all, client.MatchingLabels{managedByLabel: managedBy})
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	have := map[string]*appsv1.StatefulSet{}
	othersRolling := false
	for i, set := range all.Items {
		if metav1.IsControlledBy(&set, c) {
			have[set.Name] = &all.Items[i]
		} else {
			othersRolling = othersRolling || !rolled(&set)
		}
	}
	want := o.statefulSets(c)
	if !o.Has(inTurn) || !othersRolling || len(have) == 0 {
		err = o.sync(ctx, c, want, have)
	}
	return reconcile.Result{}, errors.Join(err, o.report(ctx, c, want, have))
}

// sync leaves in have what it has applied.
func (o *operator) sync(ctx context.Context, c *cluster, want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) (err error) {
	paused := c.Spec.ClusterOperation.ReconciliationPaused && (!o.Has(stopWins) || !c.Spec.ClusterOperation.Stopped)
	if !paused || o.Has(writesPaused) {
		err = kit.Apply(ctx, o.Client, o.discovery(c))
	}
	// Only a new version of the product goes role by role.
	sequential := false
	for _, set := range want {
		if from := have[set.Name]; from != nil && from.Labels[productLabel] != set.Labels[productLabel] {
			if sequential = true; lower(set.Labels[productLabel], from.Labels[productLabel]) {
				want = slices.Clone(want)
				slices.Reverse(want)
			}
			break
		}
	}
	waitingFor := ""
	for _, set := range want {
		role := set.Labels[componentLabel]
		if paused && have[set.Name] == nil {
			return fmt.Errorf("StatefulSet %s does not exist, and the cluster is paused", set.Name)
		}
		if paused || waitingFor != "" && waitingFor != role {
			continue
		}
		if err := kit.Apply(ctx, o.Client, set); err != nil {
			return err
		}
		if have[set.Name] = set; sequential && !rolled(set) {
			waitingFor = role
		}
	}
	for name, set := range have {
		if !slices.ContainsFunc(want, func(w *appsv1.StatefulSet) bool { return w.Name == name }) && (!paused || o.Has(deletesOrphans)) {
			err = errors.Join(err, client.IgnoreNotFound(o.Delete(ctx, set)))
		}
	}
	return err
}

func rolled(set *appsv1.StatefulSet) bool {
	s, replicas := set.Status, *set.Spec.Replicas
	return s.ObservedGeneration == set.Generation && s.Replicas == replicas && s.UpdatedReplicas == replicas && s.AvailableReplicas == replicas
}

func (o *operator) report(ctx context.Context, c *cluster, want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) error {
	operation := c.Spec.ClusterOperation
	stopped := kit.Truth(operation.Stopped)
	if operation.Stopped && operation.ReconciliationPaused {
		stopped = corev1.ConditionUnknown
	}
	available := !slices.ContainsFunc(want, func(w *appsv1.StatefulSet) bool {
		set := have[w.Name]
		return set == nil || *set.Spec.Replicas == 0 || set.Status.AvailableReplicas != *set.Spec.Replicas
	})
	return kit.SetStatus(ctx, o.Client, c.Object(), map[string][]kit.Condition{"conditions": {
		{Type: "Available", Status: kit.Truth(available)},
		{Type: "ReconciliationPaused", Status: kit.Truth(operation.ReconciliationPaused)},
		{Type: "Stopped", Status: stopped},
	}})
}
