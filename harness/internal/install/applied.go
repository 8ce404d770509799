package install

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/envtest"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// AtBoot returns those CRDs of a release and its companions that a control plane can have from its start, if to install
// that release is the first thing done on it. Helm must install its own, and a conversion webhook needs its program.
func AtBoot(r *release.Release) envtest.CRDs {
	crds := envtest.CRDs{FieldManager: fieldOwner}
	if r == nil || r.Chart != nil {
		return crds
	}
	for _, each := range append(slices.Clone(r.Companions), r) {
		for _, m := range each.Manifests {
			if isCRD(m) && m.Namespace == "" && m.Find("metadata.ownerReferences") == nil && m.Text("spec.conversion.strategy") != "Webhook" {
				crds.Manifests = append(crds.Manifests, m.JSON())
			}
		}
	}
	return crds
}

// An appliedCRD is a manifest that the harness has applied. To apply it again changes nothing while nobody else has
// written to the CRD, and takes the server long if it is large.
type appliedCRD struct {
	manifest []byte
	// generation is that which it gave the CRD.
	generation int64
	// revision is that of the CRD once it was served. It is "" until then.
	revision string
}

// AppliedAtBoot says that the control plane was started with these manifests of AtBoot.
func (c *CRDs) AppliedAtBoot(manifests [][]byte) error {
	for _, manifest := range manifests {
		var crd metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest, &crd); err != nil {
			return err
		}
		c.applied[crd.Name] = &appliedCRD{manifest: manifest, generation: 1}
	}
	return nil
}

// isApplied reports whether a CRD is as this manifest has left it.
func (c *CRDs) isApplied(ctx context.Context, name string, manifest []byte) bool {
	applied := c.applied[name]
	if applied == nil || !bytes.Equal(applied.manifest, manifest) {
		return false
	}
	if applied.revision == "" {
		return true
	}
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := c.clients.Admin.Get(ctx, client.ObjectKey{Name: name}, crd)
	return err == nil && crd.ResourceVersion == applied.revision
}

// applyOwnCRD applies a CRD as the harness, unless that would change nothing.
func (i *Installer) applyOwnCRD(ctx context.Context, m input.Manifest) error {
	manifest, applied := m.JSON(), i.CRDs.applied[m.Name]
	if !i.CRDs.isApplied(ctx, m.Name, manifest) {
		stored, err := i.send(ctx, i.clients.Admin, m, "")
		if err != nil {
			return atManifest(m, err)
		}
		applied = &appliedCRD{manifest: manifest, generation: stored.GetGeneration()}
	}
	i.CRDs.expect(m)
	i.CRDs.applied[m.Name] = applied
	return nil
}

// noteRevision takes a reading of a CRD that is being waited for. A running program may have edited it already.
func (c *CRDs) noteRevision(crd metav1.Object) {
	applied := c.applied[crd.GetName()]
	if applied == nil || applied.generation != crd.GetGeneration() {
		delete(c.applied, crd.GetName())
		return
	}
	applied.revision = crd.GetResourceVersion()
}
