package timeline

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// A scalingCase starts from a cluster with a spec, three pods of a-fe and two of a-proxy.
type scalingCase struct {
	name, spec string
	play       func(*script)
	// blamed are the pods that count as restarts, and unclear those that are in doubt.
	blamed, unclear []string
}

var (
	allOfFE    = []string{"a-fe-0", "a-fe-1", "a-fe-2"}
	allOfProxy = []string{"a-proxy-0", "a-proxy-1"}
)

func (c scalingCase) check(t *testing.T, s *script) {
	s.workload("StatefulSet", "a-proxy", 2)
	s.start(allOfProxy...)
	s.edit("", "a", func(o *trace.Object) { o.Spec = json.RawMessage(c.spec) })
	c.play(s)
	s.add(trace.Event{End: true})
	timeline := s.build()
	var blamed, unclear []string
	for _, r := range timeline.Restarts {
		blamed = append(blamed, r.Pod.Name)
	}
	for _, loss := range timeline.UnclearLosses {
		unclear = append(unclear, loss.Pod.Name)
	}
	g := NewWithT(t)
	g.Expect(blamed).To(ConsistOf(c.blamed), "restarts")
	g.Expect(unclear).To(ConsistOf(c.unclear), "unclear losses")
}

// resize has a writer give a StatefulSet a size, which its pods then take. Those that go do so lowest first.
func (s *script) resize(by, workload string, replicas int) {
	was := s.objects[workload].Workload.Replicas
	s.edit(by, workload, func(o *trace.Object) { o.Workload.Replicas = replicas })
	for n := replicas; n < was; n++ {
		s.remove("", fmt.Sprint(workload, "-", n))
	}
	for n := was; n < replicas; n++ {
		s.start(fmt.Sprint(workload, "-", n))
	}
}

// drop has the operator delete a StatefulSet, and its pods with it.
func (s *script) drop(workload string) {
	s.remove(operator, workload)
	for n := range s.objects[workload].Workload.Replicas {
		s.remove("", fmt.Sprint(workload, "-", n))
	}
}

// answered plays a request, and the size that the operator then gives to a workload.
func answered(spec, workload string, replicas int) func(*script) {
	return func(s *script) {
		s.request(spec)
		s.resize(operator, workload, replicas)
	}
}

func dropped(spec, workload string) func(*script) {
	return func(s *script) {
		s.request(spec)
		s.drop(workload)
	}
}

