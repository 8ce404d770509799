package kube_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	fakediscovery "k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestOnlyTheDefaultNamespaceIsRenamed(t *testing.T) {
	clients := &kube.Clients{Home: "home"}
	for name, want := range map[string]string{"": "home", "default": "home", "default-1": "default-1"} {
		NewWithT(t).Expect(clients.Namespace(name)).To(Equal(want))
	}
}

func TestFindKind(t *testing.T) {
	g := NewWithT(t)
	clients := &kube.Clients{Discovery: &fakediscovery.FakeDiscovery{Fake: &clienttesting.Fake{Resources: []*metav1.APIResourceList{
		{GroupVersion: "apps/v1", APIResources: []metav1.APIResource{{Name: "statefulsets/status", Kind: "StatefulSet"}, {Name: "statefulsets", Kind: "StatefulSet"}}},
		{GroupVersion: "apps.example.com/v1", APIResources: []metav1.APIResource{{Name: "statefulsets", Kind: "StatefulSet"}}},
	}}}}
	g.Expect(clients.FindKind("StatefulSet")).To(HaveField("Resource", schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "statefulsets"}))

	_, err := clients.FindKind("DB")
	g.Expect(err).To(MatchError(`the server has no kind "DB"`))
	g.Expect(doubt.KindOf(err)).To(Equal(trace.DoubtStep))
}
