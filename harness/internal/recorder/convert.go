package recorder

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rolldrill/rolldrill/fakes/kubelet"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// convert reduces an object to an event.
func convert(u *unstructured.Unstructured, custom bool, secrets *redact.Redactor) (trace.Event, error) {
	o := &trace.Object{
		Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName(), UID: string(u.GetUID()), Generation: u.GetGeneration(),
		Labels: u.GetLabels(), Deleting: u.GetDeletionTimestamp() != nil, Custom: custom, Workload: workload(u),
	}
	owner := Owner(u)
	o.Owner = string(owner.UID)
	var err error
	switch u.GroupVersionKind().GroupKind().String() {
	case "Event":
		var event corev1.Event
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &event)
		return trace.Event{Write: failedCreate(&event)}, err
	case "Secret":
		var secret corev1.Secret
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &secret)
		secrets.LearnSecret(&secret)
		o.Files = digests(secret.Data, secrets)
	case "ConfigMap":
		var configMap corev1.ConfigMap
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &configMap)
		// Those of the API server itself belong to no product.
		if o.Namespace != metav1.NamespaceSystem {
			o.Files = configFiles(&configMap, secrets)
		}
	case "CustomResourceDefinition.apiextensions.k8s.io":
		var crd apiextensionsv1.CustomResourceDefinition
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &crd)
		o.CRD = definition(&crd)
		return trace.Event{Rev: Revision(u.GetResourceVersion()), Object: o}, err
	case "Pod":
		var pod corev1.Pod
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &pod)
		o.Pod = &trace.Pod{Ready: ready(&pod), Reason: pod.Status.Message, Restarts: restarts(&pod), Exited: kubelet.Exited(&pod), Task: isTask(&pod)}
	}
	section := func(name string) json.RawMessage {
		if u.Object[name] == nil {
			return nil
		}
		raw, marshalErr := json.Marshal(u.Object[name])
		err = errors.Join(err, marshalErr)
		return raw
	}
	o.Spec = section("spec")
	if custom {
		o.Status = section("status")
	} else if o.Spec == nil && o.Kind != "Secret" && o.Kind != "ConfigMap" {
		o.Body = body(u)
	}
	if annotations := u.GetAnnotations(); len(annotations) > 0 {
		if applied, ok := annotations[corev1.LastAppliedConfigAnnotation]; ok {
			annotations[corev1.LastAppliedConfigAnnotation] = secrets.Mask(applied)
		}
		o.Annotations = annotations
	}
	secrets.Object(o)
	return trace.Event{Rev: Revision(u.GetResourceVersion()), Object: o}, err
}

// body returns the fields of an object that has no spec, or nil if it has only metadata.
func body(u *unstructured.Unstructured) json.RawMessage {
	fields := maps.Clone(u.Object)
	for _, name := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, name)
	}
	if len(fields) == 0 {
		return nil
	}
	// What was decoded from JSON encodes again.
	raw, _ := json.Marshal(fields)
	return raw
}

// isTask reports whether a pod is meant to run to its end.
func isTask(pod *corev1.Pod) bool {
	owner := Owner(pod)
	return owner.Kind == "Job" || (owner.UID == "" && pod.Annotations[trace.HelmHookAnnotation] != "")
}

// Owner returns an object's controller, or else its first owner, or else the zero value.
func Owner(object metav1.Object) metav1.OwnerReference {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return *controller
	}
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		return owners[0]
	}
	return metav1.OwnerReference{}
}

func definition(crd *apiextensionsv1.CustomResourceDefinition) *trace.CRD {
	d := &trace.CRD{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind, Stored: crd.Status.StoredVersions}
	for _, v := range crd.Spec.Versions {
		if v.Served {
			d.Served = append(d.Served, v.Name)
		}
		if v.Storage {
			d.Storage = v.Name
		}
	}
	if c := crd.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil {
		d.Webhook, d.Trusted = true, len(c.Webhook.ClientConfig.CABundle) > 0
	}
	return d
}

// ready reports whether a pod is ready, and no container of it is about to restart.
func ready(pod *corev1.Pod) bool {
	isClosed := func(g corev1.PodReadinessGate) bool { return !kube.Holds(pod.Status, g.ConditionType) }
	restartIsDue := func(c corev1.Container) bool {
		s := kube.StatusOf(pod, c.Name)
		return s == nil || !kube.RunsImage(s, c.Image) || restartsToResize(c, s)
	}
	return kube.Holds(pod.Status, corev1.PodReady) && !slices.ContainsFunc(pod.Spec.ReadinessGates, isClosed) &&
		!slices.ContainsFunc(pod.Spec.Containers, restartIsDue) && !slices.ContainsFunc(pod.Spec.InitContainers, restartIsDue)
}

// restartsToResize reports whether a running container has yet to get an amount for which its policy is a restart.
func restartsToResize(c corev1.Container, s *corev1.ContainerStatus) bool {
	if s.Resources == nil || s.State.Running == nil {
		return false
	}
	return slices.ContainsFunc(c.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
		name := policy.ResourceName
		same := s.Resources.Requests[name].Equal(c.Resources.Requests[name]) && s.Resources.Limits[name].Equal(c.Resources.Limits[name])
		return policy.RestartPolicy == corev1.RestartContainer && !same
	})
}

// restarts counts those of a pod's containers and sidecars.
func restarts(pod *corev1.Pod) (count int) {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	for _, c := range slices.Concat(pod.Spec.Containers, sidecars) {
		if s := kube.StatusOf(pod, c.Name); s != nil {
			count += int(s.RestartCount)
		}
	}
	return count
}

func workload(u *unstructured.Unstructured) *trace.Workload {
	if !slices.Contains([]string{"apps", "apps.kruise.io"}, u.GroupVersionKind().Group) ||
		!slices.Contains([]string{"StatefulSet", "Deployment", "ReplicaSet", "DaemonSet", "CloneSet"}, u.GetKind()) {
		return nil
	}
	var reserved []int
	ordinals, _, _ := unstructured.NestedSlice(u.Object, "spec", "reserveOrdinals")
	for _, ordinal := range ordinals {
		if n, ok := ordinal.(int64); ok {
			reserved = append(reserved, int(n))
		}
	}
	number := func(path string) int64 {
		n, _, _ := unstructured.NestedInt64(u.Object, strings.Split(path, ".")...)
		return n
	}
	revision, _, _ := unstructured.NestedString(u.Object, "status", "updateRevision")
	return &trace.Workload{
		Replicas:           int(cmp.Or(number("spec.replicas"), number("status.desiredNumberScheduled"))),
		FirstOrdinal:       int(number("spec.ordinals.start")),
		Reserved:           reserved,
		ObservedGeneration: number("status.observedGeneration"),
		UpdateRevision:     revision,
	}
}

// failedCreate turns a FailedCreate event into a refused write. Nothing else shows that a controller was refused,
// as for a pod with too long a label. The event has no status code, so that is read from its message.
func failedCreate(event *corev1.Event) *trace.Write {
	of := event.InvolvedObject
	w := &trace.Write{
		By: trace.ByControllers, Verb: "create", Resource: "pods", Namespace: of.Namespace, Name: of.Name + "-*", UID: string(of.UID),
		Code: http.StatusUnprocessableEntity, Message: event.Message,
	}
	// A claim that is being deleted is made anew as soon as it has gone, so that refusal passes like a conflict.
	if strings.Contains(event.Message, "already exists") || strings.HasSuffix(event.Message, "is being deleted") {
		w.Code = http.StatusConflict
	} else if strings.Contains(event.Message, "forbidden") {
		w.Code = http.StatusForbidden
	}
	return w
}
