package starrocks

import (
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	clusterLabel   = "app.kubernetes.io/instance"
	componentLabel = "app.kubernetes.io/component"
)

// componentSpec holds the fields that the stand-in renders. It accepts and ignores the rest.
type componentSpec struct {
	Image                           string
	Replicas                        *int32
	Requests, Limits                corev1.ResourceList
	Annotations, PodLabels          map[string]string
	NodeSelector                    map[string]string
	Tolerations                     []corev1.Toleration
	Affinity                        *corev1.Affinity
	FeEnvVars, BeEnvVars, CnEnvVars []corev1.EnvVar
	UpdateStrategy                  appsv1.StatefulSetUpdateStrategy
	MinReadySeconds                 int32
	ConfigMapInfo                   struct{ ConfigMapName, ResolveKey string }
	ConfigMaps, Secrets             []struct{ Name, MountPath string }
	StorageVolumes                  []storageVolume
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
}

type component struct {
	componentSpec
	role string
	// set is nil until the StatefulSet has been made. pods are in descending order of ordinal.
	set  *appsv1.StatefulSet
	pods []corev1.Pod
}

func newResource() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("starrocks.com/v1")
	object.SetKind("StarRocksCluster")
	return object
}

func (o *operator) read(ctx context.Context, key types.NamespacedName) (*cluster, error) {
	c := &cluster{object: newResource()}
	if err := o.Get(ctx, key, c.object); err != nil {
		return nil, err
	}
	raw, err := c.object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var parsed struct {
		Spec struct{ StarRocksFeSpec, StarRocksBeSpec, StarRocksCnSpec, StarRocksFeProxySpec *componentSpec }
	}
	if err := json.Unmarshal(raw, &parsed); err != nil {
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
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return ordinal(b) - ordinal(a) })
	s := parsed.Spec
	for i, spec := range []*componentSpec{s.StarRocksFeSpec, s.StarRocksBeSpec, s.StarRocksCnSpec, s.StarRocksFeProxySpec} {
		if spec == nil {
			continue
		}
		comp := &component{componentSpec: *spec, role: []string{"fe", "be", "cn", "fe-proxy"}[i]}
		comp.pods = slices.DeleteFunc(slices.Clone(pods.Items), func(p corev1.Pod) bool { return p.Labels[componentLabel] != comp.role })
		if j := slices.IndexFunc(sets.Items, func(set appsv1.StatefulSet) bool { return set.Labels[componentLabel] == comp.role }); j >= 0 {
			comp.set = &sets.Items[j]
		}
		c.components = append(c.components, comp)
	}
	return c, nil
}

func (c *cluster) name(comp *component) string { return c.object.GetName() + "-" + comp.role }

// report ends every reconcile with a status update, as the real operator does.
func (o *operator) report(ctx context.Context, c *cluster) error {
	phase := "running"
	if slices.ContainsFunc(c.components, func(comp *component) bool { return !comp.healthy() || len(comp.outdated()) > 0 }) {
		phase = "reconciling"
	}
	if o.has(editsAnnotations) {
		patch := `{"metadata":{"annotations":{"starrocks.com/upgrade-state":"` + phase + `"}}}`
		if err := o.Patch(ctx, c.object, client.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
			return err
		}
	}
	return o.Status().Patch(ctx, c.object, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"`+phase+`"}}`)))
}
