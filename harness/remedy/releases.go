package remedy

import (
	"context"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/release"
)

// releases are the two of an upgrade.
type releases struct{ old, next *release.Release }

// loadReleases finds them in the cache, where the preflight has left them.
func loadReleases(ctx context.Context, refs map[string]string, options harness.Options) (releases, error) {
	var problems input.Problems
	loader := release.Loader{
		Context: ctx, Progress: func(string) {}, Problems: &problems, Images: options.Images,
		Kubernetes: binaries.Request{Version: options.Kubernetes, Dir: options.Binaries}.Wanted(),
	}
	loaded := releases{old: loader.Load(refs["old"], "from"), next: loader.Load(refs["new"], "to")}
	if problems != nil {
		return loaded, errors.New(strings.Join(problems, "\n"))
	}
	return loaded, nil
}

// describe says what each lets a user state.
func (r releases) describe() (old, next pin.Release, err error) {
	areCharts := r.old.Chart != nil && r.next.Chart != nil && r.old.Chart.SameRelease(r.next.Chart)
	old, oldErr := describeRelease(r.old, areCharts)
	next, nextErr := describeRelease(r.next, areCharts)
	return old, next, errors.Join(oldErr, nextErr)
}

func describeRelease(r *release.Release, withValues bool) (described pin.Release, err error) {
	described = pin.Release{Schemas: map[string]*input.Schema{}, Operator: r.Pod.Spec.Containers[0]}
	for _, crd := range r.CRDs {
		described.Schemas[crd.Spec.Names.Kind] = preferredSchema(crd)
	}
	if !withValues {
		return described, nil
	}
	for _, m := range r.Chart.Objects {
		described.Renders = append(described.Renders, m.GVK.Kind+"/"+m.Name)
	}
	described.Values.Defaults, described.Values.Effective, err = r.Chart.ReadValues()
	return described, err
}

// preferredSchema returns that of the version in which kubectl and a patch step write, or nil.
func preferredSchema(crd *apiextensionsv1.CustomResourceDefinition) *input.Schema {
	served := slices.DeleteFunc(slices.Clone(crd.Spec.Versions), func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return !v.Served || v.Schema == nil
	})
	if len(served) == 0 {
		return nil
	}
	return slices.MaxFunc(served, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) int {
		return version.CompareKubeAwareVersionStrings(a.Name, b.Name)
	}).Schema.OpenAPIV3Schema
}

// resourceName returns the name by which kubectl knows a kind.
func (r releases) resourceName(kind string) string {
	for _, crd := range r.old.CRDs {
		if crd.Spec.Names.Kind == kind {
			return crd.Name
		}
	}
	return kind
}
