package invariant_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func underLoad() *story {
	s := database()
	s.Profile.CatchUp = &metav1.Duration{Duration: time.Minute}
	return s
}

func behind(s *story, pod string, isBehind bool) *story {
	return s.db().member("", pod, func(m *trace.Member) { m.Behind = isBehind })
}

// backBehind restarts a BE, which has not caught up when it is ready.
func backBehind(s *story, pod string) *story { return behind(s.down(pod), pod, true).back(pod) }

func TestQuorumOfTablets(t *testing.T) {
	first := func() *story { return backBehind(underLoad().step("operator"), "a-be-2") }
	afterFault := func() *story { return behind(underLoad().fault("a-be-2"), "a-be-2", true).heal("a-be-2") }
	judge(t, trace.Invariant{Name: "quorum"}, []example{
		{"it has just caught up", backBehind(behind(first(), "a-be-2", false), "a-be-1"), pass, ""},
		{"it catches up just too late", behind(first().down("a-be-1"), "a-be-2", false).back("a-be-1"), fail, "a-be-2 had not caught up when a-be-1 was deleted"},
		{"two are down", underLoad().step("operator").down("a-be-2", "a-be-1").back("a-be-2", "a-be-1"), fail, "a tablet has 1 of 3 replicas current, needs 2"},
		{"two are down, with no catchUp", database().step("operator").down("a-be-2", "a-be-1").back("a-be-2", "a-be-1"), pass, ""},
		{"an FE goes down meanwhile", first().roll("a-fe"), pass, ""},
		{"a fault left it behind", afterFault().down("a-be-1").back("a-be-1"), fail, "had not caught up"},
		{"faults alone", afterFault().fault("a-be-1").heal("a-be-1"), pass, ""},
		{"the other holds nothing", first().scale("a-be", 4).back("a-be-3").db().member("", "a-be-3", func(*trace.Member) {}).
			down("a-be-3").back("a-be-3"), pass, ""},
		{"no sandbox", first().db().playedBy(""), unsure, "whether replicas have caught up"},
	})
}

func TestTabletFindings(t *testing.T) {
	find(t, []findingCase{
		{"the next BE goes too soon", backBehind(backBehind(upgrade(underLoad()), "a-be-2"), "a-be-1"), []string{
			"stop quorum StatefulSet/ns/a-be fails writes: a tablet has 1 of 3 replicas current, and it needs 2",
			"caution restart StatefulSet/ns/a-be restarts 2 pods, with no change to the template"}},
	})
}
