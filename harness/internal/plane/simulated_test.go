//go:build exhaustive

package plane

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/proxy"
	"github.com/rolldrill/rolldrill/harness/internal/recorder/recordertest"
)

// demandingPod names two classes, mounts the root CA and has an ephemeral claim with no class.
func demandingPod() *corev1.Pod {
	claim := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Gi")}},
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db"}, Spec: corev1.PodSpec{
		PriorityClassName: "high", RuntimeClassName: new("gvisor"),
		Containers: []corev1.Container{{
			Name: "db", Image: "db:1", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}},
		}},
		Volumes: []corev1.Volume{
			{Name: "ca", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}},
			}},
			{Name: "data", VolumeSource: corev1.VolumeSource{
				Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}},
			}},
		},
	}}
}

// The API server's admission and validation decide much of this, so a fake client cannot show it.
func TestTheSimulatedClusterHasWhatAPodNeeds(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	dir, err := binaries.Request{}.Find(ctx, func(string) {})
	g.Expect(err).NotTo(HaveOccurred())
	backend, err := Start(ctx, Config{Binaries: dir, Timeout: time.Minute, Journal: recordertest.NewJournal(t), Progress: func(string) {}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(backend.Stop()).To(Succeed()) })
	c, err := client.New(backend.Site().Config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(backend.StartNodes(ctx, c, time.Now, nil)).To(Succeed())
	g.Expect(backend.StartControllers(ctx)).To(Succeed())
	runUntil := func(what string, object client.Object, reached func() bool) {
		g.Eventually(func(g Gomega) {
			held, err := backend.Held(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			for _, transition := range held.Transitions {
				g.Expect(transition.Apply(ctx)).To(Succeed())
			}
			g.Expect(c.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
			g.Expect(reached()).To(BeTrue(), what)
		}, time.Minute, 20*time.Millisecond).Should(Succeed())
	}

	pod := demandingPod()
	g.Expect(c.Create(ctx, pod)).To(Succeed())
	runUntil("the pod is ready", pod, func() bool { return kube.Holds(pod.Status, corev1.PodReady) })
	var rootCA corev1.ConfigMap
	g.Expect(c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "kube-root-ca.crt"}, &rootCA)).To(Succeed())
	authority, err := proxy.Authority()
	g.Expect(rootCA.Data["ca.crt"], err).To(ContainSubstring(string(authority)))

	pod.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse("2")
	g.Expect(c.SubResource("resize").Update(ctx, pod)).To(Succeed())
	runUntil("the pod is resized", pod, func() bool { return pod.Status.ContainerStatuses[0].Resources.Requests.Cpu().Value() == 2 })

	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "db-data"}}
	runUntil("the claim is bound", claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	claim.Spec.Resources.Requests["storage"] = resource.MustParse("2Gi")
	g.Expect(c.Update(ctx, claim)).To(Succeed())
	runUntil("the claim has grown", claim, func() bool { return claim.Status.Capacity.Storage().String() == "2Gi" })

	g.Expect(c.Delete(ctx, pod)).To(Succeed())
	runUntil("the volume has gone", &rootCA, func() bool {
		var volumes corev1.PersistentVolumeList
		return c.List(ctx, &volumes) == nil && len(volumes.Items) == 0
	})
}
