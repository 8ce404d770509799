package program

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/sandbox"
)

// A pod gives a program's container the environment and files that a kubelet would.
type pod struct {
	*corev1.Pod
	client client.Reader
	// certificates fill the Secret volumes that cert-manager would have.
	certificates map[string][]byte
}

var variable = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME), as Kubernetes does in args and env.
func expand(text string, env map[string]string) string {
	return variable.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func (p pod) addEnv(ctx context.Context, env map[string]string) error {
	c := p.Spec.Containers[0]
	for _, from := range c.EnvFrom {
		var data map[string][]byte
		var err error
		if r := from.ConfigMapRef; r != nil {
			data, err = p.configMap(ctx, r.Name, r.Optional)
		} else if r := from.SecretRef; r != nil {
			data, err = p.secret(ctx, r.Name, r.Optional)
		}
		if err != nil {
			return fmt.Errorf("envFrom: %w", err)
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, v := range c.Env {
		if v.ValueFrom == nil {
			env[v.Name] = expand(v.Value, env)
			continue
		}
		value, err := p.valueFrom(ctx, v.ValueFrom)
		if err != nil {
			return fmt.Errorf("env %s: %w", v.Name, err)
		}
		if value != nil {
			env[v.Name] = string(value)
		}
	}
	return nil
}

// valueFrom returns nil for a variable that stays unset.
func (p pod) valueFrom(ctx context.Context, from *corev1.EnvVarSource) ([]byte, error) {
	switch {
	case from.ConfigMapKeyRef != nil:
		data, err := p.configMap(ctx, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		return data[from.ConfigMapKeyRef.Key], err
	case from.SecretKeyRef != nil:
		data, err := p.secret(ctx, from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		return data[from.SecretKeyRef.Key], err
	case from.FieldRef != nil:
		return []byte(p.field(from.FieldRef.FieldPath)), nil
	case from.ResourceFieldRef != nil:
		return p.resourceField(from.ResourceFieldRef), nil
	}
	return nil, nil
}

// resourceField returns a limit or a request in units of the divisor, rounded up. It returns nil if the container has none.
func (p pod) resourceField(ref *corev1.ResourceFieldSelector) []byte {
	resources := p.Spec.Containers[0].Resources
	lists := map[string]corev1.ResourceList{"limits": resources.Limits, "requests": resources.Requests}
	list, name, _ := strings.Cut(ref.Resource, ".")
	amount, ok := lists[list][corev1.ResourceName(name)]
	if !ok {
		return nil
	}
	divisor := cmp.Or(ref.Divisor.MilliValue(), 1000)
	return strconv.AppendInt(nil, (amount.MilliValue()+divisor-1)/divisor, 10)
}

// field returns a value of the downward API.
func (p pod) field(name string) string {
	fields := map[string]string{
		"metadata.name": p.Name, "metadata.namespace": p.Namespace, "spec.serviceAccountName": p.Spec.ServiceAccountName,
		"spec.nodeName": "node-0", "status.podIP": "127.0.0.1", "status.podIPs": "127.0.0.1", "status.hostIP": "127.0.0.1",
	}
	for section, values := range map[string]map[string]string{"labels": p.Labels, "annotations": p.Annotations} {
		for key, value := range values {
			fields["metadata."+section+"['"+key+"']"] = value
		}
	}
	return fields[name]
}

// addVolumes mounts ConfigMaps and Secrets. Any other volume is an empty folder.
func (p pod) addVolumes(ctx context.Context, spec *sandbox.Spec) error {
	volumes := map[string]corev1.Volume{}
	for _, v := range p.Spec.Volumes {
		volumes[v.Name] = v
	}
	for _, mount := range p.Spec.Containers[0].VolumeMounts {
		files, err := p.volume(ctx, volumes[mount.Name])
		if err != nil {
			return fmt.Errorf("volume %s: %w", mount.Name, err)
		}
		if content, ok := files[mount.SubPath]; ok {
			spec.Files[path.Join("/", mount.MountPath)] = content
			continue
		}
		spec.Dirs = append(spec.Dirs, path.Join("/", mount.MountPath))
		for name, content := range files {
			spec.Files[path.Join("/", mount.MountPath, name)] = content
		}
	}
	return nil
}

func (p pod) volume(ctx context.Context, v corev1.Volume) (data map[string][]byte, err error) {
	var items []corev1.KeyToPath
	if s := v.ConfigMap; s != nil {
		items = s.Items
		data, err = p.configMap(ctx, s.Name, s.Optional)
	} else if s := v.Secret; s != nil {
		items = s.Items
		data, err = p.secret(ctx, s.SecretName, s.Optional)
		if p.certificates != nil && len(data) == 0 && client.IgnoreNotFound(err) == nil {
			data, err = p.certificates, nil
		}
	}
	if items == nil {
		return data, err
	}
	files := map[string][]byte{}
	for _, item := range items {
		files[item.Path] = data[item.Key]
	}
	return files, err
}

func (p pod) configMap(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	err := p.get(ctx, name, optional, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, value := range configMap.Data {
		data[key] = []byte(value)
	}
	return data, err
}

func (p pod) secret(ctx context.Context, name string, optional *bool) (map[string][]byte, error) {
	var secret corev1.Secret
	err := p.get(ctx, name, optional, &secret)
	return secret.Data, err
}

func (p pod) get(ctx context.Context, name string, optional *bool, object client.Object) error {
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, object)
	if optional != nil && *optional {
		return client.IgnoreNotFound(err)
	}
	return err
}
