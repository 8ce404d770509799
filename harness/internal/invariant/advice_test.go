package invariant_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func older(s *story) *story {
	s.AllKinds = false
	return s
}

func TestNoHarm(t *testing.T) {
	judge(t, trace.Invariant{Name: "no-harm"}, []example{
		{"nothing happens", swapped(), pass, ""},
		{"a caution", swapped().image("2.0", "a-be").roll("a-be"), pass, ""},
		{"a stop", served().remove(operator, "a-svc"), fail, "is deleted"},
		{"a stop that is mended within the step", owned(served().remove(operator, "a-svc"), "Service", "a-svc", serviceSpec("be", "80", "")), pass, ""},
		{"a trace that lacks kinds", older(swapped()), unsure, "an older rolldrill"},
	})
}

func TestAdviceAndHeadline(t *testing.T) {
	const upgrading = "Upgrading v1 to v2 would "
	doubted := func(s *story) *story {
		return s.add(trace.Event{Doubt: "the operator exited. Read its log.\nlast line"})
	}
	rolled := func() *story { return swapped().image("2.0", "a-fe", "a-be").roll("a-fe", "a-be") }
	edited := func() *story { return swapped().spec(operator, `{"bes":3,"x":1}`) }
	for _, c := range []struct {
		name, invariant string
		story           *story
		advice          result.Advice
		headline        string
	}{
		{"safe", "quorum", swapped(), result.AdviceGo, upgrading + "restart no pod, and do no harm that the rehearsal can see."},
		{"a roll", "no-restart", rolled(), result.AdviceCaution, upgrading + "restart 6 pods of a."},
		{"a cut", "quorum", shrink(swapped(), "a-be"), result.AdviceStop, upgrading + "cut a's be from 3 nodes to 1."},
		{"a cut in two clusters", "quorum", shrink(shrink(upgrade(running("a", "b")), "b-be"), "a-be"), result.AdviceStop,
			upgrading + "cut a's be from 3 nodes to 1, and do the same to 1 other cluster."},
		{"a failure beside a finding", "order", rolled(), result.AdviceCaution, upgrading + "restart 6 pods of a, and fail the invariant order."},
		{"a failure alone", "spec-untouched", edited(), result.AdviceCaution, upgrading + "fail the invariant spec-untouched."},
		{"a doubt", "quorum", doubted(swapped()), result.AdviceUnknown, "The run cannot show what upgrading v1 to v2 would do: the operator exited."},
		{"a failure with a doubt", "no-restart", doubted(rolled()), result.AdviceUnknown,
			upgrading + "restart 6 pods of a, and the run cannot show what else: the operator exited."},
		{"a stop with a doubt", "quorum", doubted(shrink(swapped(), "a-be")), result.AdviceStop, upgrading + "cut a's be from 3 nodes to 1."},
		{"an inconclusive invariant", "matches-fresh", swapped(), result.AdviceUnknown,
			"The run cannot show what upgrading v1 to v2 would do: the trace has no fresh twin of ns/a."},
		{"an older trace", "quorum", older(swapped()), result.AdviceCaution, upgrading + "do no harm that the trace shows, but " +
			"an older rolldrill wrote this trace, which lacks budgets, autoscalers, Jobs and what CRDs did to resources."},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, run := NewWithT(t), invariant.Judge(c.story.end(trace.Invariant{Name: c.invariant}))
			g.Expect(run.Headline).To(Equal(c.headline))
			g.Expect(run.Advice).To(Equal(c.advice))
			g.Expect(run.Findings).NotTo(BeNil())

			finding.Withdraw(&run, "the disk is full")
			g.Expect(run.Advice == result.AdviceUnknown).To(Equal(c.advice != result.AdviceStop))
		})
	}
}

func tenantsLosingASecret(count int) *story {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("shop", i))
	}
	s := running(append(names, "a")...)
	names = append(names, "a")
	for _, name := range names {
		owned(s, "Secret", name+"-login", "")
		retemplate(s, operator, name+"-be", withVolume(`"secret":{"secretName":"`+name+`-login"}`)).roll(name + "-be")
	}
	upgrade(s)
	for _, name := range names {
		s.remove(operator, name+"-login").image("2.0", name+"-fe").roll(name + "-fe")
	}
	return s
}

