package invariant_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const (
	pass   = result.Pass
	fail   = result.Fail
	unsure = result.Inconclusive
)

type example struct {
	name  string
	story *story
	want  result.Verdict
	// says is part of the explanation.
	says string
}

func swap() *story    { return running("a").step("operator") }
func patched() *story { return running("a").step("patch") }

// judge also holds each example to what is true of every invariant: arrival order means nothing,
// and with evidence missing a failure stands while nothing passes.
func judge(t *testing.T, spec trace.Invariant, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			g := NewWithT(t)
			whole := e.story.end(spec)
			run := invariant.Judge(whole)
			g.Expect(run.Invariants[0].Verdict).To(Equal(e.want), run.String)
			g.Expect(run.Verdict).To(Equal(e.want))
			g.Expect(run.String()).To(ContainSubstring(e.says))

			altered := *whole
			altered.Events = slices.Clone(whole.Events)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(altered.Events), func(i, j int) {
				altered.Events[i], altered.Events[j] = altered.Events[j], altered.Events[i]
			})
			for i := range altered.Events {
				altered.Events[i].Seq = i + 1
			}
			g.Expect(invariant.Judge(&altered).Verdict).To(Equal(e.want), "shuffled")

			for cut := range whole.Events {
				altered.Events = whole.Events[:cut]
				g.Expect(invariant.Judge(&altered).Verdict).To(BeElementOf(unsure, e.want.And(unsure)), "cut at %d", cut)
			}
			altered.Events = append(slices.Clone(whole.Events), trace.Event{Seq: len(whole.Events) + 1, Gap: "pods"})
			g.Expect(invariant.Judge(&altered).Verdict).To(Equal(e.want.And(unsure)), "with a gap")
		})
	}
}

func inPlace(s *story, pod string) *story {
	return s.edit(operator, pod, func(o *trace.Object) { o.Spec, o.Pod = json.RawMessage(podSpec("2.0")), &trace.Pod{} })
}

// surging adds a Deployment of one pod to a cluster's setup.
func surging() *story {
	return running("a").workload("Deployment", "a-be-proxy", "a", 1).back("a-be-proxy-x")
}

func TestNoRestart(t *testing.T) {
	judge(t, trace.Invariant{Name: "no-restart"}, []example{
		{"nothing happens", swap(), pass, ""},
		{"a roll", swap().image("2.0", "a-fe").roll("a-fe"), fail, "operator v2 changed StatefulSet a-fe (author: the operator)\n             spec.containers[db].image\n             - db:1.0\n             + db:2.0"},
		{"in place", inPlace(swap(), "a-be-0").ready("a-be-0", true), fail, "a-be-0 (in place)"},
		{"owing", swap().image("2.0", "a-fe"), fail, "left owing a restart: a-fe-0, a-fe-1, a-fe-2"},
		{"owing what the resource asks for", patched().spec(trace.ByScenario, `{"feImage":"db:2.0"}`), fail, "left owing"},
		{"a template that changes back in time", swap().image("2.0", "a-fe").image("1.0", "a-fe"), pass, ""},
		{"a template that changes back too late", swap().image("2.0", "a-fe").down("a-fe-2").image("1.0", "a-fe").back("a-fe-2"), fail, "+ db:2.0"},
		{"deleted for no reason", swap().remove(operator, "a-fe-1").back("a-fe-1"), fail, "deleted by operator v2 with no template change"},
		{"deleted by the scenario", running("a").step("delete").remove(trace.ByScenario, "a-fe-1").back("a-fe-1"), pass, ""},
		{"deleted by the scenario while owing", swap().image("2.0", "a-fe").remove(trace.ByScenario, "a-fe-1").back("a-fe-1"), fail, "restarted a-fe-1"},
		{"a fault", running("a").fault("a-fe-0").heal("a-fe-0"), pass, ""},
		{"scaled in, then out", patched().scaleIn("a-be", 2).remove("", "a-be-2").step("patch").scale("a-be", 3).back("a-be-2"), pass, ""},
		{"scaled in and out in one step", patched().scaleIn("a-be", 2).remove("", "a-be-2").scale("a-be", 3).back("a-be-2"), fail, "restarted a-be-2"},
		{"scaled in after a patch that asks for nothing", patched().scale("a-be", 2).remove("", "a-be-2"), fail, "removed and not replaced"},
		{"scaled in after an unclear patch", patched().spec(trace.ByScenario, `{}`).scale("a-be", 2).remove("", "a-be-2"), unsure, "ns/a be lost pods"},
		{"scaled in by an upgrade", swap().scale("a-be", 2).remove("", "a-be-2"), fail, "removed and not replaced"},
		{"replaced under another name", surging().step("operator").image("2.0", "a-be-proxy").back("a-be-proxy-y").remove("", "a-be-proxy-x"), fail, "+ db:2.0"},
		{"the write that would restart is refused", swap().answer("statefulsets", 403), unsure, "what would have followed is unknown"},
		{"no pods", running().step("operator"), unsure, "no pod matches"},
		{"a cluster with no pods", swap().create(trace.ByScenario, trace.Object{Kind: "DB", Name: "b", Custom: true}), unsure, "DB/ns/b never had a pod"},
	})
	rolled := func() *story { return swap().image("2.0", "a-be").roll("a-be") }
	for allow, want := range map[string]result.Verdict{
		"be": pass, "fe": fail, "ns/a-be-*": pass, "a-be-[01]": fail, "spec.containers[db].image": pass, "spec.containers[db]": pass, "spec.containers[db].im": fail,
	} {
		judge(t, trace.Invariant{Name: "no-restart", Allow: []string{allow}}, []example{{"allow " + allow, rolled(), want, ""}})
	}
}