// casesOfAnyProfile come out the same whether or not the profile names spec.replicas as the size of a-fe.
func casesOfAnyProfile() []scalingCase {
	const three, two = `{"replicas":3}`, `{"replicas":2}`
	writeThenZero := func(o trace.Object, change func(*trace.Object)) func(*script) {
		return func(s *script) {
			s.step("apply")
			if o.Name != "a" {
				s.create(trace.ByScenario, o)
			}
			s.edit(trace.ByScenario, o.Name, change)
			s.resize(operator, "a-fe", 0)
		}
	}
	lower := func(o *trace.Object) { o.Spec = json.RawMessage(`{"replicas":0}`) }
	annotate := func(key string) func(*trace.Object) {
		return func(o *trace.Object) { o.Annotations = map[string]string{key: "on"} }
	}
	return []scalingCase{
		{"an object of no cluster", three, writeThenZero(trace.Object{Kind: "ConfigMap", Name: "c"}, lower), allOfFE, nil},
		{"another cluster", three, writeThenZero(trace.Object{Kind: "DB", Name: "b", Custom: true, Spec: []byte(three)}, lower), allOfFE, nil},
		{"an annotation", three, writeThenZero(trace.Object{Name: "a"}, annotate("example.com/audit")), allOfFE, nil},
		{"an annotation that stops", three, writeThenZero(trace.Object{Name: "a"}, annotate("example.com/hibernation")), nil, nil},
		{"no change", three, answered(three, "a-fe", 0), allOfFE, nil},
		{"an image", three, answered(`{"image":"db:2","replicas":3}`, "a-fe", 0), allOfFE, nil},
		{"a lower setting", `{"graceSeconds":3}`, answered(`{"graceSeconds":0}`, "a-fe", 0), allOfFE, nil},
		{"a variable removed", `{"env":[{"name":"FE"}]}`, answered(`{}`, "a-fe", 0), allOfFE, nil},
		{"a scale-out", three, answered(`{"replicas":4}`, "a-fe", 0), allOfFE, nil},
		{"a scale-in", three, answered(two, "a-fe", 2), nil, nil},
		{"a first size", `{}`, answered(two, "a-fe", 2), nil, nil},
		{"more than was asked for", three, answered(two, "a-fe", 0), allOfFE[:2], nil},
		{"another component", three, answered(two, "a-proxy", 1), allOfProxy[1:], nil},
		{"the size left to a default", three, answered(`{}`, "a-fe", 2), nil, allOfFE[2:]},
		{"a stop", three, answered(`{"operation":{"stopped":true},"replicas":3}`, "a-fe", 0), nil, nil},
		{"a switch that stops nothing until an upgrade", three, func(s *script) {
			s.request(`{"replicas":3,"suspend":true}`)
			s.step("operator")
			s.resize(operator, "a-fe", 0)
		}, nil, allOfFE},
		{"a pause that stops", three, answered(`{"pause":true,"replicas":3}`, "a-fe", 0), nil, allOfFE},
		{"a state that stops", three, answered(`{"replicas":3,"state":"Stopped"}`, "a-fe", 0), nil, allOfFE},
		{"a start", `{"replicas":3,"stopped":true}`, answered(`{"replicas":3,"stopped":false}`, "a-fe", 0), allOfFE, nil},
		{"a section removed", `{"proxy":{"replicas":2}}`, dropped(`{}`, "a-proxy"), nil, nil},
		{"another's section removed", `{"proxy":{"replicas":2}}`, dropped(`{}`, "a-fe"), allOfFE, nil},
		{"an entry removed", `{"groups":[{"name":"fe"},{"name":"proxy"}]}`, dropped(`{"groups":[{"name":"fe"}]}`, "a-proxy"), nil, nil},
		{"a component switched off", `{"proxy":{"enabled":true}}`, answered(`{"proxy":{"enabled":false}}`, "a-proxy", 0), nil, nil},
		{"carried out later, bit by bit", three, func(s *script) {
			s.request(two)
			s.request(`{"replicas":1}`)
			s.step("resume")
			s.resize(operator, "a-fe", 2)
			s.step("operator")
			s.resize(operator, "a-fe", 1)
		}, nil, nil},
		{"carried out already", three, func(s *script) {
			answered(two, "a-fe", 2)(s)
			s.step("operator")
			s.resize(operator, "a-fe", 3)
			s.step("operator")
			s.resize(operator, "a-fe", 2)
		}, allOfFE[2:], nil},
		{"taken back", three, func(s *script) {
			s.request(two)
			answered(three, "a-fe", 2)(s)
		}, allOfFE[2:], nil},
		{"lowered by the operator", three, func(s *script) {
			s.request(`{"image":"db:1","replicas":3}`)
			s.edit(operator, "a", lower)
			answered(`{"image":"db:2","replicas":0}`, "a-fe", 0)(s)
		}, allOfFE, nil},
		{"beside a restart", three, func(s *script) {
			s.request(two)
			s.remove("", "a-fe-0")
			s.resize(operator, "a-fe", 2)
			s.start("a-fe-0")
		}, allOfFE[:1], nil},
		{"the workload scaled, and then further", three, func(s *script) {
			s.step("do")
			s.resize(trace.ByScenario, "a-fe", 2)
			s.resize(operator, "a-fe", 1)
		}, allOfFE[1:2], nil},
		{"the cluster deleted and made anew around its pods", three, func(s *script) {
			s.step("do")
			s.remove(trace.ByScenario, "a")
			s.create(trace.ByScenario, trace.Object{Kind: "DB", Name: "a", Custom: true})
			s.edit(operator, "a-fe", func(o *trace.Object) { o.Owner = s.objects["a"].UID })
			s.step("operator")
			s.resize(operator, "a-fe", 0)
		}, allOfFE, nil},
		{"the cluster deleted, and cleaned up by the operator", three, func(s *script) {
			s.step("delete")
			s.edit(trace.ByScenario, "a", func(o *trace.Object) { o.Deleting = true })
			s.drop("a-fe")
		}, nil, nil},
	}
}

