package storage

import (
	"encoding/json"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// converter moves a cluster's nodes, image and tuning between spec and spec.dataPlane.
type converter struct{ lossy bool }

func (c converter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review apiextensionsv1.ConversionReview
	err := json.NewDecoder(r.Body).Decode(&review)
	if err != nil || review.Request == nil {
		http.Error(w, "want a ConversionReview", http.StatusBadRequest)
		return
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, item := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(item.Raw); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		c.convert(object, review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func (c converter) convert(object *unstructured.Unstructured, to string) {
	object.SetAPIVersion(to)
	for _, field := range []string{"nodes", "image", "tuning"} {
		from, into := []string{"spec", field}, []string{"spec", "dataPlane", field}
		if to == oldAPI {
			from, into = into, from
		}
		value, found, _ := unstructured.NestedFieldNoCopy(object.Object, from...)
		dropped := c.lossy && field == "tuning"
		if found && !dropped {
			_ = unstructured.SetNestedField(object.Object, value, into...)
		}
		unstructured.RemoveNestedField(object.Object, from...)
	}
	if to == oldAPI {
		unstructured.RemoveNestedField(object.Object, "spec", "dataPlane")
	}
}