func TestRestartOnce(t *testing.T) {
	once := func() *story { return swap().image("2.0", "a-fe").roll("a-fe") }
	judge(t, trace.Invariant{Name: "restart-once"}, []example{
		{"once", once(), pass, ""},
		{"twice", once().image("3.0", "a-fe").roll("a-fe"), fail, "a-fe-2 restarted 2 times"},
		{"once for each of two changes", once().step("patch").image("3.0", "a-fe").roll("a-fe"), pass, ""},
		{"again after a heal", once().fault("a-be-0").heal("a-be-0").roll("a-fe"), fail, ""},
		{"twice under changing names", surging().step("operator").back("a-be-proxy-y").remove("", "a-be-proxy-x").back("a-be-proxy-z").remove("", "a-be-proxy-y"), fail, "2 times"},
	})
}

func TestQuorum(t *testing.T) {
	noVoters := swap()
	noVoters.Profile.Components[0].Selector["role"] = "typo"
	judge(t, trace.Invariant{Name: "quorum"}, []example{
		{"a bare majority", swap().roll("a-fe"), pass, ""},
		{"two terminating, though Ready", swap().down("a-fe-2", "a-fe-1").back("a-fe-2", "a-fe-1"), fail, "ns/a fe: 1 of 3 voters up, needs 2"},
		{"the next goes before the last is ready", swap().down("a-fe-2").pending("a-fe-2").down("a-fe-1"), fail, "a-fe-2 was already down"},
		{"on top of a fault", running("a").fault("a-fe-0").step("operator").down("a-fe-2"), fail, "a-fe-0 was already unready when a-fe-2 was deleted"},
		{"a fault on top of a restart", swap().down("a-fe-2").fault("a-fe-0"), fail, ""},
		{"faults alone", running("a").fault("a-fe-0", "a-fe-1"), pass, ""},
		{"only the faulty pod is replaced", running("a").fault("a-fe-0").step("operator").down("a-fe-0").pending("a-fe-0"), pass, ""},
		{"in place", inPlace(inPlace(swap(), "a-fe-0"), "a-fe-1"), fail, ""},
		{"pods that do not vote", swap().down("a-be-0", "a-be-1", "a-be-2"), pass, ""},
		{"one in each of two clusters", running("a", "b").step("operator").down("a-fe-0", "b-fe-0"), pass, ""},
		{"a new pod is no voter until it has been up", patched().scale("a-fe", 5).pending("a-fe-3").pending("a-fe-4").down("a-fe-0"), pass, ""},
		{"scaled in within the majority", patched().scaleIn("a-fe", 2).remove("", "a-fe-2"), pass, ""},
		{"scaled in past it", patched().scaleIn("a-fe", 1).remove("", "a-fe-2").remove("", "a-fe-1"), unsure, "deregistered"},
		{"no voters", noVoters, unsure, `voting component "fe"`},
	})
}

func TestMaxUnavailable(t *testing.T) {
	two := func() *story { return swap().down("a-be-2", "a-be-1") }
	judge(t, trace.Invariant{Name: "max-unavailable"}, []example{
		{"one at a time", swap().roll("a-be"), pass, ""},
		{"two", two(), fail, "ns/a be: 2 of 3 members down, the budget is 1"},
		{"scaling", patched().scaleIn("a-be", 1).down("a-be-2", "a-be-1"), pass, ""},
	})
	judge(t, trace.Invariant{Name: "max-unavailable", Max: new(2)}, []example{{"at the budget", two(), pass, ""}})
	judge(t, trace.Invariant{Name: "max-unavailable", Component: "fe"}, []example{{"another component", two(), pass, ""}})
	judge(t, trace.Invariant{Name: "max-unavailable", Max: new(0)}, []example{
		{"surge", surging().step("operator").back("a-be-proxy-y").remove("", "a-be-proxy-x"), pass, ""},
		{"no surge", surging().step("operator").pending("a-be-proxy-y").remove("", "a-be-proxy-x"), fail, ""},
	})
}

