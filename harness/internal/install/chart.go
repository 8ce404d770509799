package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// PrepareForChart does what a user does before calling Helm. It makes the chart's namespaces, sees to it that
// the kinds of other products are served and, unless the chart's option says otherwise, applies its crds/.
func (i *Installer) PrepareForChart(ctx context.Context, r *release.Release) error {
	for _, namespace := range namespacesNeeded(r.Chart) {
		if err := i.clients.EnsureNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	for _, m := range r.Foreign {
		if err := i.serveForeignKind(ctx, r, m); err != nil {
			return err
		}
	}
	if r.Chart.CRDs == release.KeepCRDs {
		return nil
	}
	for _, m := range r.Chart.CRDFolder {
		if err := i.applyOfRelease(ctx, r, asAdapted(r, m)); err != nil {
			return err
		}
	}
	return i.CRDs.AwaitServed(ctx)
}

// asAdapted returns an object of a release's chart as the harness would install it.
func asAdapted(r *release.Release, m input.Manifest) input.Manifest {
	for _, own := range r.Manifests {
		if own.GVK == m.GVK && own.Namespace == m.Namespace && own.Name == m.Name {
			return own
		}
	}
	return m
}

// namespacesNeeded returns the namespace of Helm's release, and the others that a chart puts objects in and does not make.
func namespacesNeeded(chart *release.Chart) []string {
	namespaces := []string{chart.Namespace}
	for _, m := range chart.Objects {
		makesIt := slices.ContainsFunc(chart.Objects, func(other input.Manifest) bool {
			return other.GVK.Kind == "Namespace" && other.Name == m.Namespace
		})
		if m.Namespace != "" && !makesIt && !slices.Contains(namespaces, m.Namespace) {
			namespaces = append(namespaces, m.Namespace)
		}
	}
	return namespaces
}

// serveForeignKind installs a CRD for an object of another product, unless there is one. Helm would refuse the chart without it.
func (i *Installer) serveForeignKind(ctx context.Context, r *release.Release, m input.Manifest) error {
	_, err := i.clients.Admin.RESTMapper().RESTMapping(m.GVK.GroupKind())
	if !meta.IsNoMatchError(err) {
		return err
	}
	for _, companion := range r.Companions {
		defines := slices.ContainsFunc(companion.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
			return crd.Spec.Group == m.GVK.Group && crd.Spec.Names.Kind == m.GVK.Kind
		})
		if defines {
			if err := i.InstallCRDs(ctx, companion); err != nil {
				return err
			}
			return i.CRDs.AwaitServed(ctx)
		}
	}
	i.journal.Note(fmt.Sprintf("release %s: the kind %s belongs to another product, so it was given an empty CRD, and nothing acts on it", r.Label, m.GVK.GroupKind()))
	if err := i.apply(ctx, i.clients.Admin, EmptyCRD(m), ""); err != nil {
		return err
	}
	return i.CRDs.AwaitServed(ctx)
}

// EmptyCRD returns a CRD that takes any object of a manifest's kind. Its plural and its scope are guessed from the kind's name.
func EmptyCRD(m input.Manifest) input.Manifest {
	resource, _ := meta.UnsafeGuessKindToResource(m.GVK)
	scope := apiextensionsv1.NamespaceScoped
	if strings.HasPrefix(m.GVK.Kind, "Cluster") && m.Namespace == "" {
		scope = apiextensionsv1.ClusterScoped
	}
	text := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %q, annotations: {%q: unapproved}},
  spec: {group: %q, scope: %s, names: {kind: %q, plural: %q}, versions: [
    {name: %q, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		resource.GroupResource(), apiextensionsv1.KubeAPIApprovedAnnotation, m.GVK.Group, scope, m.GVK.Kind, resource.Resource, m.GVK.Version)
	return input.ParseManifests("the CRD for "+m.GVK.Kind, []byte(text), &input.Problems{})[0]
}

// markAsHelms has Helm take a CRD that was applied ahead of it for one of its release's.
func (i *Installer) markAsHelms(crd input.Manifest, chart *release.Chart) {
	crd.SetText([]string{"metadata", "labels", "app.kubernetes.io/managed-by"}, "Helm")
	crd.SetText([]string{"metadata", "annotations", "meta.helm.sh/release-name"}, chart.Name)
	crd.SetText([]string{"metadata", "annotations", "meta.helm.sh/release-namespace"}, i.clients.Namespace(chart.Namespace))
}
