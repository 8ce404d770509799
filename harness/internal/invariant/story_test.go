package invariant_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const operator = "operator v2"

// A story writes a trace the way a control plane would. Names read cluster-component-ordinal.
type story struct {
	trace.Trace
	live map[string]trace.Object
}

// running starts with a steady setup of each cluster: three fe, which vote, and three be, at version 1.0.
func running(clusters ...string) *story {
	s := &story{live: map[string]trace.Object{}}
	s.Profile = profile.Profile{Resources: []string{"DB"}, Order: [][]string{{"be"}, {"fe"}}, Components: []profile.Component{
		{Name: "fe", Selector: map[string]string{"role": "fe"}, Quorum: "majority", Image: "spec.feImage"},
		{Name: "be", Selector: map[string]string{"role": "be"}, Replicas: "spec.bes"},
	}}
	s.add(trace.Event{Step: &trace.Step{Action: "apply", Setup: true}})
	for _, cluster := range clusters {
		s.create(trace.ByScenario, trace.Object{Kind: "DB", Name: cluster, Custom: true, Spec: json.RawMessage(`{"bes":3}`)})
		for _, set := range []string{cluster + "-fe", cluster + "-be"} {
			s.workload("StatefulSet", set, cluster, 3)
			for i := range 3 {
				s.back(fmt.Sprintf("%s-%d", set, i))
			}
		}
	}
	return s
}

func (s *story) add(e trace.Event) *story {
	e.Seq = len(s.Events) + 1
	e.Rev = int64(e.Seq)
	s.Events = append(s.Events, e)
	return s
}

func (s *story) create(by string, o trace.Object) *story {
	o.Namespace = "ns"
	o.UID = fmt.Sprint("uid-", len(s.Events))
	s.live[o.Name] = o
	return s.edit(by, o.Name, func(*trace.Object) {})
}

// edit records a new state, and the write behind it unless by is "". A write raises the generation.
func (s *story) edit(by, name string, change func(*trace.Object)) *story {
	o := s.live[name]
	o.Labels = maps.Clone(o.Labels)
	if o.Workload != nil {
		o.Workload = new(*o.Workload)
	}
	if by != "" {
		o.Generation++
	}
	change(&o)
	s.live[name] = o
	s.add(trace.Event{Object: &o})
	if by != "" {
		verb := "update"
		if o.Gone || o.Deleting {
			verb = "delete"
		}
		s.add(trace.Event{Write: &trace.Write{By: by, Verb: verb, Resource: strings.ToLower(o.Kind) + "s", Name: name, UID: o.UID, Code: 200, Made: int64(len(s.Events))}})
	}
	return s
}

func (s *story) step(action string) *story {
	s.add(trace.Event{Step: &trace.Step{Action: action}})
	if action == "patch" {
		s.add(trace.Event{Write: &trace.Write{By: trace.ByScenario, Verb: "patch", Code: 200}})
	}
	return s
}

func podSpec(tag string) string { return `{"containers":[{"image":"db:` + tag + `","name":"db"}]}` }

func (s *story) workload(kind, name, cluster string, replicas int) *story {
	s.create(operator, trace.Object{Kind: kind, Name: name, Owner: s.live[cluster].UID, Workload: &trace.Workload{Replicas: replicas},
		Spec: json.RawMessage(`{"template":{"spec":` + podSpec("1.0") + `}}`)})
	return s
}

// image has the operator put a new tag into some workloads' templates.
func (s *story) image(tag string, sets ...string) *story {
	for _, set := range sets {
		s.edit(operator, set, func(o *trace.Object) { o.Spec = json.RawMessage(`{"template":{"spec":` + podSpec(tag) + `}}`) })
	}
	return s
}

func (s *story) scale(set string, replicas int) *story {
	return s.edit(operator, set, func(o *trace.Object) { o.Workload.Replicas = replicas })
}

// scaleIn has the scenario itself lower a workload's size.
func (s *story) scaleIn(set string, replicas int) *story {
	return s.edit(trace.ByScenario, set, func(o *trace.Object) { o.Workload.Replicas = replicas })
}

// spec replaces the spec of cluster "a".
func (s *story) spec(by, spec string) *story {
	return s.edit(by, "a", func(o *trace.Object) { o.Spec = json.RawMessage(spec) })
}

// down begins the deletion of pods, which stay Ready as real ones may.
func (s *story) down(pods ...string) *story {
	for _, pod := range pods {
		s.edit("", pod, func(o *trace.Object) { o.Deleting = true })
	}
	return s
}

func (s *story) remove(by, name string) *story {
	return s.edit(by, name, func(o *trace.Object) { o.Gone = true })
}

func (s *story) ready(pod string, ready bool) *story {
	return s.edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Ready: ready} })
}

// pending replaces a pod with one from its workload's template that is not ready yet.
func (s *story) pending(pod string) *story {
	old, existed := s.live[pod]
	if existed && !old.Gone {
		s.remove("", pod)
	}
	set := s.live[pod[:strings.LastIndex(pod, "-")]]
	var spec struct {
		Template struct{ Spec json.RawMessage }
	}
	_ = json.Unmarshal(set.Spec, &spec)
	return s.create("", trace.Object{Kind: "Pod", Name: pod, Owner: set.UID, Pod: &trace.Pod{}, Spec: spec.Template.Spec,
		Labels: map[string]string{"role": strings.Split(pod, "-")[1]}})
}

func (s *story) back(pods ...string) *story {
	for _, pod := range pods {
		s.pending(pod).ready(pod, true)
	}
	return s
}

// roll replaces the three pods of each workload, one at a time.
func (s *story) roll(sets ...string) *story {
	for _, set := range sets {
		for _, n := range []string{"-2", "-1", "-0"} {
			s.down(set + n).back(set + n)
		}
	}
	return s
}

func (s *story) fault(pods ...string) *story {
	for _, pod := range pods {
		s.step("fault").add(trace.Event{Fault: &trace.Fault{FaultSpec: trace.FaultSpec{Unready: "ns/" + pod}}}).ready(pod, false)
	}
	return s
}

func (s *story) heal(pod string) *story {
	return s.step("heal").add(trace.Event{Fault: &trace.Fault{FaultSpec: trace.FaultSpec{Unready: "ns/" + pod}, Lifted: true}}).ready(pod, true)
}

// answer records the server's answers to attempts at one write.
func (s *story) answer(resource string, codes ...int) *story {
	for _, code := range codes {
		s.add(trace.Event{Write: &trace.Write{By: operator, Verb: "update", Resource: resource, Namespace: "ns", Name: "x", Code: code, Message: "no"}})
	}
	return s
}

func (s *story) end(invariants ...trace.Invariant) *trace.Trace {
	s.Invariants = invariants
	return &s.add(trace.Event{End: true}).Trace
}
