package drill

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// recordViews reads each custom resource in each served version. What a CRD prunes, or a conversion
// loses, changes no revision, so no watch would tell of it.
func (d *Drill) recordViews(ctx context.Context) error {
	if !d.judges("crd-safe") {
		return nil
	}
	crds, err := d.definitions(ctx)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.ListKind})
			if err := d.admin.List(ctx, list); err != nil {
				d.Journal.Add(trace.Event{View: &trace.View{Of: crd.Name, Version: version.Name, Error: d.Journal.Secrets.Text(err.Error())}})
			}
			for _, item := range list.Items {
				spec, err := json.Marshal(item.Object["spec"])
				if err != nil {
					return err
				}
				d.Journal.Add(trace.Event{View: &trace.View{
					Of: string(item.GetUID()), Version: version.Name, Generation: item.GetGeneration(), Spec: d.Journal.Secrets.JSON(spec),
				}})
			}
		}
	}
	return nil
}