func TestScalingWithAFieldThatTheProfileNames(t *testing.T) {
	anotherField := scalingCase{"another field", `{"replicas":3,"shards":3}`, answered(`{"replicas":3,"shards":2}`, "a-fe", 2), allOfFE[2:], nil}
	for _, c := range append(casesOfAnyProfile(), anotherField) {
		t.Run(c.name, func(t *testing.T) { c.check(t, newScript()) })
	}
}

func TestScalingWithAProfileThatNamesNoField(t *testing.T) {
	shards := func(gone ...string) func(*script) {
		return func(s *script) {
			for _, name := range []string{"a-part-0", "a-part-1"} {
				s.workload("StatefulSet", name, 1)
				s.start(name + "-0")
			}
			s.request(`{"partCount":1}`)
			for _, name := range gone {
				s.drop(name)
			}
		}
	}
	for _, c := range append(casesOfAnyProfile(), []scalingCase{
		{"a size", `{"size":3}`, answered(`{"size":2}`, "a-fe", 2), nil, nil},
		{"a component's size", `{"fe":{"size":3}}`, answered(`{"fe":{"size":2}}`, "a-fe", 2), nil, nil},
		{"a count of nodes", `{"nodeCount":3}`, answered(`{"nodeCount":2}`, "a-fe", 2), nil, nil},
		{"a number that happens to fit", `{"backup":{"keep":3}}`, answered(`{"backup":{"keep":0}}`, "a-fe", 0), nil, allOfFE},
		{"a higher number", `{"width":3}`, answered(`{"width":4}`, "a-fe", 0), allOfFE, nil},
		{"the size of something else", `{"cache":{"size":64}}`, answered(`{"cache":{"size":0}}`, "a-fe", 0), nil, allOfFE},
		{"a new count of something else", `{}`, answered(`{"retryCount":0}`, "a-fe", 0), nil, allOfFE},
		{"a count that leaves one out", `{"fe":{"replicas":2}}`, answered(`{"fe":{"replicas":1}}`, "a-fe", 1), allOfFE[1:2], nil},
		{"the count of another", `{"proxy":{"replicas":3}}`, answered(`{"proxy":{"replicas":2}}`, "a-fe", 2), allOfFE[2:], nil},
		{"a count in a new section", `{}`, answered(`{"cache":{"replicas":1}}`, "a-fe", 2), allOfFE[2:], nil},
		{"a shorter list of members", `{"nodes":["x","y","z"]}`, answered(`{"nodes":["x","y"]}`, "a-fe", 2), nil, nil},
		{"another shorter list", `{"users":["x","y","z"]}`, answered(`{"users":["x","y"]}`, "a-fe", 2), nil, allOfFE[2:]},
		{"a workload of a series", `{"partCount":2}`, shards("a-part-1"), nil, nil},
		{"the whole series", `{"partCount":2}`, shards("a-part-1", "a-part-0"), []string{"a-part-0-0"}, nil},
		{"a section of another name", `{"gateway":{"tls":true}}`, dropped(`{}`, "a-proxy"), nil, allOfProxy},
		{"a feature switched off", `{"metrics":{"enabled":true}}`, dropped(`{"metrics":{"enabled":false}}`, "a-fe"), nil, allOfFE},
		{"a feature removed", `{"backup":{"daily":true}}`, answered(`{}`, "a-fe", 0), nil, allOfFE},
		{"a word", `{"topology":"ring"}`, answered(`{"topology":"pair"}`, "a-fe", 2), nil, allOfFE[2:]},
		{"a pool that owns no pod", `{}`, func(s *script) {
			s.create(trace.ByScenario, trace.Object{Kind: "Pool", Name: "p", Custom: true})
			s.step("delete")
			s.remove(trace.ByScenario, "p")
			s.drop("a-proxy")
		}, nil, allOfProxy},
	}...) {
		t.Run(c.name, func(t *testing.T) {
			s := newScript()
			s.Profile.Components = nil
			c.check(t, s)
		})
	}
}
