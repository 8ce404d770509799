package starrocks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/fakes/internal/kit"
)

const imageAnnotation = "starrocks.com/running-image"

func (c *cluster) meta(comp *component, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: c.object.GetNamespace(), Name: name, Labels: c.selector(comp),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(c.object, c.object.GroupVersionKind())},
	}
}

func (c *cluster) selector(comp *component) map[string]string {
	return map[string]string{clusterLabel: c.object.GetName(), componentLabel: comp.role}
}

func (c *cluster) services(comp *component) []*corev1.Service {
	ports := []corev1.ServicePort{{Name: "query", Port: c.fe.queryPort}, {Name: "http", Port: c.fe.httpPort}}
	return []*corev1.Service{
		{ObjectMeta: c.meta(comp, c.name(comp)+"-service"), Spec: corev1.ServiceSpec{Selector: c.selector(comp), Ports: ports}},
		{ObjectMeta: c.meta(comp, c.name(comp)+"-search"), Spec: corev1.ServiceSpec{
			Selector: c.selector(comp), Ports: ports, ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true,
		}},
	}
}

// statefulSet has the OnDelete strategy: the operator itself decides which pod goes next.
func (o *operator) statefulSet(c *cluster, comp *component) *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{ObjectMeta: c.meta(comp, c.name(comp)), Spec: appsv1.StatefulSetSpec{
		Replicas:            new(comp.replicas()),
		Selector:            &metav1.LabelSelector{MatchLabels: c.selector(comp)},
		ServiceName:         c.name(comp) + "-search",
		PodManagementPolicy: cmp.Or(comp.PodManagementPolicy, appsv1.ParallelPodManagement),
		UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		MinReadySeconds:     comp.MinReadySeconds,
		Template:            o.template(c, comp),
	}}
	set.Labels["app.kubernetes.io/version"] = o.Version
	if o.Has(immutableField) || o.Has(recreatesWorkload) {
		set.Spec.ServiceName = c.name(comp) + "-headless"
	}
	if o.Has(orderedReady) {
		set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	}
	if !o.Has(keepsClaims) {
		set.Spec.PersistentVolumeClaimRetentionPolicy = comp.PersistentVolumeClaimRetentionPolicy
	}
	for _, v := range comp.StorageVolumes {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: v.Name},
			Spec: corev1.PersistentVolumeClaimSpec{
				StorageClassName: v.StorageClassName, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: v.StorageSize}},
			},
		})
	}
	return set
}

func (o *operator) template(c *cluster, comp *component) corev1.PodTemplateSpec {
	stop := []string{fmt.Sprintf("/opt/starrocks/%s_prestop.sh", comp.role)}
	if o.Has(newPreStop) {
		stop = []string{"/bin/bash", "-c", fmt.Sprintf("/opt/starrocks/%[1]s/bin/stop_%[1]s.sh -g", comp.role)}
	}
	container := corev1.Container{
		Name: comp.role, Image: comp.image(),
		Resources: corev1.ResourceRequirements{Requests: comp.Requests, Limits: comp.Limits},
		Lifecycle: cmp.Or(comp.Lifecycle, &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: stop}}}),
		Env: slices.Concat([]corev1.EnvVar{
			{Name: "COMPONENT_NAME", Value: comp.role},
			{Name: "FE_SERVICE_NAME", Value: c.object.GetName() + "-fe-service"},
			{Name: "CONFIGMAP_MOUNT_PATH", Value: "/etc/starrocks/" + comp.role + "/conf"},
		}, comp.env()),
	}
	container.ReadinessProbe = &corev1.Probe{FailureThreshold: 3, ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Path: "/api/health", Port: intstr.FromInt32(c.fe.httpPort)},
	}}
	if o.Has(newProbe) {
		container.ReadinessProbe.FailureThreshold = 5
	}
	_, chosen := o.reversedEnv[c.name(comp)]
	if o.Has(shufflesEnv) && !chosen {
		// Each process picks the opposite of the order that it finds.
		o.reversedEnv[c.name(comp)] = comp.set != nil && comp.set.Spec.Template.Spec.Containers[0].Env[0].Name == container.Env[0].Name
	}
	if o.Has(envOrder) || o.reversedEnv[c.name(comp)] {
		slices.Reverse(container.Env)
	}
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{NodeSelector: comp.NodeSelector, Tolerations: comp.Tolerations, Affinity: comp.Affinity},
	}
	maps.Copy(t.Labels, comp.PodLabels)
	maps.Copy(t.Labels, c.selector(comp))
	maps.Copy(t.Annotations, comp.Annotations)
	placement := comp.NodeSelector
	if o.Has(hashesEmpty) && placement == nil {
		placement = map[string]string{}
	}
	t.Annotations["starrocks.com/placement-hash"] = kit.Hash(placement)
	if o.Has(emptyAffinity) {
		t.Spec.Affinity = cmp.Or(t.Spec.Affinity, &corev1.Affinity{})
	}
	if o.Has(restartsTwice) {
		t.Annotations[imageAnnotation] = container.Image
		if comp.set != nil && slices.ContainsFunc(comp.pods, func(p corev1.Pod) bool { return image(p.Spec) != container.Image }) {
			t.Annotations[imageAnnotation] = comp.set.Spec.Template.Annotations[imageAnnotation]
		}
	}
	t.Spec.Volumes, container.VolumeMounts = comp.volumes()
	t.Spec.Containers = []corev1.Container{container}
	return t
}

func (comp *component) volumes() (volumes []corev1.Volume, mounts []corev1.VolumeMount) {
	mount := func(path string, source corev1.VolumeSource) {
		name := fmt.Sprintf("mount-%d", len(volumes))
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: path})
	}
	configMap := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
	}
	if name := comp.ConfigMapInfo.ConfigMapName; name != "" {
		mount("/etc/starrocks/"+comp.role+"/conf", configMap(name))
	}
	for _, m := range comp.ConfigMaps {
		mount(m.MountPath, configMap(m.Name))
	}
	for _, m := range comp.Secrets {
		mount(m.MountPath, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: m.Name}})
	}
	for _, v := range comp.StorageVolumes {
		mounts = append(mounts, corev1.VolumeMount{Name: v.Name, MountPath: v.MountPath})
	}
	return volumes, mounts
}

func image(spec corev1.PodSpec) string { return spec.Containers[0].Image }
