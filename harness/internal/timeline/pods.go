package timeline

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Group is one component of one cluster. Cluster or Component is "" where the profile does not say.
// Namespace is that of the cluster's resource, and "" if that has none. Its pods may be in another.
type Group struct {
	Namespace, Cluster, Component string
}

// String reads like "default/sr fe", or like "sr fe" for a cluster-scoped resource.
func (g Group) String() string {
	cluster := strings.Trim(g.Namespace+"/"+g.Cluster, "/")
	return strings.TrimSpace(cluster + " " + g.Component)
}

// Whole returns the group's cluster.
func (g Group) Whole() Group { return Group{Namespace: g.Namespace, Cluster: g.Cluster} }

// Compare orders groups by name.
func (g Group) Compare(other Group) int { return strings.Compare(g.String(), other.String()) }

// Pod is a pod's history.
type Pod struct {
	*Object
	Group  Group
	Member *Member
	// ScaledIn says that it went because the scenario asked for fewer pods.
	ScaledIn bool

	// workload is the one that made it, or nil for a bare pod.
	workload *Object
	// previous is the pod that it replaced.
	previous *Pod
}

// Workload returns the workload that made the pod, or nil for a bare pod.
func (p *Pod) Workload() *Object { return p.workload }

// Unit returns the workload that made the pod, or a bare pod itself.
func (p *Pod) Unit() *Object { return cmp.Or(p.workload, p.Object) }

// podSummary is what follows from a pod's own versions alone. It is kept between looks,
// so that only the versions of a pod that has changed are read again.
type podSummary struct {
	// Labels and owners may be added late, or stripped on the way out, so the first that are seen count.
	component    string
	clusterLabel string
	// owners holds the UIDs of the owners that the pod had before it had a cluster label.
	owners []string
	// restartedInPlace holds the indexes of the versions that show a restart in place.
	restartedInPlace []int
	transitions      []transition
}

// transition is a pod coming up or going down.
type transition struct {
	at int
	up bool
}

// isUp reports whether a version is that of a pod that is ready and not terminating.
func (v Version) isUp() bool { return v.Pod != nil && v.Pod.Ready && !v.Deleting && !v.Gone }

// findPods returns the pods that are not those of Jobs, each with its group and its workload.
func findPods(t *Timeline) []*Pod {
	var pods []*Pod
	for _, o := range t.Objects.All {
		if o.Pod == nil || o.Pod.Task {
			continue
		}
		if o.summary == nil {
			o.summary = summarize(o, t.Profile, t.specs)
		}
		pod := &Pod{Object: o, workload: t.Objects.workloadOf(o.Versions[0])}
		pod.Group = groupOf(pod, t.Objects, t.Profile)
		pods = append(pods, pod)
	}
	return pods
}

func summarize(pod *Object, p *profile.Profile, specs *specCache) *podSummary {
	s := &podSummary{restartedInPlace: restartsInPlace(pod, specs)}
	up := false
	for _, v := range pod.Versions {
		if s.component == "" {
			s.component = p.Match(v.Labels).Name
		}
		if s.clusterLabel == "" {
			s.clusterLabel = v.Labels[p.ClusterLabel]
		}
		if s.clusterLabel == "" && !slices.Contains(s.owners, v.Owner) {
			s.owners = append(s.owners, v.Owner)
		}
		if v.isUp() != up {
			up = v.isUp()
			s.transitions = append(s.transitions, transition{at: v.At, up: up})
		}
	}
	return s
}

// restartsInPlace returns the indexes of the versions at which a pod restarted without being replaced.
// A new image counts at once. The container restart that it leads to is not counted again.
func restartsInPlace(pod *Object, specs *specCache) []int {
	var indexes []int
	restartExpected := false
	for i := 1; i < len(pod.Versions) && pod.Versions[i].At < pod.Deleted; i++ {
		before, now := pod.Versions[i-1], pod.Versions[i]
		specChanged := !bytes.Equal(before.Spec, now.Spec)
		newImage := specChanged && !slices.Equal(specs.allContainers(before), specs.allContainers(now))
		restarted := now.Pod.Restarts > before.Pod.Restarts
		if newImage || (restarted && !restartExpected) {
			indexes = append(indexes, i)
		}
		if restarted {
			restartExpected = false
		} else if newImage {
			restartExpected = true
		}
	}
	return indexes
}

func groupOf(pod *Pod, objects *ObjectIndex, p *profile.Profile) Group {
	g := Group{Namespace: pod.Namespace, Cluster: pod.summary.clusterLabel, Component: pod.summary.component}
	if cluster := clusterOf(pod, objects); cluster != nil {
		g.Namespace, g.Cluster = cluster.Namespace, cluster.Name
	}
	// If the profile names no components, each workload of a cluster is one, and its bare pods are another.
	if len(p.Components) == 0 && g.Cluster != "" {
		g.Component = "pods"
		if pod.workload != nil {
			g.Component = strings.TrimPrefix(pod.workload.Name, g.Cluster+"-")
		}
	}
	return g
}

// clusterOf returns the resource to which a pod belongs, or nil.
func clusterOf(pod *Pod, objects *ObjectIndex) *Object {
	for _, owner := range pod.summary.owners {
		if cluster := objects.firstCluster(objects.owners(owner)); cluster != nil {
			return cluster
		}
	}
	if labelled := objects.labelledFor(pod.Object, pod.summary.clusterLabel); len(labelled) > 0 {
		return labelled[0]
	}
	return nil
}

// heldUnready reports whether a fault keeps a pod from being ready at a moment.
func (t *Timeline) heldUnready(pod *Pod, moment int) bool {
	active := t.activeFaults(moment)
	if active[trace.FaultSpec{Unready: pod.Namespace + "/" + pod.Name}] {
		return true
	}
	if len(active) == 0 {
		return false
	}
	return slices.ContainsFunc(t.specs.allContainers(pod.AsOf(moment)), func(c container) bool {
		return active[trace.FaultSpec{NeverReady: c.Image}]
	})
}
