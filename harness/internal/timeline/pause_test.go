package timeline

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestIsPaused(t *testing.T) {
	resource := &trace.Object{
		Kind: "DB", Custom: true, Spec: json.RawMessage(`{"paused":true}`),
		Annotations: map[string]string{"on": "yes", "off": "false"}, Labels: map[string]string{"mode": "manual"},
	}
	for pause, want := range map[profile.Switch]bool{
		{Annotation: "on"}:               true,
		{Annotation: "off"}:              false,
		{Annotation: "absent"}:           false,
		{Label: "mode", Value: "manual"}: true,
		{Label: "mode", Value: "paused"}: false,
		{Field: "spec.paused"}:           true,
	} {
		p := &profile.Profile{Resources: []string{"DB"}, Pause: &pause}
		NewWithT(t).Expect(IsPaused(p, resource)).To(Equal(want), "%+v", pause)
	}
}

func TestTheEpilogueShowsWhatAPauseHeldBack(t *testing.T) {
	g := NewWithT(t)
	s := newScript()
	s.step("operator")
	s.add(trace.Event{Step: &trace.Step{Action: "resume", Epilogue: true, For: trace.ForDebts}})
	s.replace("a-fe-1", "a-fe-1")
	judged := Judged(&s.Trace)

	g.Expect(judged.Ended).To(BeTrue())
	g.Expect(judged.Restarts).To(BeEmpty())
	g.Expect(judged.HeldBack).To(ConsistOf(HaveField("Pod", BeIdenticalTo(judged.Pods[1]))))
}
