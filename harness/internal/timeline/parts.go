package timeline

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Cluster is a cluster that exists at the end of a timeline, with the objects that then belong to it.
type Cluster struct {
	*Object
	// Parts are all those objects but the cluster's own. Units are the workloads and bare pods among them.
	Parts, Units []*Object

	t    *Timeline
	pods []*Pod
}

// String reads like "default/sr".
func (c *Cluster) String() string { return c.AsCluster().String() }

// FinalClusters returns the clusters that exist at the end and are not being deleted, oldest first.
func FinalClusters(t *Timeline) []*Cluster {
	var clusters []*Cluster
	byObject, byGroup := map[*Object]*Cluster{}, map[Group]*Cluster{}
	for _, o := range t.Objects.All {
		if o.Deleted == Never && t.Objects.IsCluster(o) {
			byObject[o] = &Cluster{Object: o, t: t}
			byGroup[o.AsCluster()] = byObject[o]
			clusters = append(clusters, byObject[o])
		}
	}
	belongsTo := map[*Object]*Cluster{}
	for _, o := range t.Objects.All {
		for _, above := range t.Objects.Lineage(o.UID, "") {
			belongsTo[o] = cmp.Or(belongsTo[o], byObject[above])
		}
	}
	for _, pod := range t.Pods {
		c := cmp.Or(belongsTo[pod.Object], byGroup[pod.Group.Whole()])
		if c == nil || pod.Deleted != Never {
			continue
		}
		c.pods = append(c.pods, pod)
		belongsTo[pod.Object] = c
		// A workload may lack the label that its pods have.
		for _, owner := range t.Objects.owners(pod.Owner) {
			belongsTo[owner] = cmp.Or(belongsTo[owner], c)
		}
	}
	for _, o := range t.Objects.All {
		c := belongsTo[o]
		if c == nil || c.Object == o || o.Deleted != Never {
			continue
		}
		c.Parts = append(c.Parts, o)
		isBarePod := o.Pod != nil && !o.Pod.Task && t.Objects.workloadOf(o.Versions[0]) == nil
		if isBarePod || t.Objects.IsWorkload(o) {
			c.Units = append(c.Units, o)
		}
	}
	return clusters
}

// podsOf returns the pods of a workload, or a bare pod itself.
func (c *Cluster) podsOf(unit *Object) []*Pod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(pod *Pod) bool { return pod.Object != unit && pod.workload != unit })
}

// shortfalls is Timeline.Shortfalls for this cluster alone.
func (c *Cluster) shortfalls() []string {
	states := []*trace.Object{c.Object.Object}
	for _, part := range c.Parts {
		states = append(states, part.Object)
	}
	return snapshot(c.t, states).Shortfalls()
}

// snapshot returns a timeline that has the profile of another, and nothing but one state of each of some objects.
func snapshot(like *Timeline, states []*trace.Object) *Timeline {
	events := make([]trace.Event, len(states))
	for i, state := range states {
		events[i] = trace.Event{Seq: i + 1, Rev: int64(i + 1), Object: state}
	}
	tracker := New(trace.Header{Profile: *like.Profile})
	tracker.Add(events...)
	return tracker.current()
}

// renderings says which workloads and bare pods the operator has been seen to render since a judged step last started it.
type renderings struct {
	t *Timeline
	// started is the moment of that step, or Never.
	started int
	// applied has the UIDs of the objects to which the operator has sent a server-side apply since.
	applied map[string]bool
	// patches has the revisions that its patches have made since.
	patches map[int64]bool
}

func findRenderings(t *Timeline) renderings {
	r := renderings{t: t, started: Never, applied: map[string]bool{}, patches: map[int64]bool{}}
	for _, at := range t.steps {
		if at >= t.Start && t.Events[at].Step.Action == "operator" {
			r.started = at
		}
	}
	for _, e := range t.Events[min(r.started, len(t.Events)):] {
		w := e.Write
		if w == nil || w.Subresource != "" || w.Code >= http.StatusMultipleChoices || !isOperator(w.By) {
			continue
		}
		if w.Apply {
			r.applied[w.UID] = true
		}
		if w.Verb == "patch" {
			r.patches[w.Made] = true
		}
	}
	return r
}

func isOperator(by string) bool { return trace.RoleOf(by) == trace.RoleOperator }

// has reports whether the operator created a unit, changed its pod template, or applied it.
// An update that leaves the template as it was may only echo what the operator had read.
func (r renderings) has(unit *Object) bool {
	if r.applied[unit.UID] {
		return true
	}
	for i, v := range unit.Versions {
		if v.At < r.started || !isOperator(v.By) {
			continue
		}
		if i == 0 || slices.ContainsFunc(r.t.specs.knownTemplateDiff(unit.Versions[i-1].Object, v.Object), isRendered) {
			return true
		}
	}
	return false
}

// Unrendered returns the clusters that are not paused, and that have a workload or bare pod which the operator
// has not been seen to render since a judged step last started it. It returns nil if no judged step did.
func Unrendered(t *Timeline) []*Cluster {
	rendered := findRenderings(t)
	if rendered.started == Never {
		return nil
	}
	return slices.DeleteFunc(FinalClusters(t), func(c *Cluster) bool {
		return t.Objects.Paused(c.Object, t.Now()) || !slices.ContainsFunc(c.Units, func(unit *Object) bool { return !rendered.has(unit) })
	})
}

// hasPatchedDigest reports whether a patch of the operator's changed a unit's annotation that holds a digest. The operator has then
// noted the unit as up to date with what it renders, and a patch leaves the fields that it does not name.
func (r renderings) hasPatchedDigest(unit *Object) bool {
	for i, v := range unit.Versions[1:] {
		if !r.patches[r.t.Events[v.At].Rev] {
			continue
		}
		for name, value := range v.Annotations {
			if digestName.MatchString("metadata.annotations["+name+"]") && value != unit.Versions[i].Annotations[name] {
				return true
			}
		}
	}
	return false
}
