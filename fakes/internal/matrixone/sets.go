package matrixone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
	"github.com/rolldrill/rolldrill/fakes/internal/kruise"
)

const (
	suffixAnnotation = "matrixorigin.io/config-suffix"
	// replacedAnnotation holds the set's generation, on a workload whose config was made with the old merge.
	replacedAnnotation = "matrixorigin.io/replaced-at"
)

// setSpec holds the fields that the stand-in renders. It accepts and ignores the rest.
type setSpec struct {
	Replicas                             int
	Image, Config, OperatorVersion, Role string
	Resources                            corev1.ResourceRequirements
	SharedStorage                        sharedStorage
	SharedStorageCache                   storageCache
	UpdateStrategy                       kruise.Strategy
	PauseUpdate, Proxied, Pooled         bool
}

// inPlace reports whether the digest goes into an annotation, and not into the ConfigMap's name.
func (s setSpec) inPlace() bool {
	v, err := semver.NewVersion(s.OperatorVersion)
	return err == nil && !v.LessThan(semver.New(1, 3, 0, "", ""))
}

// syncSets makes a set's workload once the sets before it are up. Like the real operator, it updates them all together.
func (o *operator) syncSets(ctx context.Context, log *resource, sets []*resource) (allRolled bool, err error) {
	var logSpec setSpec
	if err := kit.Convert(&log.Spec, &logSpec); err != nil {
		return false, err
	}
	allRolled = true
	depsUp := true
	for _, set := range sets {
		rolled, syncErr := o.syncSet(ctx, set, log.Name, logSpec.SharedStorage, depsUp, allRolled || !o.Has(inOrder))
		err = errors.Join(err, syncErr, o.report(ctx, set, rolled))
		allRolled, depsUp = allRolled && rolled, depsUp && (rolled || set.Kind != logSet && set.Kind != dnSet)
	}
	return allRolled, err
}

func (o *operator) syncSet(ctx context.Context, set *resource, log string, storage sharedStorage, mayCreate, mayUpdate bool) (rolled bool, err error) {
	var spec setSpec
	if err := kit.Convert(&set.Spec, &spec); err != nil {
		return false, err
	}
	w := o.workload(set, spec, log)
	have := w.Object()
	if err = o.Get(ctx, client.ObjectKeyFromObject(have), have); client.IgnoreNotFound(err) != nil || err != nil && !mayCreate || err == nil && !mayUpdate {
		return false, client.IgnoreNotFound(err)
	}
	generation := fmt.Sprint(set.Generation)
	m := merger{deep: o.Version != "1", cache: o.Has(mergesCache), reversed: o.Has(reordersConfig)}
	if m.deep = m.deep && (!o.Has(whenEdited) || have.GetAnnotations()[replacedAnnotation] != generation); !m.deep {
		w.Annotations = map[string]string{replacedAnnotation: generation}
	}
	config, err := m.render(inputs{set.Kind, spec.Config, spec.Role, set.Namespace, log, storage, spec.SharedStorageCache, spec.Proxied})
	if err == nil {
		err = o.mountConfig(ctx, set, w, config, spec.inPlace())
	}
	if err == nil {
		err = kit.Apply(ctx, o.Client, w)
	}
	return err == nil && (w.Rolled() || w.Spec.UpdateStrategy.Paused && w.Status.ReadyReplicas == spec.Replicas), err
}

// mountConfig writes a config's ConfigMap, and points the workload's template at it.
func (o *operator) mountConfig(ctx context.Context, set *resource, w *kruise.Workload, config string, inPlace bool) error {
	file, t := "config.toml", &w.Spec.Template
	if set.Kind == logSet {
		file = "logservice.toml"
	}
	configMap := &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: set.Child(w.Name+"-config", nil), Data: map[string]string{},
	}
	if inPlace {
		var have corev1.ConfigMap
		var pods corev1.PodList
		if err := cmp.Or(client.IgnoreNotFound(o.Get(ctx, client.ObjectKeyFromObject(configMap), &have)),
			o.List(ctx, &pods, client.InNamespace(w.Namespace), client.MatchingLabels(w.Spec.Selector.MatchLabels))); err != nil {
			return err
		}
		// An old key stays for as long as a pod uses it.
		maps.Copy(configMap.Data, have.Data)
		maps.DeleteFunc(configMap.Data, func(key, _ string) bool {
			return !slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return key == file+"-"+p.Annotations[suffixAnnotation] })
		})
		file, t.Annotations = file+"-"+digest(config), map[string]string{suffixAnnotation: digest(config)}
		t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "CONFIG_SUFFIX", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + suffixAnnotation + "']"},
		}}}
	} else {
		configMap.Name += "-" + digest(config)
	}
	configMap.Data[file] = config
	t.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap.Name}},
	}}}
	return kit.Apply(ctx, o.Client, configMap)
}

func (o *operator) workload(set *resource, spec setSpec, log string) *kruise.Workload {
	labels := map[string]string{
		"matrixorigin.io/component": set.Kind, "matrixorigin.io/instance": set.Name, "matrixorigin.io/namespace": set.Namespace, familyLabel: log,
	}
	w := &kruise.Workload{Spec: kruise.Spec{Replicas: &spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}}}
	w.ObjectMeta = set.Child(set.Name+"-"+map[string]string{logSet: "log", dnSet: "dn", cnSet: "cn", proxySet: "proxy"}[set.Kind], labels)
	w.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "main", Image: spec.Image, Resources: spec.Resources, VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/matrixone/config"}},
		}},
		ReadinessGates: []corev1.PodReadinessGate{{ConditionType: kruise.InPlaceGate}},
	}}
	none, one := new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
	w.Kind, w.Spec.UpdateStrategy.Type = kruise.CloneSet, kruise.InPlaceIfPossible
	switch u := &w.Spec.UpdateStrategy; set.Kind {
	case logSet, dnSet:
		w.Kind, w.Spec.PodManagementPolicy, w.Spec.ServiceName = kruise.StatefulSet, "Parallel", w.Name+"-headless"
		*u = kruise.Strategy{RollingUpdate: &kruise.Strategy{PodUpdatePolicy: kruise.InPlaceIfPossible}}
		if o.Has(twoAtOnce) {
			u.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(2))
		}
	case cnSet:
		hook := &kruise.Hook{FinalizersHandler: []string{drainingFinalizer}}
		w.Spec.MinReadySeconds, w.Spec.Lifecycle = 30, kruise.Lifecycle{PreDelete: hook, InPlaceUpdate: hook}
		w.Spec.Template.Spec.ReadinessGates = append(w.Spec.Template.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: storeGate})
		u.MaxSurge, u.MaxUnavailable = cmp.Or(spec.UpdateStrategy.MaxSurge, one), cmp.Or(spec.UpdateStrategy.MaxUnavailable, none)
		if spec.Pooled {
			u.Type, u.MaxSurge, u.MaxUnavailable = kruise.InPlaceOnly, none, one
		}
		// A pause holds back a new volume, but lets a new annotation through.
		u.Paused = (spec.PauseUpdate || spec.Pooled) && !spec.inPlace()
	}
	w.APIVersion = kruise.APIVersions[w.Kind]
	return w
}
