package invariant_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestWhatShowsThatTheOperatorRenderedACluster(t *testing.T) {
	// In each story the FEs have been rendered, and the BEs are in question.
	half := func() *story { return swap().image("2.0", "a-fe") }
	write := func(w trace.Write) *story {
		s := half()
		w.By, w.UID = operator, s.live["a-be"].UID
		return s.add(trace.Event{Write: &w})
	}
	paused := swap().edit(trace.ByScenario, "a", func(o *trace.Object) { o.Labels = map[string]string{"paused": "true"} })
	paused.Profile.Pause = &profile.Switch{Label: "paused"}
	for _, c := range []struct {
		name      string
		story     *story
		needsTwin bool
	}{
		{"nothing", half(), true},
		{"a new template", half().image("2.0", "a-be"), false},
		{"an apply", write(trace.Write{Apply: true, Code: 200}), false},
		{"a refused apply", write(trace.Write{Apply: true, Code: 422}), true},
		{"an apply of the status", write(trace.Write{Apply: true, Subresource: "status", Code: 200}), true},
		{"an echo", half().image("1.0", "a-be"), true},
		{"the scenario's template", half().then(template(trace.ByScenario, "", `,"subdomain":"x"`)), true},
		{"a new workload", half().remove(operator, "a-be").workload("StatefulSet", "a-be", "a", 3), false},
		{"an earlier process", half().image("2.0", "a-be").step("operator"), true},
		{"no new operator", patched(), false},
		{"a pause", paused, false},
		{"a deletion", swap().down("a"), false},
	} {
		unrendered := timeline.Unrendered(timeline.Build(&c.story.Trace))
		NewWithT(t).Expect(len(unrendered) == 1).To(Equal(c.needsTwin), c.name)
	}
}
