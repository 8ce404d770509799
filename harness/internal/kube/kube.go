// Package kube holds the clients through which the parts of a run reach the API server.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
)

// Clients are for one goroutine, since Refresh replaces two of them. A copy of one may be used from any.
type Clients struct {
	// Admin is the harness's own client. User is the scenario's, whose writes are recorded.
	Admin, User client.Client
	Discovery   discovery.ServerResourcesInterface
	// Home is the namespace that stands for the one that a scenario calls "default".
	Home string

	config *rest.Config
	record transport.WrapperFunc
}

// Kind is a kind that the server serves, with its resource.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
}

// GroupVersionKind returns the kind as an object states it.
func (k Kind) GroupVersionKind() schema.GroupVersionKind {
	return k.Resource.GroupVersion().WithKind(k.Name)
}

// New returns clients whose requests end after timeout. Those of User pass through record.
func New(config *rest.Config, home string, timeout time.Duration, record func(http.RoundTripper) http.RoundTripper) (*Clients, error) {
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Clients{Discovery: discoveryClient, Home: home, config: rest.CopyConfig(config), record: record}
	c.config.Timeout = timeout
	return c, c.Refresh()
}

// Refresh makes Admin and User anew. Call it when CRDs have changed, as a client remembers the kinds that it has met.
func (c *Clients) Refresh() error {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	admin, err := client.New(c.config, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	recorded := rest.CopyConfig(c.config)
	recorded.Wrap(c.record)
	// This client has the global scheme, in which a user's test registers its own types.
	user, err := client.New(recorded, client.Options{})
	if err != nil {
		return err
	}
	c.Admin, c.User = admin, user
	return nil
}

// Namespace returns the server's name for a namespace of the scenario. "" is taken for "default".
func (c *Clients) Namespace(name string) string {
	if cmp.Or(name, corev1.NamespaceDefault) == corev1.NamespaceDefault {
		return c.Home
	}
	return name
}

// EnsureNamespace makes a namespace of the scenario, unless it exists.
func (c *Clients) EnsureNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Namespace(name)}}
	return client.IgnoreAlreadyExists(c.Admin.Create(ctx, namespace))
}

// FindKind returns the served kind of this name. A built-in kind goes before a custom one.
func (c *Clients) FindKind(name string) (Kind, error) {
	// Discovery returns what it could read even if one group failed.
	_, lists, err := c.Discovery.ServerGroupsAndResources()
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			isSubresource := strings.Contains(resource.Name, "/")
			if resource.Kind == name && !isSubresource {
				return Kind{Name: name, Resource: version.WithResource(resource.Name)}, nil
			}
		}
	}
	if err != nil {
		return Kind{}, err
	}
	return Kind{}, doubt.Step(fmt.Errorf("the server has no kind %q", name))
}