func TestAHundredTenantsReadLikeOne(t *testing.T) {
	g, run := NewWithT(t), judged(tenantsLosingASecret(99))
	g.Expect(linesOf(run)).To(HaveExactElements(
		"stop reference Secret/ns/a-login is deleted, and pods cannot start without it",
		"caution restart StatefulSet/ns/a-fe restarts 300 pods: image changed"))
	g.Expect(run.Findings).To(HaveEach(And(HaveField("Objects", HaveLen(100)), HaveField("Clusters", HaveLen(100)))))
	g.Expect(run.Findings[0].Objects[0]).To(Equal(run.Findings[0].Object))
}

func BenchmarkFindings(b *testing.B) {
	for _, count := range []int{100, 400} {
		whole := tenantsLosingASecret(count).end(trace.Invariant{Name: "no-harm"})
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				invariant.Judge(whole)
			}
		})
	}
}

func TestEachCauseNamesItsAuthor(t *testing.T) {
	const (
		preStop = `"lifecycle":{"preStop":{"exec":{"command":["stop.sh"]}}}`
		mounted = `"volumes":[{"name":"v","configMap":{"name":"conf"}}]`
	)
	digested := func(s *story, digest, containers string) *story {
		return respec(s, operator, "a-be", `{"template":{"metadata":{"annotations":{"config-hash":"`+digest+`"}},"spec":{`+containers+`,`+mounted+`}}}`).roll("a-be")
	}
	newConfig := func(by string) *story {
		s := upgrade(digested(using(plainContainer), "111", plainContainer))
		return digested(refile(s, by, "conf", "db.conf:port=2", "db.conf:mode=x", "other=1"), "222", inContainer(preStop))
	}
	asked := func(by, spec string) *story { return swapped().spec(by, spec) }
	for _, c := range []struct {
		name  string
		story *story
		want  []string
	}{
		{"the operator alone", swapped().image("2.0", "a-be").roll("a-be"), []string{"spec.containers[db].image operator "}},
		{"the chart's image", asked(chart, `{"bes":3,"image":"db:2.0"}`).image("2.0", "a-be").roll("a-be"),
			[]string{"spec.containers[db].image chart the chart sets spec.image to db:2.0"}},
		{"the user's version", upgrade(running("a").spec(trace.ByScenario, `{"bes":3,"version":"1.0"}`)).spec(trace.ByScenario, `{"bes":3,"version":"2.0"}`).image("2.0", "a-be").roll("a-be"),
			[]string{"spec.containers[db].image user the scenario sets spec.version to 2.0"}},
		{"an unrelated edit", asked(chart, `{"bes":3,"workers":2}`).image("2.0", "a-be").roll("a-be"), []string{"spec.containers[db].image operator "}},
		{"the old operator only reacts", retemplate(asked(chart, `{"bes":3,"graceful":true}`), oldOperator, "a-be", inContainer(preStop)).roll("a-be"),
			[]string{"spec.containers[db].lifecycle.preStop.exec.command chart the chart sets spec.graceful to true"}},
		{"the chart's config", newConfig(chart), []string{
			"metadata.annotations[config-hash] chart the chart sets port in ConfigMap conf, db.conf to 2",
			"spec.containers[db].lifecycle.preStop.exec.command operator ", "port chart "}},
		{"the operator's config", newConfig(operator), []string{
			"metadata.annotations[config-hash] operator ", "spec.containers[db].lifecycle.preStop.exec.command operator ", "port operator "}},
		{"the CRD's size", shrink(reread(swapped(), `{"be":{"replicas":1},"bes":3}`), "a-be"),
			[]string{"spec.replicas crd the new CRD defaults spec.be.replicas to 1"}},
		{"a default that the chart's write stores", shrink(reread(swapped(), `{"be":{"replicas":1},"bes":3}`).spec(chart, `{"be":{"replicas":1},"bes":3,"x":1}`), "a-be"),
			[]string{"spec.replicas crd the new CRD defaults spec.be.replicas to 1"}},
		{"an equal number by chance", shrink(reread(swapped(), `{"bes":3,"retries":1}`), "a-be"), []string{"spec.replicas operator "}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, run := NewWithT(t), judged(c.story)
			var authors []string
			for _, change := range run.Findings[0].Changes {
				authors = append(authors, fmt.Sprintf("%s %s %s", change.Path, change.Author, change.Origin))
			}
			g.Expect(authors).To(Equal(c.want))
			if run.Findings[0].Kind == "restart" {
				g.Expect(run.Restarts[0].Changes).To(Equal(run.Findings[0].Changes))
			}
		})
	}
}

func TestAChartIsNotBlamedForEditingItsResource(t *testing.T) {
	judge(t, trace.Invariant{Name: "spec-untouched"}, []example{{"a new field", swap().spec(chart, `{"bes":3,"x":1}`), pass, ""}})
}
