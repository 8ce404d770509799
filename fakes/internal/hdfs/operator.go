// Package hdfs is a stand-in for Stackable's HDFS operator. As with the real one since 23.11, the operator's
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
var Flaws = []kit.Flaw{
	{Name: inTurn, Effect: "a remedy: rolls one cluster at a time"},
	{Name: writesPaused, Effect: "applies the discovery ConfigMap of a paused cluster"},
	{Name: deletesOrphans, Effect: "deletes the orphans of a paused cluster"},
	{Name: stopWins, Effect: "stops a cluster though it is paused"},
	{Name: newSchema, Effect: "makes dfsReplication a string, so that a stored number no longer parses"},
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
	c := &cluster{}
	found, err := kit.Read(ctx, o.Client, apiVersion, kind, request.NamespacedName, c)
	if err != nil || !found {
		return reconcile.Result{}, err
	}
	if err := o.validate(c); err != nil {
		return reconcile.Result{}, err
	}
	var all appsv1.StatefulSetList
	if err := o.List(ctx, &all, client.MatchingLabels{managedByLabel: managedBy}); err != nil {
		return reconcile.Result{}, err
	}
	have := map[string]*appsv1.StatefulSet{}
	othersRolling := false
	for _, set := range all.Items {
		if metav1.IsControlledBy(&set, c) {
			have[set.Name] = &set
		} else if !rolledOut(&set) {
			othersRolling = true
		}
	}
	want := o.statefulSets(c)
	mustWait := o.Has(inTurn) && othersRolling && len(have) > 0
	if !mustWait {
		// As with the real operator, a pass that fails leaves the status as it was.
		if err := o.sync(ctx, c, want, have); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, o.updateStatus(ctx, c, want, have)
}

// validate fails where the real operator would fail to parse the resource.
func (o *operator) validate(c *cluster) error {
	replication := c.Spec.ClusterConfig.DFSReplication
	if replication == nil {
		return nil
	}
	isString := replication[0] == '"'
	if isString != o.Has(newSchema) {
		return fmt.Errorf("spec.clusterConfig.dfsReplication: %s is of the wrong type", replication)
	}
	return nil
}

// sync applies a cluster's objects and deletes its orphans. It puts each StatefulSet that it applies into have.
func (o *operator) sync(ctx context.Context, c *cluster, want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) error {
	paused := c.Spec.ClusterOperation.ReconciliationPaused
	if o.Has(stopWins) && c.Spec.ClusterOperation.Stopped {
		paused = false
	}
	if !paused || o.Has(writesPaused) {
		if err := kit.Apply(ctx, o.Client, o.discovery(c)); err != nil {
			return err
		}
	}
	want, roleByRole := rolloutOrder(want, have)
	waitingFor := ""
	for _, set := range want {
		role := set.Labels[componentLabel]
		if paused && have[set.Name] == nil {
			return fmt.Errorf("StatefulSet %s does not exist, and the cluster is paused", set.Name)
		}
		if paused || (waitingFor != "" && waitingFor != role) {
			continue
		}
		if err := kit.Apply(ctx, o.Client, set); err != nil {
			return err
		}
		have[set.Name] = set
		if roleByRole && !rolledOut(set) {
			waitingFor = role
		}
	}
	// Orphans stay until every role has been rolled.
	if waitingFor != "" || (paused && !o.Has(deletesOrphans)) {
		return nil
	}
	return o.deleteOrphans(ctx, want, have)
}

// rolloutOrder returns the StatefulSets in the order in which to apply them. Only a change of the
// product's version goes role by role, and a downgrade goes in reverse.
func rolloutOrder(want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) (ordered []*appsv1.StatefulSet, roleByRole bool) {
	ordered = slices.Clone(want)
	for _, set := range want {
		existing := have[set.Name]
		if existing == nil || existing.Labels[productLabel] == set.Labels[productLabel] {
			continue
		}
		if versionLess(set.Labels[productLabel], existing.Labels[productLabel]) {
			slices.Reverse(ordered)
		}
		return ordered, true
	}
	return ordered, false
}

// deleteOrphans tries to delete every StatefulSet that is no longer wanted.
func (o *operator) deleteOrphans(ctx context.Context, want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) error {
	var errs []error
	for name, set := range have {
		wanted := slices.ContainsFunc(want, func(w *appsv1.StatefulSet) bool { return w.Name == name })
		if !wanted {
			errs = append(errs, client.IgnoreNotFound(o.Delete(ctx, set)))
		}
	}
	return errors.Join(errs...)
}

func rolledOut(set *appsv1.StatefulSet) bool {
	s := set.Status
	replicas := *set.Spec.Replicas
	return s.ObservedGeneration == set.Generation && s.Replicas == replicas && s.UpdatedReplicas == replicas && s.AvailableReplicas == replicas
}

func (o *operator) updateStatus(ctx context.Context, c *cluster, want []*appsv1.StatefulSet, have map[string]*appsv1.StatefulSet) error {
	operation := c.Spec.ClusterOperation
	stopped := kit.Truth(operation.Stopped)
	if operation.Stopped && operation.ReconciliationPaused {
		stopped = corev1.ConditionUnknown
	}
	available := true
	for _, wanted := range want {
		set := have[wanted.Name]
		if set == nil || *set.Spec.Replicas == 0 || !rolledOut(set) {
			available = false
		}
	}
	return kit.SetStatus(ctx, o.Client, c.Object(), map[string][]kit.Condition{"conditions": {
		{Type: "Available", Status: kit.Truth(available)},
		{Type: "ReconciliationPaused", Status: kit.Truth(operation.ReconciliationPaused)},
		{Type: "Stopped", Status: stopped},
	}})
}
