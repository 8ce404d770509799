package invariant_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// reports has the operator write the status of cluster "a", which leaves its generation as it is.
func reports(s *story, health string, observedGeneration int) *story {
	s.edit("", "a", func(o *trace.Object) {
		o.Status = json.RawMessage(fmt.Sprintf(`{"health":%q,"observedGeneration":%d}`, health, observedGeneration))
	})
	return s.add(trace.Event{Write: &trace.Write{By: operator, Verb: "update", Subresource: "status", UID: s.live["a"].UID, Code: 200}})
}

// restartHeld replaces pods in turn, as the gated kubelet does. react is called while each new pod is not ready.
func restartHeld(s *story, react func(*story), pods ...string) *story {
	for _, pod := range pods {
		s.down(pod).add(trace.Event{Idle: true}).pending(pod).add(trace.Event{Idle: true})
		react(s)
		s.add(trace.Event{Idle: true}).ready(pod, true)
	}
	return s
}

func TestHonestStatusInMidRollout(t *testing.T) {
	edited := func() *story {
		s := reports(running("a"), "green", 0)
		s.Profile.Healthy = &profile.Signal{Field: "status.health", Value: "green"}
		return s.step("patch").spec(trace.ByScenario, `{"bes":3,"new":true}`)
	}
	changed := func() *story { return edited().image("2.0", "a-be") }
	says := func(health string, observedGeneration int) func(*story) {
		return func(s *story) { reports(s, health, observedGeneration) }
	}
	silent := func(*story) {}
	all := []string{"a-be-2", "a-be-1", "a-be-0"}
	done := func(s *story) *story { return reports(s, "green", 0) }
	byUser := edited().edit(trace.ByScenario, "a-be", func(o *trace.Object) {
		o.Spec = json.RawMessage(`{"template":{"spec":` + podSpec("2.0") + `}}`)
	})

	refused := changed()
	refused.add(trace.Event{Write: &trace.Write{By: operator, Subresource: "status", UID: refused.live["a"].UID, Code: 500, Injected: true}})

	const lie = "ns/a: status.health is green in the middle of its rollout"
	judge(t, trace.Invariant{Name: "honest-status"}, []example{
		{"it says so in time", done(restartHeld(reports(changed(), "yellow", 0), silent, all...)), pass, ""},
		{"it says green after starting the rollout, and yellow once a pod is unready",
			done(restartHeld(reports(changed(), "green", 0), says("yellow", 0), all...)), fail, "a-be-2 was restarting"},
		{"it is not let write its status", restartHeld(refused, silent, all...), pass, ""},
		{"it says green again", restartHeld(changed(), says("green", 2), all...), fail, lie},
		{"it says green of the old generation", restartHeld(reports(changed(), "green", 1), says("green", 1), all...), pass, ""},
		{"it rolls the pods and never takes green back", restartHeld(changed(), silent, all...), fail, lie},
		{"it polls", done(restartHeld(restartHeld(changed(), silent, all[0]), says("yellow", 0), all[1:]...)), pass, ""},
		{"it says green of a pod that is down, and only later yellow",
			done(restartHeld(restartHeld(changed(), says("green", 0), all[0]), says("yellow", 0), all[1:]...)), fail, "a-be-2 was restarting"},
		{"it says green too early", restartHeld(done(restartHeld(changed(), says("yellow", 0), all[0])), silent, all[1:]...), fail, "a-be-1 was restarting"},
		{"it has not seen the change", restartHeld(byUser, silent, all...), pass, ""},
		{"it was never idle", changed().roll("a-be"), pass, ""},
	})
}
