package dump

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var builtinResources = []string{
	"statefulsets", "deployments", "replicasets", "daemonsets", "pods", "services", "configmaps", "secrets",
	"persistentvolumeclaims", "serviceaccounts", "poddisruptionbudgets",
}

// readOnly is a transport that cannot write.
type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet {
		return nil, fmt.Errorf("%s %s: this client only reads", req.Method, req.URL.Path)
	}
	return r.next.RoundTrip(req)
}

// Live reads a cluster through a context of a kubeconfig, by default the user's. An empty namespace is all.
func Live(ctx context.Context, kubeconfig, kubeContext, namespace string, problems *input.Problems) (all []input.Manifest, notes []string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	raw, err := rules.Load()
	var config *rest.Config
	if err == nil {
		config, err = clientcmd.NewNonInteractiveClientConfig(*raw, kubeContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	}
	if err != nil {
		problems.Add("context "+kubeContext, err.Error())
		return nil, nil, nil
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	config.Timeout, config.QPS, config.Burst, config.WarningHandler = 2*time.Minute, 20, 40, rest.NoWarnings{}
	groups, groupsErr := discovery.NewDiscoveryClientForConfig(config)
	objects, objectsErr := dynamic.NewForConfig(config)
	if err := errors.Join(groupsErr, objectsErr); err != nil {
		return nil, nil, err
	}
	lists, err := groups.ServerPreferredNamespacedResources()
	if len(lists) == 0 {
		return nil, nil, fmt.Errorf("context %s: %w", kubeContext, err)
	} else if err != nil {
		notes = append(notes, err.Error())
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		custom := IsCustom(input.Manifest{GVK: version.WithKind("")})
		for _, r := range list.APIResources {
			if !slices.Contains(r.Verbs, "list") || !custom && (!slices.Contains(builtinResources, r.Name) || strings.Contains(version.Group, ".")) {
				continue
			}
			found, err := objects.Resource(version.WithResource(r.Name)).Namespace(namespace).List(ctx, metav1.ListOptions{})
			if apierrors.IsForbidden(err) {
				notes = append(notes, "the context may not list "+r.Name)
				continue
			}
			var text []byte
			if err == nil {
				text, err = found.MarshalJSON()
			}
			if err != nil {
				return nil, nil, fmt.Errorf("context %s: listing %s: %w", kubeContext, r.Name, err)
			}
			all = append(all, input.ParseManifests(kubeContext+"/"+r.Name, text, problems)...)
		}
	}
	return all, notes, nil
}
