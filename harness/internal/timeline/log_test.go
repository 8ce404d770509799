package timeline

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestSteps(t *testing.T) {
	g := NewWithT(t)
	log := &Log{Start: Never}
	for _, e := range []trace.Event{
		0: {Note: "before any step"},
		1: {Step: &trace.Step{Action: "apply", Setup: true}},
		2: {Step: &trace.Step{Action: "operator", Partial: true}},
		3: {Note: "in the step"},
		4: {Step: &trace.Step{Action: "fault"}},
		5: {Step: &trace.Step{Action: "patch"}},
		6: {Note: "in the last step"},
	} {
		log.push(e)
	}
	g.Expect(log.Start).To(Equal(2))
	for moment, want := range []struct{ start, end, change int }{{0, 0, 0}, {1, 1, 1}, {2, 3, 2}, {2, 3, 2}, {4, 4, 2}, {5, 6, 5}, {5, 6, 5}} {
		g.Expect(log.StepStart(moment)).To(Equal(want.start), "moment %d", moment)
		g.Expect(log.StepEnd(moment)).To(Equal(want.end), "moment %d", moment)
		g.Expect(log.ChangeStart(moment)).To(Equal(want.change), "moment %d", moment)
	}
	g.Expect(log.StepEnd(Never)).To(Equal(6))
	g.Expect(log.SettledMoments()).To(Equal([]int{4}))

	log.push(trace.Event{End: true})
	g.Expect(log.SettledMoments()).To(Equal([]int{4, 7}))

	for log.Now() >= 2 {
		log.pop()
	}
	g.Expect(log.Start).To(Equal(Never))
	g.Expect(log.Ended).To(BeFalse())
}
