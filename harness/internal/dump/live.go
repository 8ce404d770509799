package dump

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // This registers the auth providers that kubectl has.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var builtinResources = []string{
	"statefulsets", "deployments", "replicasets", "daemonsets", "pods", "services", "configmaps", "secrets",
	"persistentvolumeclaims", "serviceaccounts", "poddisruptionbudgets",
}

// builtinGroups are the API groups of the builtinResources.
var builtinGroups = []string{"", "apps", "policy"}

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
//
// A custom kind that cannot be listed is no error here, since only the profile tells whether it matters. See Unread.
func Live(ctx context.Context, kubeconfig, kubeContext, namespace string, problems *input.Problems) (all []input.Manifest, unread Unread, err error) {
	groups, objects, err := readOnlyClients(kubeconfig, kubeContext)
	if err != nil {
		problems.Add("context "+kubeContext, err.Error())
		return nil, nil, nil
	}
	lists, err := groups.ServerPreferredResources()
	if len(lists) == 0 {
		return nil, nil, fmt.Errorf("context %s: %w", kubeContext, cmp.Or(err, errors.New("the server has no resources")))
	}
	// Discovery may fail for some groups and still return the others.
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	for _, version := range slices.SortedFunc(maps.Keys(failed), compareVersions) {
		kind := UnreadKind{GroupKind: schema.GroupKind{Group: version.Group}, name: "the kinds of " + version.String(), cause: failed[version]}
		if slices.Contains(builtinGroups, version.Group) {
			return nil, nil, fmt.Errorf("context %s: %w", kubeContext, kind.failure())
		}
		unread = append(unread, kind)
	}
	for _, resource := range resourcesToRead(lists) {
		scope := ""
		if resource.namespaced {
			scope = namespace
		}
		found, err := list(ctx, objects.Resource(resource.GroupVersionResource).Namespace(scope), kubeContext+"/"+resource.Resource, problems)
		if err == nil {
			all = append(all, found...)
			continue
		}
		kind := UnreadKind{GroupKind: schema.GroupKind{Group: resource.Group, Kind: resource.kind}, name: resource.GroupResource().String(), cause: err}
		if ctx.Err() != nil || (!input.IsCustomGroup(resource.Group) && !kind.forbidden()) {
			return nil, nil, fmt.Errorf("context %s: %w", kubeContext, kind.failure())
		}
		unread = append(unread, kind)
	}
	return dropUnrelated(all), unread, nil
}

func compareVersions(a, b schema.GroupVersion) int { return cmp.Compare(a.String(), b.String()) }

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

// readOnlyClients sends no request.
func readOnlyClients(kubeconfig, kubeContext string) (discovery.DiscoveryInterface, dynamic.Interface, error) {
	config, err := readOnlyConfig(kubeconfig, kubeContext)
	if err != nil {
		return nil, nil, err
	}
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	objects, err := dynamic.NewForConfig(config)
	return groups, objects, err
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
	// The rules let the oidc provider save the tokens that it renews, as under kubectl. The old ones may no longer work.
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, kubeContext, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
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
	kind       string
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
				resources = append(resources, liveResource{version.WithResource(r.Name), r.Kind, r.Namespaced})
			}
		}
	}
	return resources
}

// list reads a resource in pages. If the server's token for the next page has expired, it reads the whole list anew.
func list(ctx context.Context, resource dynamic.ResourceInterface, file string, problems *input.Problems) (found []input.Manifest, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.List(ctx, options)
	})
	items, _, err := pages.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(items, func(item runtime.Object) error {
		text, err := json.Marshal(item)
		found = append(found, input.ParsePacked(file, text, problems)...)
		return err
	})
	return found, err
}