func TestNoOverlap(t *testing.T) {
	pair := func() *story { return running("a", "b").step("operator") }
	judge(t, trace.Invariant{Name: "no-overlap"}, []example{
		{"one after the other", swap().roll("a-be", "a-fe"), pass, ""},
		{"by one event", swap().down("a-be-0").pending("a-be-0").down("a-fe-0").ready("a-be-0", true), fail, "2 components roll at once"},
		{"a fault is no rollout", running("a").fault("a-be-0").step("operator").roll("a-fe"), pass, ""},
		{"in different clusters", pair().down("a-be-0", "b-fe-0"), pass, ""},
		{"a pod outside the profile", swap().workload("StatefulSet", "a-new", "a", 1).back("a-new-0").down("a-new-0"), unsure, "in no component"},
	})
	judge(t, trace.Invariant{Name: "no-overlap", Across: "clusters"}, []example{
		{"clusters in turn", pair().down("a-be-0", "a-fe-0").back("a-be-0", "a-fe-0").roll("b-be"), pass, ""},
		{"clusters together", pair().down("a-be-0", "b-fe-0"), fail, "2 clusters roll at once, the budget is 1: ns/a, ns/b"},
	})
	judge(t, trace.Invariant{Name: "no-overlap", Across: "clusters", Max: new(2)}, []example{{"at the budget", pair().down("a-be-0", "b-fe-0"), pass, ""}})
}

func TestOrder(t *testing.T) {
	emptyStage := swap()
	emptyStage.Profile.Order[0][0] = "cn"
	to := func(tag string) *story { return patched().image(tag, "a-be", "a-fe") }
	judge(t, trace.Invariant{Name: "order"}, []example{
		{"upgrade", to("1.10").roll("a-be", "a-fe"), pass, ""},
		{"upgrade, backwards", to("1.10").roll("a-fe", "a-be"), fail, "a-be-2 had yet to restart when a-fe-2 went down"},
		{"the last has not recovered", to("2.0").down("a-be-2").back("a-be-2").down("a-be-1").back("a-be-1").down("a-be-0").pending("a-be-0").roll("a-fe"), fail, "a-be-0 was still down"},
		{"the first stage never rolls", to("2.0").roll("a-fe"), fail, "was owing a restart"},
		{"downgrade", to("0.9").roll("a-fe", "a-be"), pass, ""},
		{"downgrade, backwards", to("0.9").roll("a-be", "a-fe"), fail, "in a downgrade"},
		{"no image change goes forward", swap().roll("a-fe", "a-be"), fail, ""},
		{"separate changes", patched().image("2.0", "a-fe").roll("a-fe").step("patch").image("2.0", "a-be").roll("a-be"), pass, ""},
		{"tags that say nothing", to("main").roll("a-be", "a-fe"), unsure, "upgrade or a downgrade"},
		{"tags that say nothing, wrong either way", to("main").down("a-be-0", "a-fe-0"), fail, ""},
		{"one stage has no pods", emptyStage, unsure, "fewer than two stages"},
	})
}

func TestSpecUntouched(t *testing.T) {
	annotate := func(by string) *story {
		return swap().edit(by, "a", func(o *trace.Object) { o.Annotations = map[string]string{"x.io/state": "busy"} })
	}
	judge(t, trace.Invariant{Name: "spec-untouched"}, []example{
		{"the user's edits", annotate(trace.ByScenario).spec(trace.ByScenario, `{"bes":4}`), pass, ""},
		{"spec", swap().spec(operator, `{"bes":4}`), fail, "spec.bes"},
		{"edited and put back", swap().spec(operator, `{"bes":4}`).spec(operator, `{"bes":3}`), fail, ""},
		{"annotation", annotate(operator), fail, "metadata.annotations[x.io/state]"},
		{"a CRD's default", swap().spec("", `{"bes":3,"tls":false}`), pass, ""},
		{"status", swap().edit(operator, "a", func(o *trace.Object) { o.Status = json.RawMessage(`{}`) }), pass, ""},
	})
}

func TestConverges(t *testing.T) {
	judge(t, trace.Invariant{Name: "converges"}, []example{
		{"a finished roll", swap().image("2.0", "a-fe").roll("a-fe"), pass, ""},
		{"a pod that stays unready", swap().down("a-fe-0").pending("a-fe-0"), fail, "a-fe-0 is not ready"},
		{"a pod that stays away", swap().remove("", "a-fe-0"), fail, "StatefulSet/ns/a-fe has 2 pods, wants 3"},
		{"a roll that never starts", swap().image("2.0", "a-fe"), fail, "left owing"},
		{"replicas ignored", patched().spec(trace.ByScenario, `{"bes":4}`), fail, "ns/a be has 3 pods, but spec.bes is 4"},
	})
}

