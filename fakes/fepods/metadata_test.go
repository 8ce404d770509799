package fepods

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// mounting returns the entrypoint of a pod that mounts the claim "data" and the emptyDir "scratch".
func mounting(uid types.UID, mounts ...corev1.VolumeMount) entrypoint {
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	return entrypoint{container: &corev1.Container{VolumeMounts: mounts}, pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: "fe-0", UID: uid},
		Spec: corev1.PodSpec{Volumes: []corev1.Volume{
			{Name: "data", VolumeSource: claim}, {Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		}},
	}}
}

func TestMetadataOutlivesItsPodOnlyOnAClaim(t *testing.T) {
	const meta = "/opt/starrocks/fe/meta"
	claimAt := func(path string) corev1.VolumeMount { return corev1.VolumeMount{Name: "data", MountPath: path} }
	scratch := corev1.VolumeMount{Name: "scratch", MountPath: meta}
	for name, c := range map[string]struct {
		mounts  []corev1.VolumeMount
		metaDir string
		lasts   bool
	}{
		"no volume":                    {nil, "", false},
		"emptyDir":                     {[]corev1.VolumeMount{scratch}, "", false},
		"a claim":                      {[]corev1.VolumeMount{claimAt(meta + "/")}, "", true},
		"a claim further out":          {[]corev1.VolumeMount{claimAt("/opt/starrocks/fe")}, "", true},
		"emptyDir over such a claim":   {[]corev1.VolumeMount{scratch, claimAt("/opt/starrocks/fe")}, "", false},
		"a claim with a like name":     {[]corev1.VolumeMount{claimAt(meta + "data"), claimAt("/opt/starrocks/fe/me")}, "", false},
		"fe.conf leads to the claim":   {[]corev1.VolumeMount{scratch, claimAt("/opt/starrocks/fe/kept")}, "${STARROCKS_HOME}/kept/meta", true},
		"fe.conf leads away from that": {[]corev1.VolumeMount{claimAt(meta)}, "/var/meta", false},
	} {
		t.Run(name, func(t *testing.T) {
			g, s, conf := NewWithT(t), newStorage(), map[string]string{"meta_dir": c.metaDir}
			first := s.metadataOf(mounting("first", c.mounts...), conf)
			g.Expect(first.Lasting).To(Equal(c.lasts))
			g.Expect(s.metadataOf(mounting("first", c.mounts...), conf)).To(BeIdenticalTo(first), "a container that restarts keeps it")
			g.Expect(s.metadataOf(mounting("second", c.mounts...), conf) == first).To(Equal(c.lasts))
		})
	}
}

func TestAnotherClaimOrSubPathIsEmpty(t *testing.T) {
	g, s := NewWithT(t), newStorage()
	mount := corev1.VolumeMount{Name: "data", MountPath: "/opt/starrocks/fe/meta"}
	first := s.metadataOf(mounting("pod", mount), nil)

	moved := mount
	moved.SubPath = "meta"
	g.Expect(s.metadataOf(mounting("pod", moved), nil)).NotTo(BeIdenticalTo(first))
	s.claims[types.NamespacedName{Namespace: "db", Name: "data"}] = "made again"
	g.Expect(s.metadataOf(mounting("pod", mount), nil)).NotTo(BeIdenticalTo(first))
}

func TestTheVersionOfAnImage(t *testing.T) {
	for image, want := range map[string]string{
		"starrocks/fe-ubuntu:3.3.9": "3.3.9", "fe:v3.4.1-rc01": "3.4.1", "fe:3.5-latest": "3.5.0", "fe:3.3.9_hotfix@sha256:ab": "3.3.9",
		"fe:branch-3.4-a1b2c3": "3.4.0", "fe:3.3.9-ubuntu-22.04": "3.3.9", "10.1.2.3:5000/fe": "4.0.0", "fe:latest": "4.0.0",
	} {
		NewWithT(t).Expect(imageVersion(image).String()).To(Equal(want), image)
	}
}
