// Package matrixone is a stand-in for the MatrixOne operator, on OpenKruise. Version 1 replaces the
// user's fileservice list with its own, and version 2 merges the two.
package matrixone

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/internal/kruise"
)

const (
	apiVersion = "core.matrixorigin.io/v1alpha1"

	clusterKind = "MatrixOneCluster"
	logSet      = "LogSet"
	dnSet       = "DNSet"
	cnSet       = "CNSet"
	proxySet    = "ProxySet"
	cnPool      = "CNPool"

	// familyLabel holds the name of the LogSet that an object depends on.
	familyLabel = "matrixorigin.io/cluster"
)

// setKinds are in the order in which they depend on one another.
var setKinds = []string{logSet, dnSet, cnSet, proxySet}

const (
	inOrder        = "in-order"
	whenEdited     = "when-edited"
	mergesCache    = "merges-cache"
	reordersConfig = "reorders-config"
	twoAtOnce      = "two-at-once"
)

// Flaws names each flaw, or remedy, and says what it does.
var Flaws = [][2]string{
	{inOrder, "a remedy: rolls Log, TN, each CN group and Proxy one after another"},
	{whenEdited, "a remedy: keeps the old merge for a set until that is edited"},
	{mergesCache, "also merges the user's cache tables"},
	{reordersConfig, "lists the same fileservices in another order"},
	{twoAtOnce, "lets two Log pods be down"},
}

// Manifests are the release's CRDs, RBAC and Deployment.
func Manifests(string, []string) string {
	text := kit.CRD(apiVersion, clusterKind, kit.Fields("logService", "tn", "dn", "tp", "ap", "cnGroups", "proxy", "webui", "topologySpread",
		"nodeSelector", "imagePullPolicy", "restoreFrom", "metricReaderEnabled", "semanticVersion", "memoryFsSize",
		"version: {type: string}", "imageRepository: {type: string}", "operatorVersion: {type: string}"))
	for _, kind := range append(setKinds, cnPool) {
		text += kit.CRD(apiVersion, kind, kit.Free)
	}
	return text + kit.Account("matrixone", `"", core.matrixorigin.io, apps.kruise.io`, "configmaps, pods, statefulsets, clonesets, "+
		"matrixoneclusters, matrixoneclusters/status, logsets, logsets/status, dnsets, dnsets/status, cnsets, cnsets/status, "+
		"proxysets, proxysets/status, cnpools, cnpools/status")
}

// A resource is of any of the kinds. Its spec stays raw, so that a parent can hand it on whole.
type resource struct {
	kit.Head
	Spec map[string]json.RawMessage `json:"spec"`
	Deps deps                       `json:"deps,omitzero"`
}

type deps struct {
	LogSet struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	} `json:"logSet"`
}

// family names the LogSet that a resource is, makes or depends on.
func family(object *unstructured.Unstructured) string {
	own, _, _ := unstructured.NestedString(object.Object, "deps", "logSet", "metadata", "name")
	pooled, _, _ := unstructured.NestedString(object.Object, "spec", "deps", "logSet", "metadata", "name")
	if object.GetAPIVersion() != apiVersion {
		return object.GetLabels()[familyLabel]
	}
	return cmp.Or(own, pooled, object.GetName())
}

type operator struct {
	kit.Operator
	cache client.Reader
}

// SetUp adds one controller, which reconciles a LogSet together with all that belongs to it.
func SetUp(m manager.Manager, o kit.Operator) error {
	toFamily := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: family(object.(*unstructured.Unstructured))}}}
	})
	b := builder.ControllerManagedBy(m).Named("matrixone")
	for _, kind := range append(setKinds, cnPool, clusterKind) {
		b = b.Watches(kit.New(apiVersion, kind), toFamily)
	}
	for kind, version := range kruise.APIVersions {
		b = b.Watches(kit.New(version, kind), toFamily)
	}
	return b.Complete(&operator{o, m.GetCache()})
}

// members finds a family's resources of one kind in the cache, and reads them afresh.
func (o *operator) members(ctx context.Context, request reconcile.Request, kind string) (found []*resource, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kit.New(apiVersion, kind+"List").GroupVersionKind())
	if err := o.cache.List(ctx, list, client.InNamespace(request.Namespace)); err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if family(&item) != request.Name {
			continue
		}
		r := &resource{}
		if readErr := o.Get(ctx, client.ObjectKeyFromObject(&item), &item); readErr != nil || item.GetDeletionTimestamp() != nil {
			err = errors.Join(err, client.IgnoreNotFound(readErr))
			continue
		}
		found, err = append(found, r), errors.Join(err, kit.Convert(&item, r))
	}
	slices.SortFunc(found, func(a, b *resource) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	all := map[string][]*resource{}
	for _, kind := range append(setKinds, cnPool, clusterKind) {
		var err error
		if all[kind], err = o.members(ctx, request, kind); err != nil {
			return reconcile.Result{}, err
		}
	}
	parents, sets := slices.Concat(all[clusterKind], all[cnPool]), slices.Concat(all[logSet], all[dnSet], all[cnSet], all[proxySet])
	changed := false
	for _, parent := range parents {
		wrote, err := o.syncChildren(ctx, parent, sets)
		if changed = changed || wrote; err != nil {
			return reconcile.Result{}, err
		}
	}
	ready := !changed && len(all[logSet]) > 0
	var err error
	if ready {
		ready, err = o.syncSets(ctx, all[logSet][0], sets)
	}
	for _, parent := range parents {
		err = errors.Join(err, o.report(ctx, parent, ready))
	}
	return reconcile.Result{}, err
}

type status struct {
	Conditions []kit.Condition `json:"conditions"`
}

func (o *operator) report(ctx context.Context, r *resource, ready bool) error {
	return kit.SetStatus(ctx, o.Client, r.Object(), status{Conditions: []kit.Condition{{Type: "Ready", Status: kit.Truth(ready)}, {Type: "Synced", Status: kit.Truth(ready)}}})
}