func TestNoRejectedWrites(t *testing.T) {
	judge(t, trace.Invariant{Name: "no-rejected-writes"}, []example{
		{"conflicts", swap().answer("services", 409, 409, 409, 409), pass, ""},
		{"twice, then accepted", swap().answer("services", 422, 422, 200, 422, 200), pass, ""},
		{"three times", swap().answer("services", 422, 422, 422), fail, "operator v2 was refused (422) to update services/ns/x: no"},
		{"twice, and never again tried", swap().answer("services", 403, 403), unsure, "never succeeded"},
		{"events", swap().answer("events", 403, 403, 403), pass, "may not write Events"},
	})
}

func TestObjectsSurvive(t *testing.T) {
	with := func(kind string) *story {
		return running("a").create(operator, trace.Object{Kind: kind, Name: "x"}).step("operator")
	}
	emptied := func() *story {
		return patched().spec(trace.ByScenario, `{"bes":0}`).scale("a-be", 0).remove("", "a-be-2").remove("", "a-be-1").remove("", "a-be-0")
	}
	claimed := func(spec string) *story {
		s := running("a").spec(trace.ByScenario, `{"be":{"size":3}}`).step("patch").spec(trace.ByScenario, spec).scale("a-be", 2)
		s.Profile.Components[1].Replicas = "spec.be.size"
		return s.create("", trace.Object{Kind: "PersistentVolumeClaim", Name: "x", Owner: s.live["a-be-2"].UID}).remove("", "a-be-2").remove("", "x")
	}
	judge(t, trace.Invariant{Name: "objects-survive"}, []example{
		{"pods come and go", swap().roll("a-fe"), pass, ""},
		{"a workload is recreated", swap().remove(operator, "a-fe").workload("StatefulSet", "a-fe", "a", 3), fail, "StatefulSet/ns/a-fe was deleted by operator v2, and recreated"},
		{"a claim is terminating", with("PersistentVolumeClaim").down("x"), fail, "PersistentVolumeClaim/ns/x"},
		{"the scenario deletes the owner", swap().remove(trace.ByScenario, "a").remove("", "a-fe"), pass, ""},
		{"a workload goes with the pods that it was to lose", emptied().remove(operator, "a-be"), pass, ""},
		{"a claim goes with its pod, as the resource asks", claimed(`{"be":{"size":2,"policy":{"whenScaled":"Delete"}}}`), pass, ""},
		{"it asks that of another component", claimed(`{"be":{"size":2},"fe":{"policy":{"whenScaled":"Delete"}}}`), fail, "PersistentVolumeClaim/ns/x"},
		{"an object that is not named", with("Service").remove(operator, "x"), pass, ""},
	})
	judge(t, trace.Invariant{Name: "objects-survive", Objects: []string{"Service/ns/x"}}, []example{
		{"a named object stays", with("Service"), pass, ""},
		{"a named object goes", with("Service").remove(operator, "x"), fail, ""},
		{"a named object never was", swap(), unsure, "did not exist"},
	})
}

func TestTracesThatCannotPass(t *testing.T) {
	g := NewWithT(t)
	holed := swap().remove(operator, "a-fe-0").end(trace.Invariant{Name: "quorum"})
	holed.Events = slices.Delete(holed.Events, len(holed.Events)-3, len(holed.Events)-1)
	g.Expect(invariant.Judge(holed).Doubts).To(ConsistOf(ContainSubstring("altered")))
	g.Expect(invariant.Judge(swap().end(trace.Invariant{Name: "from-the-future"})).Verdict).To(Equal(unsure))
	g.Expect(invariant.Judge(swap().end(trace.Invariant{Name: "mine", Custom: true})).Verdict).To(Equal(unsure))
	g.Expect(invariant.Judge(swap().end()).Verdict).To(Equal(unsure))
}

func TestEachCauseNamesItsOwnWriter(t *testing.T) {
	s := swap().image("2.0", "a-fe").step("operator").edit("operator v3", "a-fe", func(o *trace.Object) {
		o.Spec = json.RawMessage(`{"template":{"metadata":{"labels":{"v":"3"}},"spec":` + podSpec("2.0") + `}}`)
	}).down("a-fe-2").back("a-fe-2")
	NewWithT(t).Expect(invariant.Judge(s.end()).Restarts).To(ConsistOf(And(
		HaveField("Cluster", "a"), HaveField("Component", "fe"),
		HaveField("Changes", []result.Change{
			{Path: "metadata.labels[v]", Kind: "added", New: "3", Object: "StatefulSet a-fe", By: "operator v3", Author: result.AuthorOperator},
			{Path: "spec.containers[db].image", Kind: "changed", Old: "db:1.0", New: "db:2.0", Object: "StatefulSet a-fe", By: operator, Author: result.AuthorOperator},
		}))))
}
