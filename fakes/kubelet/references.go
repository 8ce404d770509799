package kubelet

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type reference struct {
	kind, name string
	optional   *bool
}

// missingReference names an object without which a real kubelet would not start the pod, or returns "".
func (k *Kubelet) missingReference(ctx context.Context, pod *corev1.Pod) (string, error) {
	for _, ref := range references(&pod.Spec) {
		if ref.optional != nil && *ref.optional {
			continue
		}
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: ref.kind}}
		err := k.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: ref.name}, object)
		if apierrors.IsNotFound(err) {
			return fmt.Sprintf("%s %s does not exist", ref.kind, ref.name), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

func references(spec *corev1.PodSpec) (refs []reference) {
	for _, v := range spec.Volumes {
		switch {
		case v.ConfigMap != nil:
			refs = append(refs, reference{"ConfigMap", v.ConfigMap.Name, v.ConfigMap.Optional})
		case v.Secret != nil && v.Secret.SecretName != "":
			refs = append(refs, reference{"Secret", v.Secret.SecretName, v.Secret.Optional})
		case v.PersistentVolumeClaim != nil:
			refs = append(refs, reference{"PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName, nil})
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for _, c := range containers {
			refs = append(refs, envReferences(c)...)
		}
	}
	return refs
}

func envReferences(c corev1.Container) (refs []reference) {
	for _, from := range c.EnvFrom {
		if r := from.ConfigMapRef; r != nil {
			refs = append(refs, reference{"ConfigMap", r.Name, r.Optional})
		} else if r := from.SecretRef; r != nil {
			refs = append(refs, reference{"Secret", r.Name, r.Optional})
		}
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if r := env.ValueFrom.ConfigMapKeyRef; r != nil {
			refs = append(refs, reference{"ConfigMap", r.Name, r.Optional})
		} else if r := env.ValueFrom.SecretKeyRef; r != nil {
			refs = append(refs, reference{"Secret", r.Name, r.Optional})
		}
	}
	return refs
}
