package fepods

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// atRevision calls do, under the lock, once the fleet has observed every change that the cluster's pods
// have had by now. The simulator then knows all that the sender of a statement can have known of the pods.
// do is given the revision at which that holds.
func (f *Fleet) atRevision(ctx context.Context, db *database, do func(rev int64)) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			f.reports.Doubt(fmt.Sprintf("the FE of %s could not look at its pods: %v", db.name, err))
		}
	}()
	f.mu.Lock()
	known := slices.Collect(maps.Values(db.pods))
	options := listOptions(known)
	f.mu.Unlock()

	current, err := listRevisions(ctx, f.client, options)
	if err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if slices.ContainsFunc(known, current.aheadOf) {
			return false, nil
		}
		do(max(current.list, f.rev))
		return true, nil
	})
}

// listOptions selects the given pods by their name label if all have one, and their whole namespace otherwise.
func listOptions(pods []*pod) []client.ListOption {
	options := []client.ListOption{client.InNamespace(pods[0].Namespace)}
	var names []string
	for _, p := range pods {
		if p.Labels[appsv1.StatefulSetPodNameLabel] != p.Name {
			return options
		}
		names = append(names, p.Name)
	}
	named, err := labels.NewRequirement(appsv1.StatefulSetPodNameLabel, selection.In, names)
	if err != nil {
		return options
	}
	return append(options, client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*named)})
}

// podRevisions holds the revision of a list of pods, and that of each pod in it by name.
type podRevisions struct {
	list   int64
	byName map[string]int64
}

func listRevisions(ctx context.Context, c client.Reader, options []client.ListOption) (podRevisions, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
	if err := c.List(ctx, list, options...); err != nil {
		return podRevisions{}, err
	}
	revisions := podRevisions{list: parseRevision(list.ResourceVersion), byName: map[string]int64{}}
	for _, item := range list.Items {
		revisions.byName[item.Name] = parseRevision(item.ResourceVersion)
	}
	return revisions, nil
}

// aheadOf reports whether the list shows a change to a pod, or its deletion, that has not been observed yet.
func (r podRevisions) aheadOf(p *pod) bool {
	if rev, listed := r.byName[p.Name]; listed {
		return p.rev < rev
	}
	return !p.gone && p.rev <= r.list
}

func parseRevision(resourceVersion string) int64 {
	rev, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return rev
}
