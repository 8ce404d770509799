package podnet

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestTheNamesOfAHeadlessServiceFollowItsPods(t *testing.T) {
	const address = "198.18.0.2"
	unready := func(p *corev1.Pod) { p.Status.Conditions = nil }
	for _, c := range []struct {
		name            string
		edit            func(*corev1.Pod)
		publishNotReady bool
		// These say whether the pod's address is found under the name of the Service, and under its own.
		inService, byName bool
	}{
		{name: "ready", edit: func(*corev1.Pod) {}, inService: true, byName: true},
		{name: "not ready", edit: unready},
		{name: "not ready, but published", edit: unready, publishNotReady: true, inService: true, byName: true},
		{name: "terminating", edit: func(p *corev1.Pod) { p.DeletionTimestamp, p.Finalizers = new(metav1.Now()), []string{"hold"} }},
		{name: "finished", edit: func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }, publishNotReady: true},
		{name: "without an address", edit: func(p *corev1.Pod) { p.Status.PodIP = "" }, publishNotReady: true},
		{name: "not selected", edit: func(p *corev1.Pod) { p.Labels = nil }},
		{name: "in another subdomain", edit: func(p *corev1.Pod) { p.Spec.Subdomain = "other" }, inService: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, selector := NewWithT(t), map[string]string{"app": "db"}
			service := &corev1.Service{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "peers"},
				Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector, PublishNotReadyAddresses: c.publishNotReady},
			}
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db-0", Labels: selector},
				Spec:       corev1.PodSpec{Hostname: "db-0", Subdomain: "peers"},
				Status:     corev1.PodStatus{PodIP: address, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
			}
			c.edit(pod)
			objects := fake.NewClientBuilder().WithObjects(service, pod).Build()
			for name, found := range map[string]bool{"peers": c.inService, "db-0.peers": c.byName} {
				var want []string
				if found {
					want = []string{address}
				}
				g.Expect(lookUp(t.Context(), objects, name+".shop.svc.cluster.local.")).To(Equal(want), name)
			}
		})
	}
}
