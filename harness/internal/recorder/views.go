package recorder

import (
	"context"
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// RecordViews records each object of a CRD as each served version shows it. What a CRD prunes, or a
// conversion loses, changes no revision, so no watch would tell of it.
func RecordViews(ctx context.Context, journal *Journal, c client.Reader, crd *apiextensionsv1.CustomResourceDefinition) error {
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.ListKind})
		if err := c.List(ctx, list); err != nil {
			journal.Add(trace.Event{View: &trace.View{Of: crd.Name, Version: version.Name, Error: journal.Secrets.Text(err.Error())}})
		}
		for _, item := range list.Items {
			spec, err := json.Marshal(item.Object["spec"])
			if err != nil {
				return err
			}
			journal.Add(trace.Event{View: &trace.View{
				Of: string(item.GetUID()), Version: version.Name, Generation: item.GetGeneration(), Spec: journal.Secrets.Field("spec", spec),
			}})
		}
	}
	return nil
}
