package matrixone

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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

// syncSets creates each set's workload once the LogSet and the DNSet before it are up. Like the real operator,
// it updates all workloads together. A set that fails does not hold up the others, as each has a controller
// of its own in the real operator.
func (o *operator) syncSets(ctx context.Context, log *resource, sets []*resource) (allRolled bool, err error) {
	var logSpec setSpec
	if err := kit.Convert(&log.Spec, &logSpec); err != nil {
		return false, err
	}
	allRolled = true
	dependenciesUp := true
	var errs []error
	for _, set := range sets {
		mayUpdate := allRolled || !o.Has(inOrder)
		rolled, syncErr := o.syncSet(ctx, set, log.Name, logSpec.SharedStorage, dependenciesUp, mayUpdate)
		statusErr := o.updateStatus(ctx, set, rolled)
		errs = append(errs, syncErr, statusErr)
		if rolled {
			continue
		}
		allRolled = false
		if set.Kind == logSet || set.Kind == dnSet {
			dependenciesUp = false
		}
	}
	return allRolled, errors.Join(errs...)
}

func (o *operator) syncSet(ctx context.Context, set *resource, log string, storage sharedStorage, mayCreate, mayUpdate bool) (rolled bool, err error) {
	var spec setSpec
	if err := kit.Convert(&set.Spec, &spec); err != nil {
		return false, err
	}
	w := o.workload(set, spec, log)
	have := w.Object()
	err = o.Get(ctx, client.ObjectKeyFromObject(have), have)
	if client.IgnoreNotFound(err) != nil {
		return false, err
	}
	exists := err == nil
	if (exists && !mayUpdate) || (!exists && !mayCreate) {
		return false, nil
	}
	generation := fmt.Sprint(set.Generation)
	keepsOldMerge := o.Has(whenEdited) && have.GetAnnotations()[replacedAnnotation] == generation
	m := merger{deep: o.Version != "1" && !keepsOldMerge, cache: o.Has(mergesCache), reversed: o.Has(reordersConfig)}
	if !m.deep {
		w.Annotations = map[string]string{replacedAnnotation: generation}
	}
	config, err := m.render(inputs{
		kind: set.Kind, user: spec.Config, role: spec.Role, namespace: set.Namespace, log: log,
		storage: storage, cache: spec.SharedStorageCache, proxied: spec.Proxied,
	})
	if err != nil {
		return false, err
	}
	if err := o.mountConfig(ctx, set, w, config, spec.inPlace()); err != nil {
		return false, err
	}
	if err := kit.Apply(ctx, o.Client, w); err != nil {
		return false, err
	}
	pausedAndReady := w.Spec.UpdateStrategy.Paused && w.Status.ReadyReplicas == spec.Replicas
	return w.Rolled() || pausedAndReady, nil
}

// mountConfig writes a config's ConfigMap, and points the workload's template at it.
func (o *operator) mountConfig(ctx context.Context, set *resource, w *kruise.Workload, config string, inPlace bool) error {
	file := "config.toml"
	if set.Kind == logSet {
		file = "logservice.toml"
	}
	template := &w.Spec.Template
	configMap := &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: set.Child(w.Name+"-config", nil),
	}
	if inPlace {
		data, err := o.configsInUse(ctx, client.ObjectKeyFromObject(configMap), w, file)
		if err != nil {
			return err
		}
		data[file+"-"+digest(config)] = config
		configMap.Data = data
		template.Annotations = map[string]string{suffixAnnotation: digest(config)}
		template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "CONFIG_SUFFIX", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + suffixAnnotation + "']"},
		}}}
	} else {
		configMap.Name += "-" + digest(config)
		configMap.Data = map[string]string{file: config}
	}
	template.Spec.Volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap.Name}},
	}}}
	return kit.Apply(ctx, o.Client, configMap)
}

// configsInUse returns the entries of a ConfigMap that one of the workload's pods still reads.
func (o *operator) configsInUse(ctx context.Context, configMap client.ObjectKey, w *kruise.Workload, file string) (map[string]string, error) {
	var have corev1.ConfigMap
	if err := o.Get(ctx, configMap, &have); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	var pods corev1.PodList
	if err := o.List(ctx, &pods, client.InNamespace(w.Namespace), client.MatchingLabels(w.Spec.Selector.MatchLabels)); err != nil {
		return nil, err
	}
	data := map[string]string{}
	for _, pod := range pods.Items {
		key := file + "-" + pod.Annotations[suffixAnnotation]
		if config, ok := have.Data[key]; ok {
			data[key] = config
		}
	}
	return data, nil
}

var workloadSuffixes = map[string]string{logSet: "log", dnSet: "dn", cnSet: "cn", proxySet: "proxy"}

func (o *operator) workload(set *resource, spec setSpec, log string) *kruise.Workload {
	labels := map[string]string{
		"matrixorigin.io/component": set.Kind, "matrixorigin.io/instance": set.Name, "matrixorigin.io/namespace": set.Namespace, familyLabel: log,
	}
	w := &kruise.Workload{Spec: kruise.Spec{Replicas: &spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: labels}}}
	w.ObjectMeta = set.Child(set.Name+"-"+workloadSuffixes[set.Kind], labels)
	w.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "main", Image: spec.Image, Resources: spec.Resources, VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/matrixone/config"}},
		}},
		ReadinessGates: []corev1.PodReadinessGate{{ConditionType: kruise.InPlaceGate}},
	}}
	none, one := new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
	w.Kind = kruise.CloneSet
	u := &w.Spec.UpdateStrategy
	u.Type = kruise.InPlaceIfPossible
	switch set.Kind {
	case logSet, dnSet:
		w.Kind = kruise.StatefulSet
		w.Spec.PodManagementPolicy = "Parallel"
		w.Spec.ServiceName = w.Name + "-headless"
		*u = kruise.Strategy{RollingUpdate: &kruise.Strategy{PodUpdatePolicy: kruise.InPlaceIfPossible}}
		if o.Has(twoAtOnce) {
			u.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(2))
		}
	case cnSet:
		hook := &kruise.Hook{FinalizersHandler: []string{drainingFinalizer}}
		w.Spec.MinReadySeconds = 30
		w.Spec.Lifecycle = kruise.Lifecycle{PreDelete: hook, InPlaceUpdate: hook}
		w.Spec.Template.Spec.ReadinessGates = append(w.Spec.Template.Spec.ReadinessGates, corev1.PodReadinessGate{ConditionType: storeGate})
		u.MaxSurge = cmp.Or(spec.UpdateStrategy.MaxSurge, one)
		u.MaxUnavailable = cmp.Or(spec.UpdateStrategy.MaxUnavailable, none)
		if spec.Pooled {
			u.Type = kruise.InPlaceOnly
			u.MaxSurge = none
			u.MaxUnavailable = one
		}
		// A pause holds back a new volume, but lets a new annotation through.
		u.Paused = (spec.PauseUpdate || spec.Pooled) && !spec.inPlace()
	}
	w.APIVersion = kruise.APIVersions[w.Kind]
	return w
}
