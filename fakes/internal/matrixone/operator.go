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
var Flaws = []kit.Flaw{
	{Name: inOrder, Effect: "a remedy: rolls Log, TN, each CN group and Proxy one after another"},
	{Name: whenEdited, Effect: "a remedy: keeps the old merge for a set until that is edited"},
	{Name: mergesCache, Effect: "also merges the user's cache tables"},
	{Name: reordersConfig, Effect: "lists the same fileservices in another order"},
	{Name: twoAtOnce, Effect: "lets two Log pods be down"},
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

// family names the LogSet that an object is, makes or depends on. All objects of one family are reconciled together.
func family(object *unstructured.Unstructured) string {
	if object.GetAPIVersion() != apiVersion {
		return object.GetLabels()[familyLabel]
	}
	ofSet, _, _ := unstructured.NestedString(object.Object, "deps", "logSet", "metadata", "name")
	ofPool, _, _ := unstructured.NestedString(object.Object, "spec", "deps", "logSet", "metadata", "name")
	return cmp.Or(ofSet, ofPool, object.GetName())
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

// members finds a family's resources of one kind in the cache, and reads them again from the API server.
func (o *operator) members(ctx context.Context, request reconcile.Request, kind string) ([]*resource, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kit.New(apiVersion, kind+"List").GroupVersionKind())
	if err := o.cache.List(ctx, list, client.InNamespace(request.Namespace)); err != nil {
		return nil, err
	}
	var members []*resource
	for _, item := range list.Items {
		if family(&item) != request.Name {
			continue
		}
		r := &resource{}
		found, err := kit.Read(ctx, o.Client, apiVersion, kind, client.ObjectKeyFromObject(&item), r)
		if err != nil {
			return nil, err
		}
		if found {
			members = append(members, r)
		}
	}
	slices.SortFunc(members, func(a, b *resource) int { return cmp.Compare(a.Name, b.Name) })
	return members, nil
}

func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	all := map[string][]*resource{}
	for _, kind := range append(setKinds, cnPool, clusterKind) {
		members, err := o.members(ctx, request, kind)
		if err != nil {
			return reconcile.Result{}, err
		}
		all[kind] = members
	}
	parents := slices.Concat(all[clusterKind], all[cnPool])
	sets := slices.Concat(all[logSet], all[dnSet], all[cnSet], all[proxySet])
	changed := false
	for _, parent := range parents {
		wrote, err := o.syncChildren(ctx, parent, sets)
		if err != nil {
			return reconcile.Result{}, err
		}
		changed = changed || wrote
	}
	// If a set has just changed, what was read is stale. The change triggers another reconcile.
	ready := false
	var syncErr error
	if !changed && len(all[logSet]) > 0 {
		ready, syncErr = o.syncSets(ctx, all[logSet][0], sets)
	}
	// Each parent's status is written, whatever failed before it.
	errs := []error{syncErr}
	for _, parent := range parents {
		errs = append(errs, o.updateStatus(ctx, parent, ready))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

type status struct {
	Conditions []kit.Condition `json:"conditions"`
}

func (o *operator) updateStatus(ctx context.Context, r *resource, ready bool) error {
	return kit.SetStatus(ctx, o.Client, r.Object(), status{Conditions: []kit.Condition{{Type: "Ready", Status: kit.Truth(ready)}, {Type: "Synced", Status: kit.Truth(ready)}}})
}
