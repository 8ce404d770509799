package dump

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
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
// A kubeconfig that cannot be used is a mistake of the user's, and goes to problems.
func Live(ctx context.Context, kubeconfig, kubeContext, namespace string, problems *input.Problems) (all []input.Manifest, notes []string, err error) {
	config, err := readOnlyConfig(kubeconfig, kubeContext)
	if err != nil {
		problems.Add("context "+kubeContext, err.Error())
		return nil, nil, nil
	}
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	lists, err := groups.ServerPreferredResources()
	if len(lists) == 0 {
		return nil, nil, fmt.Errorf("context %s: %w", kubeContext, err)
	}
	// Discovery may fail for some groups and still return the others.
	if err != nil {
		notes = append(notes, err.Error())
	}
	for _, resource := range resourcesToRead(lists) {
		scope := ""
		if resource.namespaced {
			scope = namespace
		}
		text, err := listAsJSON(ctx, objects.Resource(resource.GroupVersionResource).Namespace(scope))
		if apierrors.IsForbidden(err) {
			notes = append(notes, "the context may not list "+resource.Resource)
			continue
		}
		if err != nil {
			return nil, nil, fmt.Errorf("context %s: listing %s: %w", kubeContext, resource.Resource, err)
		}
		all = append(all, input.ParsePacked(kubeContext+"/"+resource.Resource, text, problems)...)
	}
	return dropUnrelated(all), notes, nil
}

// dropUnrelated leaves out the cluster-scoped objects that neither own nor are named by a namespaced one, directly
// or not. Every cluster has many, such as those of its network.
func dropUnrelated(all []input.Manifest) []input.Manifest {
	var queue []input.Manifest
	global := map[string][]input.Manifest{}
	for _, m := range all {
		if m.Namespace == "" {
			global[m.Name] = append(global[m.Name], m)
		} else {
			queue = append(queue, m)
		}
	}
	related := map[key]bool{}
	keep := func(name string, fits func(input.Manifest) bool) {
		for _, m := range global[name] {
			if fits(m) && !related[keyOf(m)] {
				related[keyOf(m)] = true
				queue = append(queue, m)
			}
		}
	}
	for len(queue) > 0 {
		m := queue[0]
		queue = queue[1:]
		for _, owner := range Owners(m) {
			keep(owner.Name, func(other input.Manifest) bool { return other.GVK.Kind == owner.Kind })
		}
		walkStrings(m.Peek("spec"), "", func(_ string, node *yaml.Node) {
			keep(node.Value, func(other input.Manifest) bool { return other.GVK.Group == m.GVK.Group })
		})
	}
	return slices.DeleteFunc(all, func(m input.Manifest) bool { return m.Namespace == "" && !related[keyOf(m)] })
}

func readOnlyConfig(kubeconfig, kubeContext string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	// A migration would write to the user's home folder.
	rules.MigrationRules = nil
	raw, err := rules.Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, kubeContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	config.Timeout = 2 * time.Minute
	config.QPS = 20
	config.Burst = 40
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

type liveResource struct {
	schema.GroupVersionResource
	namespaced bool
}

// resourcesToRead returns every custom resource and the builtinResources, as far as they can be listed.
func resourcesToRead(lists []*metav1.APIResourceList) []liveResource {
	var resources []liveResource
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		custom := IsCustom(input.Manifest{GVK: version.WithKind("")})
		for _, r := range list.APIResources {
			builtin := slices.Contains(builtinResources, r.Name) && !strings.Contains(version.Group, ".")
			// What cannot be created is a view of something else, as metrics are.
			if (custom || builtin) && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "create") {
				resources = append(resources, liveResource{version.WithResource(r.Name), r.Namespaced})
			}
		}
	}
	return resources
}

func listAsJSON(ctx context.Context, resource dynamic.ResourceInterface) ([]byte, error) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.MarshalJSON()
}
