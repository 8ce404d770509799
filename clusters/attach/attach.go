// Package attach borrows a disposable cluster that has nodes of its own. It changes nothing that was
// there before, and takes away all that was made through it.
package attach

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // This registers the auth providers that kubectl has.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rolldrill/rolldrill/clusters/internal/lifeline"
)

// Home takes the place of the namespace "default", which every cluster has already. It also keeps a second run out.
const Home = "rolldrill-default"

const (
	requestTimeout = time.Minute
	cleanupTimeout = 5 * time.Minute
)

var (
	namespaceResource = corev1.SchemeGroupVersion.WithResource("namespaces")
	podResource       = corev1.SchemeGroupVersion.WithResource("pods")
	crdResource       = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
)

// Cluster is safe for concurrent use.
type Cluster struct {
	// Config has the kubeconfig's rights, but refuses to write to what was not made through it.
	Config *rest.Config
	// Dir is a private scratch folder that goes with Stop.
	Dir string

	kubeconfig string
	line       *lifeline.Line
	refused    func(reason string)
	core       kubernetes.Interface
	// metadata does not go through the guard.
	metadata metadata.Interface

	mu sync.Mutex
	// created holds the API version of each cluster-scoped object that was created through Config.
	created map[object]string
	// images holds the image, as its pod's spec named it, with which each container was started.
	images map[string]string
}

type object struct {
	schema.GroupResource
	name string
}

// Load reads the current context of a kubeconfig, and no other file.
func Load(kubeconfig string) (*rest.Config, error) {
	config, err := loadCurrentContext(kubeconfig)
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it has no current context")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func loadCurrentContext(kubeconfig string) (*rest.Config, error) {
	rules := clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}
	raw, err := rules.Load()
	if err != nil {
		return nil, err
	}
	// The rules let the oidc provider save the tokens that it renews, as under kubectl. The old ones may no longer work.
	return clientcmd.NewNonInteractiveClientConfig(*raw, "", &clientcmd.ConfigOverrides{}, &rules).ClientConfig()
}

// Start attaches, unless the cluster has one of the CRDs or namespaces that the run is to make.
// refused is told of each write that is kept from the cluster.
func Start(ctx context.Context, kubeconfig string, crds, spaces []string, refused func(reason string)) (*Cluster, error) {
	config, err := Load(kubeconfig)
	if err != nil {
		return nil, err
	}
	c, err := newCluster(config, refused)
	if err != nil {
		return nil, err
	}
	c.kubeconfig, err = filepath.Abs(kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := c.checkVacant(ctx, crds, spaces); err != nil {
		return nil, fmt.Errorf("the cluster at %s: %w", config.Host, err)
	}
	c.line, err = lifeline.New("")
	if err != nil {
		return nil, err
	}
	c.Dir = c.line.Dir
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Home}}
	if _, err := c.core.CoreV1().Namespaces().Create(ctx, home, metav1.CreateOptions{}); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// newCluster makes the clients. It sends no request.
func newCluster(config *rest.Config, refused func(reason string)) (*Cluster, error) {
	c := &Cluster{Config: rest.CopyConfig(config), refused: refused, created: map[object]string{}, images: map[string]string{}}
	c.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return guard{c, next} })
	var err error
	c.core, err = kubernetes.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	unguarded := rest.CopyConfig(config)
	unguarded.Timeout = requestTimeout
	c.metadata, err = metadata.NewForConfig(unguarded)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// checkVacant fails if the cluster already has one of the CRDs or namespaces, or Home.
func (c *Cluster) checkVacant(ctx context.Context, crds, namespaces []string) error {
	existingCRDs, err := c.metadata.Resource(crdResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	existingNamespaces, err := c.metadata.Resource(namespaceResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var found []string
	for _, crd := range existingCRDs.Items {
		if slices.Contains(crds, crd.Name) {
			found = append(found, fmt.Sprintf("the CRD %s with %d resources", crd.Name, len(c.instances(ctx, crd.Name))))
		}
	}
	for _, namespace := range existingNamespaces.Items {
		if namespace.Name == Home {
			found = append(found, "the namespace "+Home+" of a run that is under way or was killed")
		} else if slices.Contains(namespaces, namespace.Name) {
			found = append(found, "the namespace "+namespace.Name)
		}
	}
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	return fmt.Errorf("it is refused, as it already has %s; nothing was changed", strings.Join(found, ", and "))
}

// An instance is an object, and the client that reaches it.
type instance struct {
	metav1.PartialObjectMetadata
	client metadata.ResourceInterface
}

// list returns the objects of a resource in all namespaces, or none if they cannot be read.
func (c *Cluster) list(ctx context.Context, resource schema.GroupVersionResource) (found []instance) {
	list, err := c.metadata.Resource(resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		found = append(found, instance{item, c.metadata.Resource(resource).Namespace(item.Namespace)})
	}
	return found
}

// instances returns a CRD's resources, from the first version in which any can be read.
func (c *Cluster) instances(ctx context.Context, crd string) []instance {
	resource := schema.ParseGroupResource(crd)
	groups, err := c.core.Discovery().ServerGroups()
	if err != nil {
		return nil
	}
	for _, group := range groups.Groups {
		if group.Name != resource.Group {
			continue
		}
		for _, version := range group.Versions {
			found := c.list(ctx, resource.WithVersion(version.Version))
			if len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

// Owns reports whether an object was made through Config, or is in a namespace that was.
func (c *Cluster) Owns(resource schema.GroupResource, namespace, name string) bool {
	if namespace != "" {
		resource, name = namespaceResource.GroupResource(), namespace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.created[object{resource, name}] != ""
}

// Kubeconfig returns the absolute path of the kubeconfig that Start was given.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }
