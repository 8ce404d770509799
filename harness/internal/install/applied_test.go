package install_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/install"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// crdOf returns a CRD that serves no version, so that discovery need not list it.
func crdOf(plural, label, more string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %s.example.com, labels: {from: %s}}, spec: {group: example.com, %s}}`, plural, label, more)
}

func TestWhichCRDsAControlPlaneBootsWith(t *testing.T) {
	g := NewWithT(t)
	own := parse(t, crdOf("as", "x", ""), crdOf("bs", "x", "conversion: {strategy: Webhook}"), configMap("name: c"))
	companion := &release.Release{Manifests: parse(t, crdOf("cs", "x", ""))}
	r := &release.Release{Manifests: own, Companions: []*release.Release{companion}}
	g.Expect(install.AtBoot(r).Manifests).To(Equal([][]byte{companion.Manifests[0].JSON(), own[0].JSON()}))

	r.Chart = &release.Chart{}
	g.Expect(install.AtBoot(r).Manifests).To(BeEmpty())
	g.Expect(install.AtBoot(nil).Manifests).To(BeEmpty())
}

func TestACRDIsAppliedAgainUnlessItIsAsItWasLeft(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	installer, server, _ := newInstaller(t)
	stored := func(ctx context.Context) *apiextensionsv1.CustomResourceDefinition {
		var crd apiextensionsv1.CustomResourceDefinition
		g.Expect(server.Get(ctx, client.ObjectKey{Name: "as.example.com"}, &crd)).To(Succeed())
		return &crd
	}
	installFrom := func(label string) *apiextensionsv1.CustomResourceDefinition {
		g.Expect(installer.InstallCRDs(ctx, &release.Release{Manifests: parse(t, crdOf("as", label, ""))})).To(Succeed())
		g.Expect(installer.CRDs.AwaitServed(ctx)).To(Succeed())
		return stored(ctx)
	}
	first := installFrom("old")
	// The fake server gives a new revision even to a write that changes nothing.
	g.Expect(installFrom("old").ResourceVersion).To(Equal(first.ResourceVersion))
	edited := installFrom("new")
	g.Expect(edited.Labels).To(HaveKeyWithValue("from", "new"))

	edited.Labels["from"] = "tool"
	g.Expect(server.Update(ctx, edited)).To(Succeed())
	g.Expect(installFrom("new").Labels).To(HaveKeyWithValue("from", "new"))

	g.Expect(installer.Apply(ctx, parse(t, crdOf("as", "user", "")))).To(Succeed())
	g.Expect(installer.CRDs.AwaitServed(ctx)).To(Succeed())
	g.Expect(installFrom("new").Labels).To(HaveKeyWithValue("from", "new"))
}
