package invariant_test

import (
	"testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// answersFor has some FEs answer for the cluster with an id or, given 0, stop answering.
func answersFor(s *story, id int, pods ...string) *story {
	for _, pod := range pods {
		s.db().member("", pod, func(m *trace.Member) { m.ClusterID, m.Alive = id, id != 0 })
	}
	return s
}

func founded() *story { return answersFor(database(), 1, voters...) }

// comesBackAs takes every FE down, and has all of them answer for the cluster with an id.
func comesBackAs(s *story, id int) *story {
	return answersFor(answersFor(s, 0, voters...), id, voters...)
}

func TestMembershipNeedsOneCluster(t *testing.T) {
	remadeBy := func(by string) *story {
		return founded().step("delete").remove(by, "a").create(by, trace.Object{Kind: "DB", Name: "a", Custom: true})
	}
	judge(t, trace.Invariant{Name: "membership"}, []example{
		{"the same one comes back", comesBackAs(founded().step("operator"), 1), pass, ""},
		{"a new one is founded", comesBackAs(founded().step("operator"), 2), fail, "a-fe-0 found no leader and no metadata"},
		{"in setup", comesBackAs(founded(), 2).step("operator"), pass, ""},
		{"two at once", answersFor(founded().step("operator"), 2, "a-fe-0"), fail, "a-fe-0 and a-fe-1 answer for two clusters"},
		{"two since setup", answersFor(founded(), 2, "a-fe-0").step("operator"), fail, "two clusters under one Service"},
		{"the user makes the resource anew", comesBackAs(remadeBy(trace.ByScenario), 2), pass, ""},
		{"the operator does", comesBackAs(remadeBy(operator), 2), fail, "the cluster id changed"},
	})
}

func TestMetadataFindings(t *testing.T) {
	const (
		rolls  = "caution restart StatefulSet/ns/a-fe restarts 3 pods: image changed"
		onDisk = "caution metadata StatefulSet/ns/a-fe keeps its metadata on emptyDir, or elsewhere off a claim, so each pod that restarts must copy it from a leader"
	)
	ephemeral := func() *story {
		return upgrade(founded().db().member("", "a-fe-1", func(m *trace.Member) { m.Ephemeral = true }))
	}
	find(t, []findingCase{
		{"it is lost", comesBackAs(ephemeral(), 2), []string{
			"stop metadata StatefulSet/ns/a-fe loses its metadata: a-fe-0 found no leader and no metadata, and founded a new, empty cluster"}},
		{"FEs roll on emptyDir", ephemeral().image("2.0", "a-fe").roll("a-fe"), []string{rolls, onDisk}},
		{"they are left to", ephemeral().image("2.0", "a-fe"),
			[]string{"caution latent StatefulSet/ns/a-fe leaves 3 pods owing a restart: image changed", onDisk}},
		{"they roll on claims", upgrade(founded()).image("2.0", "a-fe").roll("a-fe"), []string{rolls}},
		{"only others roll", ephemeral().image("2.0", "a-be").roll("a-be"), []string{"caution restart StatefulSet/ns/a-be restarts 3 pods: image changed"}},
		{"nothing rolls", ephemeral(), nil},
	})
}

// exits has the process of a pod exit, and start again.
func exits(s *story, pod string) *story {
	return s.edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Restarts: 1, Exited: true, Reason: "no majority"} }).
		edit("", pod, func(o *trace.Object) { o.Pod = &trace.Pod{Restarts: 1, Ready: true} })
}

func TestAnExitIsBlamedAsItsCauseIs(t *testing.T) {
	afterFaults := func() *story { return exits(swap().fault("a-fe-1", "a-fe-2"), "a-fe-0").heal("a-fe-1").heal("a-fe-2") }
	afterDeletions := func() *story { return exits(swap().down("a-fe-1", "a-fe-2"), "a-fe-0").back("a-fe-1", "a-fe-2") }
	judge(t, trace.Invariant{Name: "quorum"}, []example{
		{"after faults", afterFaults(), pass, ""},
		{"after deletions", afterDeletions(), fail, "1 of 3 voters up"},
	})
	judge(t, trace.Invariant{Name: "no-restart"}, []example{
		{"after faults", afterFaults(), pass, ""},
		{"with all others up", exits(swap(), "a-fe-2"), fail, "a-fe-2: its process exited"},
		{"before it is scaled in", exits(patched(), "a-fe-2").step("patch").scaleIn("a-fe", 2).remove("", "a-fe-2"), pass, ""},
		{"after deletions", afterDeletions(), fail, "a-fe-0: its process exited: no majority"},
	})
}
