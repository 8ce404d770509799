package attach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Leave ends the attachment and lets what was made stay, for a cluster that is about to be deleted.
func (c *Cluster) Leave() error { return c.line.Cut() }

// Stop deletes what was made, and waits until it is gone.
func (c *Cluster) Stop() error {
	var left []string
	err := wait.PollUntilContextTimeout(context.Background(), 250*time.Millisecond, cleanupTimeout, true, func(ctx context.Context) (bool, error) {
		var err error
		left, err = c.deleteCreated(ctx)
		return len(left) == 0, err
	})
	if err != nil {
		slices.Sort(left)
		err = fmt.Errorf("the cluster at %s still has %s: %w", c.Config.Host, strings.Join(left, ", "), err)
	}
	return errors.Join(err, c.Leave())
}

// deleteCreated asks for the deletion of everything that the run created, even after one request has failed.
// It returns the names of what has not gone yet, and the first error.
func (c *Cluster) deleteCreated(ctx context.Context) (left []string, firstErr error) {
	c.mu.Lock()
	created := maps.Clone(c.created)
	c.mu.Unlock()
	var dependents []instance
	for _, pod := range c.list(ctx, podResource) {
		if c.Owns(podResource.GroupResource(), pod.Namespace, "") {
			dependents = append(dependents, pod)
		}
	}
	for o, version := range created {
		err := c.metadata.Resource(o.WithVersion(version)).Delete(ctx, o.name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			c.mu.Lock()
			delete(c.created, o)
			c.mu.Unlock()
			continue
		}
		left = append(left, o.Resource+"/"+o.name)
		if firstErr == nil && !apierrors.IsConflict(err) {
			firstErr = err
		}
		if o.GroupResource == crdResource.GroupResource() {
			dependents = append(dependents, c.instances(ctx, o.name)...)
		}
	}
	// The operators have stopped, so nobody else would remove these finalizers. The next call tries again.
	for _, i := range dependents {
		if i.Finalizers != nil {
			_, _ = i.client.Patch(ctx, i.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
	}
	return left, firstErr
}
