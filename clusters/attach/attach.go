// Package attach borrows a disposable cluster that has nodes of its own. It changes nothing that was
// there before, and takes away all that was made through it.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rolldrill/rolldrill/clusters/internal/lifeline"
)

// Home takes the place of the namespace "default", which every cluster has already. It also keeps a second run out.
const Home = "rolldrill-default"

const (
	requestLimit = time.Minute
	clearLimit   = 5 * time.Minute
)

var (
	namespaces  = corev1.SchemeGroupVersion.WithResource("namespaces")
	pods        = corev1.SchemeGroupVersion.WithResource("pods")
	definitions = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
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
	// names is not guarded.
	names metadata.Interface

	mu sync.Mutex
	// made holds the API version of each object outside a namespace that was made through Config.
	made map[object]string
	// images holds the image, as its pod's spec named it, with which each container was started.
	images map[string]string
}

type object struct {
	schema.GroupResource
	name string
}

// Load reads the current context of a kubeconfig, and no other file.
func Load(kubeconfig string) (*rest.Config, error) {
	raw, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	var config *rest.Config
	if err == nil {
		config, err = clientcmd.NewNonInteractiveClientConfig(*raw, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it has no current context")
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, nil
}

// Start attaches, unless the cluster has one of the CRDs or namespaces that the run is to make.
// refused is told of each write that is kept from the cluster.
func Start(ctx context.Context, kubeconfig string, crds, spaces []string, refused func(reason string)) (*Cluster, error) {
	config, err := Load(kubeconfig)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Config: rest.CopyConfig(config), refused: refused, made: map[object]string{}, images: map[string]string{}}
	c.Config.Wrap(func(next http.RoundTripper) http.RoundTripper { return guard{c, next} })
	config.Timeout = requestLimit
	var namesErr, pathErr error
	c.names, namesErr = metadata.NewForConfig(config)
	c.kubeconfig, pathErr = filepath.Abs(kubeconfig)
	c.core, err = kubernetes.NewForConfig(c.Config)
	if err := errors.Join(err, namesErr, pathErr); err != nil {
		return nil, err
	}
	if err := c.checkVacant(ctx, crds, spaces); err != nil {
		return nil, fmt.Errorf("the cluster at %s: %w", config.Host, err)
	}
	if c.line, err = lifeline.New(""); err != nil {
		return nil, err
	}
	c.Dir = c.line.Dir
	if _, err := c.core.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Home}}, metav1.CreateOptions{}); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) checkVacant(ctx context.Context, crds, spaces []string) error {
	var found []string
	for resource, wanted := range map[schema.GroupVersionResource][]string{definitions: crds, namespaces: append(slices.Clone(spaces), Home)} {
		list, err := c.names.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			switch {
			case !slices.Contains(wanted, item.Name):
			case resource == definitions:
				found = append(found, fmt.Sprintf("the CRD %s with %d resources", item.Name, len(c.instances(ctx, item.Name))))
			case item.Name == Home:
				found = append(found, "the namespace "+Home+" of a run that is under way or was killed")
			default:
				found = append(found, "the namespace "+item.Name)
			}
		}
	}
	if slices.Sort(found); found != nil {
		return fmt.Errorf("it is refused, as it already has %s; nothing was changed", strings.Join(found, ", and "))
	}
	return nil
}

// An instance is an object, and the client that reaches it.
type instance struct {
	metav1.PartialObjectMetadata
	client metadata.ResourceInterface
}

func (c *Cluster) list(ctx context.Context, resource schema.GroupVersionResource) (found []instance) {
	if list, err := c.names.Resource(resource).List(ctx, metav1.ListOptions{}); err == nil {
		for _, item := range list.Items {
			found = append(found, instance{item, c.names.Resource(resource).Namespace(item.Namespace)})
		}
	}
	return found
}

// instances returns those of a CRD's resources that can be read.
func (c *Cluster) instances(ctx context.Context, crd string) []instance {
	resource := schema.ParseGroupResource(crd)
	groups, err := c.core.Discovery().ServerGroups()
	for i := 0; err == nil && i < len(groups.Groups); i++ {
		for _, version := range groups.Groups[i].Versions {
			if groups.Groups[i].Name != resource.Group {
				break
			}
			if found := c.list(ctx, resource.WithVersion(version.Version)); found != nil {
				return found
			}
		}
	}
	return nil
}

// Owns reports whether an object was made through Config, or is in a namespace that was.
func (c *Cluster) Owns(resource schema.GroupResource, namespace, name string) bool {
	if namespace != "" {
		resource, name = namespaces.GroupResource(), namespace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.made[object{resource, name}] != ""
}

// Kubeconfig is the path of the one that was given.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }

// Leave ends the attachment and lets what was made stay, for a cluster that is about to be deleted.
func (c *Cluster) Leave() error { return c.line.Cut() }

// Stop deletes what was made, and waits until it is gone.
func (c *Cluster) Stop() error {
	var left []string
	err := wait.PollUntilContextTimeout(context.Background(), 250*time.Millisecond, clearLimit, true, func(ctx context.Context) (bool, error) {
		var err error
		left, err = c.clear(ctx)
		return left == nil, err
	})
	if err != nil {
		slices.Sort(left)
		err = fmt.Errorf("the cluster at %s still has %s: %w", c.Config.Host, strings.Join(left, ", "), err)
	}
	return errors.Join(err, c.Leave())
}

// clear asks for the deletion of all that was made, and names what has not gone yet.
func (c *Cluster) clear(ctx context.Context) (left []string, err error) {
	c.mu.Lock()
	made := maps.Clone(c.made)
	c.mu.Unlock()
	held := slices.DeleteFunc(c.list(ctx, pods), func(pod instance) bool { return !c.Owns(pods.GroupResource(), pod.Namespace, "") })
	for o, version := range made {
		failure := c.names.Resource(o.WithVersion(version)).Delete(ctx, o.name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(failure) {
			c.mu.Lock()
			delete(c.made, o)
			c.mu.Unlock()
			continue
		}
		if left = append(left, o.Resource+"/"+o.name); !apierrors.IsConflict(failure) {
			err = cmp.Or(err, failure)
		}
		if o.GroupResource == definitions.GroupResource() {
			held = append(held, c.instances(ctx, o.name)...)
		}
	}
	// No operator is left to lift its finalizers.
	for _, i := range held {
		if i.Finalizers != nil {
			_, _ = i.client.Patch(ctx, i.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
	}
	return left, err
}
