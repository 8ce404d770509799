package variation

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A script writes the trace of one cluster of bare pods, whose resource names the ConfigMap "conf".
type script struct {
	trace.Trace
	// lives counts the pods that have had each name.
	lives map[string]int
}

func newScript(pods int) *script {
	s := &script{lives: map[string]int{}}
	s.Profile = profile.Profile{Resources: []string{"DB"}}
	s.Loaded = map[string]trace.Release{"old": {Chart: true}, "new": {Chart: true}, "folder": {}}
	s.add(trace.Event{Step: &trace.Step{Action: "operator", Target: "old", Setup: true}})
	s.write("chart 1", database(`{"config":"conf"}`))
	s.write("chart 1", configMap("conf", "1"))
	s.write("chart 1", configMap("of-the-operator", "1"))
	for i := range pods {
		s.pod(i, false)
	}
	return s
}

func database(spec string) *trace.Object {
	return &trace.Object{Kind: "DB", Namespace: "shop", Name: "db", UID: "db", Custom: true, Spec: json.RawMessage(spec)}
}

func configMap(name, digest string) *trace.Object {
	return &trace.Object{Kind: "ConfigMap", Namespace: "shop", Name: name, UID: name, Files: map[string]trace.File{"file": {Digest: digest}}}
}

func (s *script) add(e trace.Event) {
	e.Seq = len(s.Events) + 1
	e.Rev = int64(e.Seq)
	s.Events = append(s.Events, e)
}

func (s *script) step(action, target string) {
	s.add(trace.Event{Step: &trace.Step{Action: action, Target: target}})
}

func (s *script) write(by string, o *trace.Object) {
	s.add(trace.Event{Object: o})
	s.add(trace.Event{Write: &trace.Write{By: by, Verb: "patch", UID: o.UID, Code: 200, Made: int64(len(s.Events))}})
}

func (s *script) pod(ordinal int, gone bool) {
	name := fmt.Sprint("db-", ordinal)
	s.add(trace.Event{Object: &trace.Object{
		Kind: "Pod", Namespace: "shop", Name: name, UID: fmt.Sprint(name, "/", s.lives[name]), Owner: "db", Gone: gone, Pod: &trace.Pod{Ready: true},
	}})
	if gone {
		s.lives[name]++
	}
}

// restart takes some pods down together, and brings them back.
func (s *script) restart(ordinals ...int) {
	for _, gone := range []bool{true, false} {
		for _, ordinal := range ordinals {
			s.pod(ordinal, gone)
		}
	}
}

func (s *script) timeline() *timeline.Timeline {
	s.add(trace.Event{End: true})
	return timeline.Judged(&s.Trace)
}

func TestThereIsARaceIfHelmChangesWhatTheOldOperatorReads(t *testing.T) {
	for name, c := range map[string]struct {
		by      string
		changed *trace.Object
		want    []int
	}{
		"the resource":            {"chart 2", database(`{"config":"conf","size":2}`), []int{0}},
		"a default of the CRD":    {"", database(`{"config":"conf","size":2}`), []int{0}},
		"a ConfigMap it names":    {"chart 2", configMap("conf", "2"), []int{0}},
		"another ConfigMap":       {"chart 2", configMap("of-the-operator", "2"), nil},
		"nothing":                 {"chart 2", configMap("conf", "1"), nil},
		"the operator's own edit": {"operator 2", database(`{"config":"conf","size":2}`), nil},
	} {
		s := newScript(1)
		s.step("operator", "new")
		s.write(c.by, c.changed)
		NewWithT(t).Expect(Races(&s.Trace, s.timeline())).To(Equal(c.want), name)
	}
}

func TestThereIsNoRaceWithoutHelmOrAfterAHelmStep(t *testing.T) {
	for _, steps := range [][][2]string{{{"operator", "folder"}}, {{"helm", "new"}, {"operator", "new"}}} {
		s := newScript(1)
		for _, step := range steps {
			s.step(step[0], step[1])
		}
		s.write("", configMap("conf", "2"))
		NewWithT(t).Expect(Races(&s.Trace, s.timeline())).To(BeEmpty())
	}
}

