package fepods

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/magiconair/properties"
	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// newest is played for an image whose tag is no version.
var newest = semver.New(4, 0, 0, "", "")

// product finds a pod's StarRocks container. The id is "" unless there is one and it is running.
func product(p *corev1.Pod) (index int, id string, ready bool) {
	index = slices.IndexFunc(p.Spec.Containers, func(c corev1.Container) bool {
		e := entrypoint{p, &c, nil}
		return e.env("FE_SERVICE_NAME") != "" && slices.Contains([]string{fesim.FE, fesim.BE, fesim.CN}, e.role())
	})
	if index < 0 || index >= len(p.Status.ContainerStatuses) {
		return index, "", false
	}
	status := p.Status.ContainerStatuses[index]
	if status.State.Running == nil || status.Image != p.Spec.Containers[index].Image {
		return index, "", false
	}
	return index, status.ContainerID, status.Ready
}

// An entrypoint sees what the script in a StarRocks image would.
type entrypoint struct {
	pod       *corev1.Pod
	container *corev1.Container
	files     map[string]map[string]string
}

func (e entrypoint) role() string { return cmp.Or(e.env("COMPONENT_NAME"), e.container.Name) }

// database is the FE Service, as namespace/name.
func (e entrypoint) database() string {
	labels := append(strings.Split(e.env("FE_SERVICE_NAME"), "."), e.pod.Namespace)
	return labels[1] + "/" + labels[0]
}

func (e entrypoint) process() (*fesim.Process, error) {
	p := &fesim.Process{
		Role: e.role(), Version: newest, Warehouse: e.env("KUBE_STARROCKS_MULTI_WAREHOUSE"), Founder: strings.HasSuffix(e.pod.Name, "-0"),
		Host: fmt.Sprintf("%s.%s.%s.svc.cluster.local", cmp.Or(e.pod.Spec.Hostname, e.pod.Name), e.pod.Spec.Subdomain, e.pod.Namespace),
	}
	image, _, _ := strings.Cut(e.container.Image, "@")
	if v, err := semver.NewVersion(image[strings.LastIndex(image, ":")+1:]); err == nil {
		p.Version = semver.New(v.Major(), v.Minor(), v.Patch(), "", "")
	}
	name := p.Role + ".conf"
	text := cmp.Or(e.file(path.Join(e.env("CONFIGMAP_MOUNT_PATH"), name)),
		e.file(path.Join(cmp.Or(e.env("STARROCKS_ROOT"), "/opt/starrocks"), p.Role, "conf", name)))
	conf, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	p.Conf = conf.Map()
	for key, value := range p.Conf {
		p.Conf[key] = strings.TrimSpace(value)
	}
	return p, nil
}

func (e entrypoint) data(kind, name string) map[string]string {
	return e.files[kind+"/"+e.pod.Namespace+"/"+name]
}

func (e entrypoint) env(name string) string {
	for _, v := range slices.Backward(e.container.Env) {
		switch from := v.ValueFrom; {
		case v.Name != name:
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
		rest, inside := strings.CutPrefix(name+"/", path.Clean(mount.MountPath)+"/")
		i := slices.IndexFunc(e.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if !inside || i < 0 {
			continue
		}
		var data map[string]string
		var items []corev1.KeyToPath
		if v := e.pod.Spec.Volumes[i]; v.ConfigMap != nil {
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
