package fepods

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
	"github.com/rolldrill/rolldrill/fakes/internal/imagename"
)

// An entrypoint reads a container's environment and mounted files, as the start script of a StarRocks image does.
type entrypoint struct {
	pod       *corev1.Pod
	container *corev1.Container
	files     map[string]map[string]string
}

// defaultVersion is simulated for an image whose tag is not a version.
var defaultVersion = semver.New(4, 0, 0, "", "")

// runningContainer returns a pod's StarRocks container and its status. The container is nil unless
// the pod has one that is running the image in its spec.
func runningContainer(p *corev1.Pod) (*corev1.Container, corev1.ContainerStatus) {
	index := slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool {
		e := entrypoint{pod: p, container: &c}
		return e.env("FE_SERVICE_NAME") != "" && slices.Contains([]string{fesim.FE, fesim.BE, fesim.CN}, e.role())
	})
	if index < 0 {
		return nil, corev1.ContainerStatus{}
	}
	container := &p.Spec.Containers[index]
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == container.Name && status.State.Running != nil && imagename.Full(status.Image) == imagename.Full(container.Image) {
			return container, status
		}
	}
	return nil, corev1.ContainerStatus{}
}

func (e entrypoint) role() string { return cmp.Or(e.env("COMPONENT_NAME"), e.container.Name) }

func (e entrypoint) root() string { return cmp.Or(e.env("STARROCKS_ROOT"), "/opt/starrocks") }

// database returns the FE Service, as namespace/name.
func (e entrypoint) database() string {
	// The variable holds a DNS name, in which the namespace is optional.
	parts := strings.Split(e.env("FE_SERVICE_NAME"), ".")
	namespace := e.pod.Namespace
	if len(parts) > 1 {
		namespace = parts[1]
	}
	return namespace + "/" + parts[0]
}

// process describes what the container runs. If the config file does not parse, it returns the error
// together with a process that has the default config.
func (e entrypoint) process() (*fesim.Process, error) {
	p := &fesim.Process{
		Role:      e.role(),
		Host:      fmt.Sprintf("%s.%s.%s.svc.cluster.local", cmp.Or(e.pod.Spec.Hostname, e.pod.Name), e.pod.Spec.Subdomain, e.pod.Namespace),
		Version:   imageVersion(e.container.Image),
		Warehouse: e.env("KUBE_STARROCKS_MULTI_WAREHOUSE"),
		Founder:   strings.HasSuffix(e.pod.Name, "-0"),
	}
	name := p.Role + ".conf"
	text := e.file(path.Join(e.env("CONFIGMAP_MOUNT_PATH"), name))
	if text == "" {
		text = e.file(path.Join(e.root(), p.Role, "conf", name))
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	conf, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.Conf = conf.Map()
	for key, value := range p.Conf {
		p.Conf[key] = strings.TrimSpace(value)
	}
	return p, nil
}

// releaseInTag finds the release in a tag such as 3.3.9, 3.5-latest or branch-3.3_a1b2c3.
var releaseInTag = regexp.MustCompile(`:(?:[^:/]*?[-_])??v?(\d+\.\d+(?:\.\d+)?)[^:/]*$`)

func imageVersion(image string) *semver.Version {
	withoutDigest, _, _ := strings.Cut(image, "@")
	match := releaseInTag.FindStringSubmatch(withoutDigest)
	if match == nil {
		return defaultVersion
	}
	v, err := semver.NewVersion(match[1])
	if err != nil {
		return defaultVersion
	}
	return v
}

func (e entrypoint) data(kind, name string) map[string]string {
	return e.files[kind+"/"+e.pod.Namespace+"/"+name]
}

// env returns the value of a variable. If the container lists it twice, the last one counts.
func (e entrypoint) env(name string) string {
	for _, v := range slices.Backward(e.container.Env) {
		if v.Name != name {
			continue
		}
		from := v.ValueFrom
		switch {
		case from != nil && from.SecretKeyRef != nil:
			return e.data("Secret", from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		case from != nil && from.ConfigMapKeyRef != nil:
			return e.data("ConfigMap", from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]
		default:
			return v.Value
		}
	}
	return ""
}

// file returns the content that a mounted ConfigMap or Secret puts at a path.
func (e entrypoint) file(name string) string {
	for _, mount := range e.container.VolumeMounts {
		rest, inside := cutFolder(name, mount.MountPath)
		if !inside {
			continue
		}
		var data map[string]string
		var items []corev1.KeyToPath
		if v := e.volume(mount); v.ConfigMap != nil {
			data, items = e.data("ConfigMap", v.ConfigMap.Name), v.ConfigMap.Items
		} else if v.Secret != nil {
			data, items = e.data("Secret", v.Secret.SecretName), v.Secret.Items
		}
		key := path.Join(mount.SubPath, rest)
		if j := slices.IndexFunc(items, func(item corev1.KeyToPath) bool { return item.Path == key }); j >= 0 {
			key = items[j].Key
		}
		if text, ok := data[key]; ok {
			return text
		}
	}
	return ""
}
