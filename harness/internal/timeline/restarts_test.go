package timeline

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// restartTexts describes each restart by its pods and its causes.
func restartTexts(t *Timeline) []string {
	var texts []string
	for _, r := range t.Restarts {
		text := r.Pod.Name
		switch {
		case r.InPlace:
			text += " in place"
		case r.Next == nil:
			text += " removed"
		default:
			text += " to " + r.Next.Name
		}
		if r.Injected {
			text += ", injected"
		}
		for _, cause := range r.Causes {
			text += ", " + cause.Cause() + " by " + cause.By
		}
		texts = append(texts, text)
	}
	return texts
}

func TestRestarts(t *testing.T) {
	const newImage = ", spec.containers[db].image by " + operator
	for _, c := range []struct {
		name string
		play func(*script)
		want []string
	}{
		{"replaced under its name", func(s *script) {
			s.setImage("db:2")
			s.replace("a-fe-2")
		}, []string{"a-fe-2 to a-fe-2" + newImage}},
		{"replaced under another name", func(s *script) {
			s.workload("Deployment", "a-proxy", 1)
			s.start("a-proxy-x", "a-proxy-y")
			s.remove("", "a-proxy-x")
		}, []string{"a-proxy-x to a-proxy-y"}},
		{"another ordinal is no replacement", func(s *script) {
			s.start("a-fe-3")
			s.remove("", "a-fe-0")
		}, []string{"a-fe-0 removed"}},
		{"a new image and its container restart count once", func(s *script) { s.updateInPlace("a-fe-0", "db:2") }, []string{"a-fe-0 in place" + newImage}},
		{"a container restart alone", func(s *script) { s.restartContainer("a-fe-0") }, []string{"a-fe-0 in place"}},
		{"deleted by the scenario", func(s *script) {
			s.remove(trace.ByScenario, "a-fe-0")
			s.start("a-fe-0")
		}, []string{"a-fe-0 to a-fe-0, injected"}},
		{"scaled in unasked", func(s *script) {
			s.scale(2)
			s.remove("", "a-fe-2")
		}, []string{"a-fe-2 removed"}},
		{"scaled in on request, and out again later", func(s *script) {
			s.request(`{"replicas":2}`)
			s.scale(2)
			s.remove("", "a-fe-2")
			s.request(`{"replicas":3}`)
			s.scale(3)
			s.start("a-fe-2")
		}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript()
			s.step("operator")
			c.play(s)
			NewWithT(t).Expect(restartTexts(s.build())).To(Equal(c.want))
		})
	}
}

func TestARestartSpansItsOutage(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	s.step("operator")
	down := len(s.Events)
	s.setReady("a-fe-0", false)
	s.replace("a-fe-0")
	up := len(s.Events) - 1
	timeline := s.build()

	g.Expect(timeline.Restarts).To(ConsistOf(And(HaveField("Down", down), HaveField("End", up))))
	g.Expect(timeline.Members[0].Outages).To(Equal([]Outage{{From: down, To: up, Pod: timeline.Pods[0], Blame: Disrupted}}))
	g.Expect(timeline.Unrecovered(up - 1)).To(HaveLen(1))
	g.Expect(timeline.Unrecovered(up)).To(BeEmpty())
}

func TestAMemberThatIsScaledInWhileDown(t *testing.T) {
	s := newScript()
	s.holdUnready("a-fe-2", true)
	s.request(`{"replicas":2}`)
	s.scale(2)
	s.remove("", "a-fe-2")
	NewWithT(t).Expect(s.build().Members[2].Outages).To(HaveExactElements(HaveField("Blame", Injected), HaveField("Blame", ScaledIn)))
}

func TestWantsOrdinal(t *testing.T) {
	workload := &trace.Workload{Replicas: 3, FirstOrdinal: 1, Reserved: []int{2}}
	var wanted []int
	for n := range 7 {
		if wantsOrdinal(workload, n) {
			wanted = append(wanted, n)
		}
	}
	NewWithT(t).Expect(wanted).To(Equal([]int{1, 3, 4}))
}
