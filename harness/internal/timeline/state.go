package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Debt is a restart that a pod still owes: its workload or its cluster asks for something else.
type Debt struct {
	Pod    *Pod
	Causes []Cause
}

// Owed returns the debts at a moment.
func (t *Timeline) Owed(moment int) []Debt {
	clusters := t.Clusters(moment)
	var debts []Debt
	for _, pod := range t.Pods {
		if pod.Created() > moment || pod.Deleted <= moment {
			continue
		}
		state := pod.AsOf(moment)
		var causes []Cause
		if w := t.workload(state.Object); w != nil {
			causes = behindDigest(t.templateCauses(t.template(pod, state), templateIn(w.AsOf(moment)), state, moment),
				func() (before, after []File) { return t.startedFiles(pod, state), t.TemplateFiles(w, moment) })
		}
		if cluster := clusters[pod.Group.Whole()]; cluster != nil && causes == nil {
			has, wants := t.product(pod.Group, state.Spec), ""
			_ = json.Unmarshal(explain.Field(cluster.AsOf(moment).Rooted(), t.Profile.Component(pod.Group.Component).Image), &wants)
			if wants != "" && wants != has.Image {
				change := explain.Change{Path: "spec.containers[" + has.Name + "].image", Kind: explain.Changed, Old: has.Image, New: wants}
				causes = []Cause{{Change: change, Object: cluster.Kind + " " + cluster.Name, By: trace.ByScenario}}
			}
		}
		if causes != nil {
			debts = append(debts, Debt{pod, causes})
		}
	}
	return debts
}

// Unrecovered returns the restarts, other than injected ones, that are under way at a moment.
func (t *Timeline) Unrecovered(moment int) (open []*Restart) {
	for _, r := range t.Restarts {
		if !r.Injected && r.Down <= moment && moment < r.End {
			open = append(open, r)
		}
	}
	return open
}

// Clusters returns the clusters that exist at a moment.
func (t *Timeline) Clusters(moment int) map[Group]*Object {
	clusters := map[Group]*Object{}
	for _, o := range t.Objects {
		if o.Created() <= moment && moment < o.Deleted && t.IsCluster(o) {
			clusters[Group{Namespace: o.Namespace, Cluster: o.Name}] = o
		}
	}
	return clusters
}

// Now is the last moment.
func (t *Timeline) Now() int { return len(t.Events) - 1 }

// Shortfalls says what keeps the last state from being the desired one, debts and injected faults aside.
func (t *Timeline) Shortfalls() []string {
	var found []string
	inGroup, inWorkload := map[Group]int{}, map[*Object]int{}
	for _, pod := range t.Pods {
		if pod.Gone {
			continue
		}
		inGroup[pod.Group]++
		inWorkload[t.workload(pod.Object.Object)]++
		if pod.Deleting {
			found = append(found, fmt.Sprintf("%s: %s is still terminating", pod.Group, pod.Name))
		} else if !pod.Pod.Ready && !t.faulted(pod, t.Now()) {
			found = append(found, fmt.Sprintf("%s: %s is not ready: %s", pod.Group, pod.Name, cmp.Or(pod.Pod.Reason, "it has not started")))
		}
	}
	for _, o := range t.Objects {
		switch {
		case o.Deleted != Never:
		case t.IsCluster(o):
			found = append(found, t.missingPods(o, inGroup)...)
		case t.IsWorkload(o) && inWorkload[o] != o.Workload.Replicas:
			found = append(found, fmt.Sprintf("%s has %d pods, wants %d", o.Ref(), inWorkload[o], o.Workload.Replicas))
		}
	}
	for _, r := range t.Restarts {
		if r.Next == nil && r.End == Never && !r.Injected && t.workload(r.Pod.Versions[0].Object) == nil {
			found = append(found, fmt.Sprintf("%s: %s was removed and not replaced", r.Pod.Group, r.Pod.Name))
		}
	}
	return found
}

func (t *Timeline) missingPods(cluster *Object, inGroup map[Group]int) []string {
	var found []string
	resource := cluster.AsOf(t.Now()).Rooted()
	for _, c := range t.Profile.Components {
		group := Group{cluster.Namespace, cluster.Name, c.Name}
		var wants int
		if json.Unmarshal(explain.Field(resource, c.Replicas), &wants) == nil {
			if wants != inGroup[group] {
				found = append(found, fmt.Sprintf("%s has %d pods, but %s is %d", group, inGroup[group], c.Replicas, wants))
			}
		} else if explain.Field(resource, c.Image) != nil && inGroup[group] == 0 {
			found = append(found, fmt.Sprintf("%s has no pods, but %s is set", group, c.Image))
		}
	}
	return found
}

// Barren returns the clusters that never had a pod.
func (t *Timeline) Barren() []*Object {
	populated := map[Group]bool{}
	for _, pod := range t.Pods {
		populated[pod.Group.Whole()] = true
	}
	var barren []*Object
	for _, o := range t.Objects {
		if t.IsCluster(o) && !populated[Group{Namespace: o.Namespace, Cluster: o.Name}] {
			barren = append(barren, o)
		}
	}
	return barren
}
