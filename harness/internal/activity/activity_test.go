package activity_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/activity"
)

func TestReadingsAddUp(t *testing.T) {
	queues := &activity.Queues{Busy: "db"}
	all := activity.Reading{Work: 1}.And(activity.Reading{Busy: "first", Work: 2, Operator: queues}).And(activity.Reading{Busy: "second"})
	NewWithT(t).Expect(all).To(Equal(activity.Reading{Busy: "first", Work: 3, Operator: queues}))
}

func TestTheShorterOfTwoTimesIsAwaited(t *testing.T) {
	all := activity.Held{Timed: 9}.And(activity.Held{}).And(activity.Held{Timed: 2}).And(activity.Held{Timed: 5})
	NewWithT(t).Expect(all.Timed).To(BeEquivalentTo(2))
}

func TestWhatGatesHoldAddsUp(t *testing.T) {
	a, b := activity.Transition{Name: "a"}, activity.Transition{Name: "b"}
	nodes := activity.Held{Transitions: []activity.Transition{a}, Waiting: "a pod", OnPurpose: true}
	tool := activity.Held{Transitions: []activity.Transition{b}, Waiting: "a tool"}
	NewWithT(t).Expect(nodes.And(tool)).To(Equal(activity.Held{Transitions: []activity.Transition{a, b}, Waiting: "a pod", OnPurpose: true}))
}
