package invariant_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var noRestart = trace.Invariant{Name: "no-restart"}

func tried(a trace.Attempt) trace.Event { return trace.Event{Attempt: &a} }

func dial(target string, port int) trace.Attempt {
	return trace.Attempt{By: operator, Kind: trace.AttemptDial, Target: target, Port: port}
}

func attempt(kind trace.AttemptKind, target, request string) trace.Attempt {
	return trace.Attempt{By: operator, Kind: kind, Target: target, Request: request}
}

func answered(a trace.Attempt) trace.Attempt {
	a.Answered = true
	return a
}

func TestAnUnansweredAttemptIsADoubt(t *testing.T) {
	pod, nodes := dial("Pod/ns/a-fe-0", 7000), attempt(trace.AttemptForbidden, "", "list nodes")
	byTool := pod
	byTool.By = "tool v2"
	epilogue := trace.Event{Step: &trace.Step{Action: "operator", Epilogue: true}}
	judge(t, noRestart, []example{
		{"a dial", swap().add(tried(pod)).add(tried(pod)), unsure, "operator v2 dialled Pod/ns/a-fe-0 on port 7000 2 times, and nothing answers there"},
		{"in setup", running("a").add(tried(nodes)).step("operator"), unsure, `tried "list nodes" once, and RBAC forbids it`},
		{"in the epilogue", swap().add(epilogue).add(tried(pod)), unsure, "7000"},
		{"answered", swap().add(tried(pod)).add(tried(nodes)).add(tried(pod)).add(tried(answered(pod))).add(tried(answered(nodes))), pass, ""},
		{"answered only before", swap().add(tried(pod)).add(tried(answered(pod))).add(tried(pod)), unsure, "7000 once"},
		{"another port answers", swap().add(tried(pod)).add(tried(answered(dial(pod.Target, 7001)))), unsure, "7000"},
		{"another pod answers", swap().add(tried(pod)).add(tried(answered(dial("Pod/ns/a-fe-1", 7000)))), unsure, "a-fe-0"},
		{"another program is answered", swap().add(tried(pod)).add(tried(answered(byTool))), unsure, "7000"},
		{"a violation stands", swap().add(tried(pod)).roll("a-fe"), fail, "7000"},
		{"of a later rolldrill", swap().add(tried(attempt("mount", "x", ""))), unsure, `"mount"`},
	})
}

func TestWhatAHarmlessEntryCovers(t *testing.T) {
	lookup := attempt(trace.AttemptLookup, "Stats.Example.com.", "")
	exec := attempt(trace.AttemptExec, "Pod/ns/a", "sh -c cat /var/run/a [x]\nexit")
	scale := attempt(trace.AttemptForbidden, "ns/a", "update statefulsets.apps/scale")
	for _, c := range []struct {
		entry   profile.Harmless
		attempt trace.Attempt
		want    bool
	}{
		{profile.Harmless{Port: 7000}, dial("Service/ns/a", 7000), true},
		{profile.Harmless{Port: 7000}, dial("Service/ns/a", 7001), false},
		{profile.Harmless{Name: "*.example.com"}, lookup, true},
		{profile.Harmless{Name: "example.com"}, lookup, false},
		{profile.Harmless{Name: "192.0.2.*"}, dial("192.0.2.1", 443), true},
		{profile.Harmless{Name: "*"}, dial("Pod/ns/a", 443), false},
		{profile.Harmless{Name: "*"}, exec, false},
		{profile.Harmless{Exec: "sh *"}, exec, true},
		{profile.Harmless{Exec: "*cat*[x]*"}, exec, true},
		{profile.Harmless{Exec: "sh"}, exec, false},
		{profile.Harmless{Exec: "sh*exit*exit"}, exec, false},
		{profile.Harmless{Exec: "*"}, scale, false},
		{profile.Harmless{Request: "statefulsets/scale"}, scale, true},
		{profile.Harmless{Request: "update statefulsets.apps/scale"}, scale, true},
		{profile.Harmless{Request: "get statefulsets/scale"}, scale, false},
		{profile.Harmless{Request: "statefulsets"}, scale, false},
		{profile.Harmless{Request: "statefulsets.apps.kruise.io/scale"}, scale, false},
		{profile.Harmless{Request: "nodes"}, attempt(trace.AttemptUnserved, "", "list nodes"), true},
		{profile.Harmless{Request: "nodes"}, attempt(trace.AttemptExec, "Pod/ns/a", "list nodes"), false},
		{profile.Harmless{}, lookup, false},
	} {
		s := swap().add(tried(c.attempt))
		s.Profile.Harmless = []profile.Harmless{c.entry}
		NewWithT(t).Expect(invariant.Judge(s.end(noRestart)).Verdict == pass).To(Equal(c.want), "%+v", c)
	}
}

func TestManyTenantsReadLikeOneAndTheEntryCanBePasted(t *testing.T) {
	for entry, ofTenant := range map[string]func(string) trace.Attempt{
		`port: 7000`:                        func(n string) trace.Attempt { return dial("Pod/t"+n+"/db-0", 7000) },
		`name: "192.0.2.*"`:                 func(n string) trace.Attempt { return dial("192.0.2."+n, 443) },
		`name: "db.*.svc.cluster.local"`:    func(n string) trace.Attempt { return attempt(trace.AttemptLookup, "db.t"+n+".svc.cluster.local.", "") },
		`request: "create serviceaccounts"`: func(n string) trace.Attempt { return attempt(trace.AttemptForbidden, "t"+n, "create serviceaccounts") },
		`exec: "cli -h * \"ping\""`:         func(n string) trace.Attempt { return attempt(trace.AttemptExec, "Pod/ns/"+n, "cli -h t"+n+` "ping"`) },
		`exec: "cli -a *"`:                  func(n string) trace.Attempt { return attempt(trace.AttemptExec, "Pod/ns/"+n, "cli -a [masked "+n+"]") },
	} {
		g, s := NewWithT(t), swap()
		for n := range 100 {
			s.add(tried(ofTenant(fmt.Sprint(n))))
		}
		recorded := s.end(noRestart)
		doubts := invariant.Judge(recorded).Doubts
		g.Expect(doubts).To(ConsistOf(And(MatchRegexp(" and 97 more .*100 times"), HaveSuffix("\nharmless:\n  - "+entry))))

		_, pasted, _ := strings.Cut(doubts[0], "add this to the profile:\n")
		g.Expect(yaml.UnmarshalStrict([]byte(pasted), &recorded.Profile)).To(Succeed())
		g.Expect(invariant.Judge(recorded).Verdict).To(Equal(pass), entry)
	}
}

func TestAttemptsComeBeforeOtherDoubts(t *testing.T) {
	g := NewWithT(t)
	cut := swap().add(tried(dial("Pod/ns/a-fe-0", 7000)))
	g.Expect(invariant.Judge(&cut.Trace).Doubts).To(HaveExactElements(ContainSubstring("7000"), ContainSubstring("stops before the end")))

	run := invariant.Judge(swap().add(trace.Event{Doubt: "it hung"}).add(tried(dial("Pod/ns/a-fe-0", 7000))).end(noRestart))
	g.Expect(run.Doubts).To(HaveExactElements(ContainSubstring("7000"), "it hung"))
	g.Expect(run.DoubtKinds).To(Equal(map[string]trace.DoubtKind{run.Doubts[0]: trace.DoubtAttempt}))
	g.Expect(run.String()).To(MatchRegexp("^INCONCLUSIVE  .*\nINCONCLUSIVE  operator v2 dialled"))
}
