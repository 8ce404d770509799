package starrocks

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const (
	clusterLabel   = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

// componentSpec holds the fields that the stand-in renders. It accepts and ignores the rest.
type componentSpec struct {
	Image                                string
	Replicas                             *int32
	Requests, Limits                     corev1.ResourceList
	Annotations, PodLabels               map[string]string
	NodeSelector                         map[string]string
	Tolerations                          []corev1.Toleration
	Lifecycle                            *corev1.Lifecycle
	Affinity                             *corev1.Affinity
	FeEnvVars, BeEnvVars, CnEnvVars      []corev1.EnvVar
	UpdateStrategy                       appsv1.StatefulSetUpdateStrategy
	MinReadySeconds                      int32
	PodManagementPolicy                  appsv1.PodManagementPolicyType
	PersistentVolumeClaimRetentionPolicy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy
	ConfigMapInfo                        struct{ ConfigMapName, ResolveKey string }
	ConfigMaps, Secrets                  []struct{ Name, MountPath string }
	StorageVolumes                       []storageVolume
	UpgradeHooks                         struct {
		Custom         *struct{ ConfigMapName, ScriptKey string }
		TimeoutSeconds int
	}
}

type storageVolume struct {
	Name, MountPath  string
	StorageClassName *string
	StorageSize      resource.Quantity
}

// A cluster is one resource and what exists of it, read once for a reconcile.
type cluster struct {
	object *unstructured.Unstructured
	// components are those that the resource has, FE first.
	components []*component
	fe         *frontend
	// upgrade is as in the status, until this reconcile changes it.
	upgrade upgrade
	// requeue asks for another reconcile after pollInterval.
	requeue bool
	// failure says what the operator has given up on.
	failure string
}

type component struct {
	componentSpec
	role string
	// set is nil until the StatefulSet has been made. pods are in descending order of ordinal.
	set  *appsv1.StatefulSet
	pods []corev1.Pod
}

func newResource() *unstructured.Unstructured { return kit.New("starrocks.com/v1", "StarRocksCluster") }

func (o *operator) read(ctx context.Context, key types.NamespacedName) (*cluster, error) {
	c := &cluster{object: newResource()}
	if err := o.Get(ctx, key, c.object); err != nil {
		return nil, err
	}
	var parsed struct {
		Spec   struct{ StarRocksFeSpec, StarRocksBeSpec, StarRocksCnSpec, StarRocksFeProxySpec *componentSpec }
		Status struct{ Upgrade upgrade }
	}
	err := kit.Convert(c.object, &parsed)
	if err != nil {
		return nil, err
	}
	// Pods are read after StatefulSets, so that none is older than the status that it is compared with.
	var sets appsv1.StatefulSetList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&sets, &pods} {
		if err := o.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingLabels{clusterLabel: key.Name}); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return kit.Ordinal(b.Name) - kit.Ordinal(a.Name) })
	s := parsed.Spec
	c.upgrade = parsed.Status.Upgrade
	specs := map[string]*componentSpec{"fe": s.StarRocksFeSpec, "be": s.StarRocksBeSpec, "cn": s.StarRocksCnSpec, "fe-proxy": s.StarRocksFeProxySpec}
	for _, role := range []string{"fe", "be", "cn", "fe-proxy"} {
		if specs[role] == nil {
			continue
		}
		comp := &component{componentSpec: *specs[role], role: role}
		if o.Has(ignoresVolumes) {
			comp.StorageVolumes = nil
		}
		comp.pods = slices.DeleteFunc(slices.Clone(pods.Items), func(p corev1.Pod) bool { return p.Labels[componentLabel] != comp.role })
		if j := slices.IndexFunc(sets.Items, func(set appsv1.StatefulSet) bool { return set.Labels[componentLabel] == comp.role }); j >= 0 {
			comp.set = &sets.Items[j]
		}
		c.components = append(c.components, comp)
	}
	c.fe, err = o.frontend(ctx, c)
	return c, err
}

// component returns nil for a role that the resource lacks.
func (c *cluster) component(role string) *component {
	if i := slices.IndexFunc(c.components, func(comp *component) bool { return comp.role == role }); i >= 0 {
		return c.components[i]
	}
	return nil
}

func (c *cluster) healthy() bool { return allHealthy(c.components) }

func allHealthy(components []*component) bool {
	for _, comp := range components {
		if !comp.healthy() {
			return false
		}
	}
	return true
}

// requeueOnError logs an error of the database, and asks for another reconcile. It does nothing for nil.
func (c *cluster) requeueOnError(ctx context.Context, err error) {
	if err != nil {
		log.FromContext(ctx).Info("will try again", "error", err)
		c.requeue = true
	}
}

func (comp *component) env() []corev1.EnvVar {
	return slices.Concat(comp.FeEnvVars, comp.BeEnvVars, comp.CnEnvVars)
}

func (comp *component) image() string { return cmp.Or(comp.Image, "starrocks/"+comp.role) }

func (comp *component) replicas() int32 { return *cmp.Or(comp.Replicas, new(int32(1))) }

func (c *cluster) name(comp *component) string { return c.object.GetName() + "-" + comp.role }
