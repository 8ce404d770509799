package timeline

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const operator = "operator v2"

// script writes a trace the way a recorder would. It knows each object by its name.
// A pod's name is that of its workload and a suffix, and its second word is its component.
type script struct {
	trace.Trace
	objects  map[string]trace.Object
	revision int64
}

// newScript returns the setup of the cluster "a", whose StatefulSet "a-fe" has three ready pods of the image db:1.
func newScript() *script {
	s := &script{objects: map[string]trace.Object{}}
	s.Profile = profile.Profile{Resources: []string{"DB"}, ClusterLabel: "cluster", Components: []profile.Component{
		{Name: "fe", Selector: map[string]string{"role": "fe"}, Quorum: "majority", Image: "spec.image", Replicas: "spec.replicas"},
		{Name: "proxy", Selector: map[string]string{"role": "proxy"}},
	}}
	s.add(trace.Event{Step: &trace.Step{Action: "apply", Setup: true}})
	s.create(trace.ByScenario, trace.Object{Kind: "DB", Name: "a", Custom: true, Spec: json.RawMessage(`{}`)})
	s.workload("StatefulSet", "a-fe", 3)
	s.start("a-fe-0", "a-fe-1", "a-fe-2")
	return s
}

// add gives an object a new revision, and any other event the highest so far.
func (s *script) add(e trace.Event) {
	if e.Object != nil {
		s.revision++
	}
	e.Seq = len(s.Events) + 1
	e.Rev = s.revision
	s.Events = append(s.Events, e)
}

func (s *script) step(action string) { s.add(trace.Event{Step: &trace.Step{Action: action}}) }

func (s *script) create(by string, o trace.Object) {
	o.Namespace = "ns"
	o.UID = fmt.Sprint("uid-", len(s.Events))
	s.objects[o.Name] = o
	s.edit(by, o.Name, func(*trace.Object) {})
}

// edit records a new state and, unless by is "", the write that made it. A write raises the generation.
func (s *script) edit(by, name string, change func(*trace.Object)) {
	o := s.objects[name]
	if o.Workload != nil {
		o.Workload = new(*o.Workload)
	}
	if by != "" {
		o.Generation++
	}
	change(&o)
	s.objects[name] = o
	s.add(trace.Event{Object: &o})
	if by == "" {
		return
	}
	verb := "update"
	if o.Deleting || o.Gone {
		verb = "delete"
	}
	s.add(trace.Event{Write: &trace.Write{By: by, Verb: verb, Resource: strings.ToLower(o.Kind) + "s", UID: o.UID, Code: 200, Made: s.revision}})
}

func podSpec(image string) string { return `{"containers":[{"name":"db","image":"` + image + `"}]}` }

func workloadSpec(image string) json.RawMessage {
	return json.RawMessage(`{"template":{"spec":` + podSpec(image) + `}}`)
}

func (s *script) workload(kind, name string, replicas int) {
	s.create(operator, trace.Object{
		Kind: kind, Name: name, Owner: s.objects["a"].UID, Spec: workloadSpec("db:1"), Workload: &trace.Workload{Replicas: replicas},
	})
}

// setImage and scale change the workload a-fe.
func (s *script) setImage(image string) {
	s.edit(operator, "a-fe", func(o *trace.Object) { o.Spec = workloadSpec(image) })
}

func (s *script) scale(replicas int) {
	s.edit(operator, "a-fe", func(o *trace.Object) { o.Workload.Replicas = replicas })
}

// request begins a step in which the scenario gives the cluster a new spec.
func (s *script) request(spec string) {
	s.step("patch")
	s.edit(trace.ByScenario, "a", func(o *trace.Object) { o.Spec = json.RawMessage(spec) })
}

// schedule creates a pod that is not ready yet. If there is no workload of its name, it is a bare pod of the cluster.
func (s *script) schedule(name string) {
	pod := trace.Object{Kind: "Pod", Name: name, Pod: &trace.Pod{}, Labels: map[string]string{"role": strings.Split(name, "-")[1]}}
	workload, found := s.objects[name[:strings.LastIndex(name, "-")]]
	if found {
		pod.Owner = workload.UID
		pod.Spec = explain.Field(workload.Spec, "template.spec")
		pod.Labels["controller-revision-hash"] = workload.Workload.UpdateRevision
	} else {
		pod.Spec = json.RawMessage(podSpec("db:1"))
		pod.Labels["cluster"] = "a"
	}
	s.create("", pod)
}

func (s *script) setReady(pod string, ready bool) {
	s.edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Ready: ready, Restarts: o.Pod.Restarts} })
}

func (s *script) start(pods ...string) {
	for _, pod := range pods {
		s.schedule(pod)
		s.setReady(pod, true)
	}
}

func (s *script) remove(by, name string) {
	s.edit(by, name, func(o *trace.Object) { o.Deleting = true })
	s.edit("", name, func(o *trace.Object) { o.Gone = true })
}

func (s *script) replace(pods ...string) {
	for _, pod := range pods {
		s.remove("", pod)
		s.start(pod)
	}
}

func (s *script) updateInPlace(pod, image string) {
	s.edit(operator, pod, func(o *trace.Object) {
		o.Spec = json.RawMessage(podSpec(image))
		o.Pod = &trace.Pod{Restarts: o.Pod.Restarts}
	})
	s.restartContainer(pod)
}

func (s *script) restartContainer(pod string) {
	s.edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Ready: true, Restarts: o.Pod.Restarts + 1} })
}

// holdUnready injects the fault "unready" for a pod, or lifts it.
func (s *script) holdUnready(pod string, held bool) {
	s.add(trace.Event{Fault: &trace.Fault{FaultSpec: trace.FaultSpec{Unready: "ns/" + pod}, Lifted: !held}})
	s.setReady(pod, !held)
}

func (s *script) build() *Timeline { return Build(&s.Trace) }

func (s *script) track() *Tracker {
	tracker := New(s.Header)
	tracker.Add(s.Events...)
	return tracker
}