func TestMomentsDifferByTheirPlaceInTheRollout(t *testing.T) {
	moments := func(operatorRestarts bool, waves ...[]int) []int {
		s := newScript(5)
		s.step("helm", "new")
		for _, wave := range waves {
			s.restart(wave...)
		}
		s.step("operator", "new")
		if operatorRestarts {
			s.restart(0)
		}
		return Moments(s.timeline())
	}
	g := NewWithT(t)
	g.Expect(moments(true, []int{4}, []int{3}, []int{2}, []int{1}, []int{0})).To(Equal([]int{1, 2, 5}))
	g.Expect(moments(true, []int{4, 3}, []int{2, 1}, []int{0})).To(Equal([]int{1, 3, 5}))
	g.Expect(moments(false, []int{4}, []int{3})).To(BeEmpty())
	g.Expect(moments(true)).To(BeEmpty())
}

var (
	rolls    = result.Finding{Kind: "restart", Severity: result.Caution, Object: "StatefulSet/shop/db", Clusters: []string{"shop/db"}, Message: "rolls"}
	noQuorum = result.Finding{Kind: "quorum", Severity: result.Stop, Object: "StatefulSet/shop/db", Clusters: []string{"shop/db"}, Message: "is lost", Events: []int{7}}
)

func weigh(own []result.Finding, variations ...*trace.Variation) ([]Added, []string) {
	tr := &trace.Trace{}
	for _, v := range variations {
		tr.Events = append(tr.Events, trace.Event{Variation: v})
	}
	return Weigh(tr, result.Run{Findings: own, Restarts: make([]result.Restart, 3)})
}

func outcome(kind, name string, restarts int, findings ...result.Finding) *trace.Variation {
	return Describe(trace.Variation{Kind: kind, If: name, Scenario: name + ".yaml"}, result.Run{Findings: findings, Restarts: make([]result.Restart, restarts)})
}

func TestAMomentAddsOnlyWhatTheRunDidNotMeet(t *testing.T) {
	g := NewWithT(t)
	g.Expect(weigh([]result.Finding{rolls}, outcome(trace.VariesMoment, "late", 3, rolls))).To(BeEmpty())
	g.Expect(weigh([]result.Finding{rolls},
		outcome(trace.VariesMoment, "late", 6, rolls), outcome(trace.VariesMoment, "second", 4, noQuorum, rolls), outcome(trace.VariesMoment, "third", 5, noQuorum, rolls),
	)).To(HaveExactElements(
		And(HaveField("Severity", result.Stop), HaveField("Message", "is lost, if second"), HaveField("Events", BeEmpty()),
			HaveField("Details", ConsistOf("repeat it: rolldrill run second.yaml"))),
		HaveField("Message", "causes 6 restarts in place of 3, if late")))
}

func TestAMomentThatShowsNothingIsADoubt(t *testing.T) {
	g := NewWithT(t)
	added, doubts := weigh(nil, Describe(trace.Variation{Kind: trace.VariesMoment, If: "late"}, result.Run{Doubts: []string{"it exited\nits log"}}))
	g.Expect(doubts).To(ConsistOf("it is not known what happens if late: it exited"))
	g.Expect(added).To(ConsistOf(HaveField("Severity", result.Caution)))
}

func TestTheCRDsMatterIfTheFindingsDiffer(t *testing.T) {
	g := NewWithT(t)
	g.Expect(weigh([]result.Finding{rolls}, outcome(trace.VariesCRDs, "kept", 3, rolls))).To(BeEmpty())
	g.Expect(weigh([]result.Finding{noQuorum}, outcome(trace.VariesCRDs, "kept", 0))).
		To(ConsistOf(And(HaveField("Severity", result.Caution), HaveField("Details", ContainElement("only if it is: stop, StatefulSet/shop/db is lost")))))
	g.Expect(weigh(nil, outcome(trace.VariesCRDs, "kept", 3, noQuorum))).To(ConsistOf(HaveField("Severity", result.Stop)))
	g.Expect(weigh(nil, &trace.Variation{Kind: trace.VariesCRDs, Doubt: "it exited"})).To(ConsistOf(HaveField("Details", ConsistOf(HaveSuffix("it exited")))))
}
