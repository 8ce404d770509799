package hdfs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const (
	componentLabel = "app.kubernetes.io/component"
	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "hdfs.stackable.tech_hdfs-controller"
	productLabel   = "stackable.tech/product-version"
)

// cluster holds the fields that the stand-in renders. It accepts and ignores the rest.
type cluster struct {
	kit.Head
	Spec struct {
		Image                              struct{ ProductVersion, StackableVersion, Custom string }
		ClusterOperation                   struct{ ReconciliationPaused, Stopped bool }
		ClusterConfig                      struct{ DFSReplication json.RawMessage }
		JournalNodes, NameNodes, DataNodes role
	}
}

type role struct {
	RoleGroups map[string]struct{ Replicas *int32 }
}

func (o *operator) release() string {
	return map[string]string{"1": "23.4.0", "2": "23.7.0"}[o.Version]
}

// statefulSets returns a StatefulSet for each role group, in the order of an upgrade.
func (o *operator) statefulSets(c *cluster) (sets []*appsv1.StatefulSet) {
	image := c.Spec.Image
	version := fmt.Sprintf("%s-stackable%s", image.ProductVersion, cmp.Or(image.StackableVersion, o.release()))
	roles := map[string]role{"journalnode": c.Spec.JournalNodes, "namenode": c.Spec.NameNodes, "datanode": c.Spec.DataNodes}
	for _, name := range []string{"journalnode", "namenode", "datanode"} {
		r := roles[name]
		for _, group := range slices.Sorted(maps.Keys(r.RoleGroups)) {
			selector := map[string]string{
				"app.kubernetes.io/name": "hdfs", "app.kubernetes.io/instance": c.Name, componentLabel: name, "app.kubernetes.io/role-group": group,
			}
			labels := map[string]string{managedByLabel: managedBy, productLabel: image.ProductVersion, "stackable.tech/vendor": "Stackable"}
			maps.Copy(labels, selector)
			set := &appsv1.StatefulSet{
				TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}, ObjectMeta: c.Child(c.Name+"-"+name+"-"+group, labels),
				Spec: appsv1.StatefulSetSpec{
					Replicas: cmp.Or(r.RoleGroups[group].Replicas, new(int32(1))), Selector: &metav1.LabelSelector{MatchLabels: selector},
					Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
						Containers: []corev1.Container{{Name: name, Image: cmp.Or(image.Custom, "stackable/hadoop:"+version)}},
					}},
				},
			}
			if c.Spec.ClusterOperation.Stopped {
				set.Spec.Replicas = new(int32(0))
			}
			sets = append(sets, set)
		}
	}
	return sets
}

func (o *operator) discovery(c *cluster) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: c.Child(c.Name, map[string]string{"app.kubernetes.io/version": o.release()}),
		Data:       map[string]string{"fs.defaultFS": "hdfs://" + c.Name + "/"},
	}
}

func versionLess(a, b string) bool {
	x, xErr := semver.NewVersion(a)
	y, yErr := semver.NewVersion(b)
	return xErr == nil && yErr == nil && x.LessThan(y)
}
