package timeline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// Group is one component of one cluster. Cluster or Component is "" where the profile does not say.
type Group struct {
	Namespace, Cluster, Component string
}

// String reads like "default/sr fe".
func (g Group) String() string {
	return strings.TrimSpace(strings.TrimSuffix(g.Namespace+"/"+g.Cluster, "/") + " " + g.Component)
}

// Whole returns the group's cluster.
func (g Group) Whole() Group { return Group{Namespace: g.Namespace, Cluster: g.Cluster} }

// Pod is a pod's history.
type Pod struct {
	*Object
	Group  Group
	Member *Member
	// previous is the pod that it replaced.
	previous *Pod
	// ScaledIn says that it went because the scenario asked for fewer pods.
	ScaledIn bool
}

// Member is a pod's lasting identity: a pod and those that replaced it.
type Member struct {
	Group Group
	Pods  []*Pod
	// Joined is when it was first up.
	Joined  int
	Outages []Outage
}

// Blame says why a member went down.
type Blame int

// The reasons for an outage.
const (
	// Disrupted is the doing of the operator, or of a controller that it drives.
	Disrupted Blame = iota
	// Injected is a fault, or a deletion by the scenario.
	Injected
	// ScaledIn is a departure that the scenario asked for.
	ScaledIn
)

// Outage is a time during which no pod of a member was up.
type Outage struct {
	From, To int
	Pod      *Pod
	Blame    Blame
}

// OutageAt returns the outage that covers a moment, or nil.
func (m *Member) OutageAt(moment int) *Outage {
	if i := slices.IndexFunc(m.Outages, func(o Outage) bool { return o.From <= moment && moment < o.To }); i >= 0 {
		return &m.Outages[i]
	}
	return nil
}

func (v Version) up() bool { return v.Pod != nil && v.Pod.Ready && !v.Deleting && !v.Gone }

func (t *Timeline) findPods() {
	for _, o := range t.Objects {
		if o.Pod == nil || o.Pod.Task {
			continue
		}
		pod := &Pod{Object: o, Group: Group{Namespace: o.Namespace}}
		// Labels and owners may be added late, or stripped on the way out.
		for _, v := range o.Versions {
			pod.Group.Component = cmp.Or(pod.Group.Component, t.Profile.Match(v.Labels).Name)
			pod.Group.Cluster = cmp.Or(pod.Group.Cluster, v.Labels[t.Profile.ClusterLabel])
			if owners := t.owners(v.Object); pod.Group.Cluster == "" {
				if i := slices.IndexFunc(owners, t.IsCluster); i >= 0 {
					pod.Group.Cluster = owners[i].Name
				}
			}
		}
		if len(t.Profile.Components) == 0 && pod.Group.Cluster != "" {
			pod.Group.Component = "pods"
			if w := t.workload(o.Versions[0].Object); w != nil {
				pod.Group.Component = strings.TrimPrefix(w.Name, pod.Group.Cluster+"-")
			}
		}
		t.Pods = append(t.Pods, pod)
	}
}

func (t *Timeline) findOutages() {
	for _, pod := range t.Pods {
		if pod.previous != nil {
			pod.Member = pod.previous.Member
		} else {
			pod.Member = &Member{Group: pod.Group, Joined: Never}
			t.Members = append(t.Members, pod.Member)
		}
		pod.Member.Pods = append(pod.Member.Pods, pod)
	}
	for _, m := range t.Members {
		t.replay(m)
	}
	t.Restarts = slices.DeleteFunc(t.Restarts, func(r *Restart) bool { return r.Down < t.Start })
	slices.SortFunc(t.Restarts, func(a, b *Restart) int { return cmp.Compare(a.Down, b.Down) })
	explained := map[*Outage]bool{}
	for _, r := range t.Restarts {
		r.End, r.changed = r.Down, r.Down
		if outage := r.Pod.Member.OutageAt(r.Down); outage != nil {
			if r.End = outage.To; outage.Blame == Disrupted && outage.Pod == r.Pod && outage.From >= t.Start && !explained[outage] {
				r.Down, r.Begin = outage.From, min(r.Begin, outage.From)
			}
			explained[outage] = true
		}
		r.Causes = t.causes(r)
	}
	slices.SortStableFunc(t.Restarts, func(a, b *Restart) int { return cmp.Compare(a.Down, b.Down) })
}

// Spare counts a member's pods that are up at a moment, beyond the one that it needs.
func (m *Member) Spare(moment int) int {
	up := 0
	for _, pod := range m.Pods {
		if pod.Created() <= moment && pod.AsOf(moment).up() {
			up++
		}
	}
	return max(0, up-1)
}

func (t *Timeline) replay(m *Member) {
	type state struct {
		Version
		pod *Pod
	}
	var states []state
	for _, pod := range m.Pods {
		for _, v := range pod.Versions {
			states = append(states, state{v, pod})
		}
	}
	slices.SortFunc(states, func(a, b state) int { return cmp.Compare(a.At, b.At) })
	up := map[*Pod]bool{}
	for _, s := range states {
		wasUp := len(up) > 0
		if delete(up, s.pod); s.up() {
			up[s.pod] = true
		}
		switch isUp := len(up) > 0; {
		case isUp && m.Joined == Never:
			m.Joined = s.At
		case isUp && !wasUp:
			m.Outages[len(m.Outages)-1].To = s.At
		case wasUp && !isUp:
			m.Outages = append(m.Outages, Outage{s.At, Never, s.pod, t.blame(s.pod, s.At)})
		}
	}
	// A member that was already down when it was scaled in has left all the same.
	if last := m.Pods[len(m.Pods)-1]; last.ScaledIn && len(m.Outages) > 0 {
		if open := &m.Outages[len(m.Outages)-1]; open.From < last.Deleted {
			open.To = last.Deleted
			m.Outages = append(m.Outages, Outage{last.Deleted, Never, last, ScaledIn})
		}
	}
}

func (t *Timeline) blame(pod *Pod, moment int) Blame {
	switch deleted := moment == pod.Deleted; {
	case deleted && t.DeletedByScenario(pod.Object), !deleted && t.faulted(pod, moment):
		return Injected
	case deleted && pod.ScaledIn:
		return ScaledIn
	}
	return Disrupted
}

type container struct{ Name, Image string }

func containers(spec json.RawMessage, list string) (found []container) {
	_ = json.Unmarshal(explain.Field(spec, list), &found)
	return found
}

// product returns the container in which a pod spec runs the product.
func (t *Timeline) product(g Group, spec json.RawMessage) container {
	name := t.Profile.Component(g.Component).Container
	for _, c := range containers(spec, "containers") {
		if name == "" || c.Name == name {
			return c
		}
	}
	return container{}
}
