package envtest

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	clientv1 "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// CRDs are those with which a control plane boots.
type CRDs struct {
	// Manifests are in JSON. None may need a conversion webhook.
	Manifests [][]byte
	// FieldManager is the name under which they are applied on the server's side.
	FieldManager string
}

// install returns once all are established.
func (c CRDs) install(ctx context.Context, config *rest.Config) error {
	client, err := clientv1.NewForConfig(config)
	if err != nil {
		return err
	}
	server := client.CustomResourceDefinitions()
	var names []string
	for _, manifest := range c.Manifests {
		var crd metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest, &crd); err != nil {
			return err
		}
		options := metav1.PatchOptions{FieldManager: c.FieldManager, Force: new(true)}
		if _, err := server.Patch(ctx, crd.Name, types.ApplyPatchType, manifest, options); err != nil {
			return err
		}
		names = append(names, crd.Name)
	}
	for _, name := range names {
		if err := awaitEstablished(ctx, server, name); err != nil {
			return err
		}
	}
	return nil
}

func awaitEstablished(ctx context.Context, server clientv1.CustomResourceDefinitionInterface, name string) error {
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		crd, err := server.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted) {
			return false, fmt.Errorf("the names of CRD %s are refused", name)
		}
		return apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established), nil
	})
}
