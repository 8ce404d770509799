package plan_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/clusters/binaries"
	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/dump"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const profileHead = "apiVersion: rolldrill/v1\nkind: Profile\nname: test\n"

var files = fstest.MapFS{
	"cluster.yaml":  {Data: []byte("{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {name: sr}}")},
	"misspelt.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dta: {}}")},
	"widget.yaml":   {Data: []byte("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")},
	"pausable.yaml": {Data: []byte(profileHead + "resources: [StarRocksCluster]\npause: {annotation: paused}")},
	"hooked.yaml":   {Data: []byte(profileHead + "resources: [StarRocksCluster]\nhooks: [{pre: pause}]")},
	"elected.yaml":  {Data: []byte(profileHead + "resources: [StarRocksCluster]\ncomponents: [{name: db, selector: {a: b}}]\nleader: {component: db, name: '\"db-0\"'}")},
	"foreign.yaml":  {Data: []byte(profileHead + "resources: [Widget]")},
}

// upgrade returns a scenario that is valid if its steps are.
func upgrade(steps ...plan.Step) plan.Scenario {
	return plan.Scenario{
		Profile:    "starrocks",
		Releases:   map[string]string{"old": "builtin:starrocks@1", "new": "builtin:starrocks@2"},
		Setup:      []plan.Step{{Operator: "old"}, {Apply: "cluster.yaml"}},
		Steps:      steps,
		Invariants: []trace.Invariant{{Name: "no-restart"}},
		Origin:     plan.Origin{Files: files},
	}
}

func withProfile(profile string, steps ...plan.Step) plan.Scenario {
	s := upgrade(steps...)
	s.Profile = profile
	return s
}

func withInvariants(invariants ...trace.Invariant) plan.Scenario {
	s := upgrade(swap)
	s.Invariants = invariants
	return s
}

func edited(edit func(*plan.Scenario)) plan.Scenario {
	s := upgrade(swap)
	edit(&s)
	return s
}

var (
	swap      = plan.Step{Operator: "new"}
	doNothing = plan.Step{Do: func(context.Context, client.Client) error { return nil }}
	tool      = plan.Step{Exec: &plan.Exec{Release: "new", Command: []string{"migrate"}}}
)

func fault(spec trace.FaultSpec) plan.Step { return plan.Step{Fault: &spec} }

func patch(object, merge string) plan.Step {
	return plan.Step{Patch: &plan.Patch{Object: object, Merge: json.RawMessage(merge)}}
}

func mustPlan(t *testing.T, s plan.Scenario) *plan.Plan {
	t.Helper()
	p, problems := plan.New(t.Context(), s, plan.Options{})
	NewWithT(t).Expect(problems).To(BeEmpty())
	return p
}

// expectProblems requires that the problems, in order, begin with the wanted texts.
func expectProblems(t *testing.T, s plan.Scenario, backend plan.Backend, want []string) {
	t.Helper()
	g := NewWithT(t)
	p, problems := plan.New(t.Context(), s, plan.Options{Backend: backend})
	g.Expect(problems).To(HaveLen(len(want)))
	for i := range want {
		g.Expect(problems[i]).To(HavePrefix(want[i]))
	}
	g.Expect(p == nil).To(Equal(len(want) > 0), "there is a plan only if there is no problem")
}

func describe(steps []drill.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, step.Action+" "+step.Target)
	}
	return lines
}

func TestValidSteps(t *testing.T) {
	idempotent := func(of string, steps ...plan.Step) plan.Scenario {
		s := upgrade(steps...)
		s.Invariants = []trace.Invariant{{Name: "idempotent", Of: of}}
		return s
	}
	for name, c := range map[string]struct {
		scenario plan.Scenario
		want     []string
	}{
		"install and swap": {upgrade(plan.Step{Install: "new"}, swap), []string{"install new", "operator new"}},
		"patch and delete": {
			upgrade(patch("StarRocksCluster/sr", `{"spec":{}}`), plan.Step{Delete: "Pod/default/any"}),
			[]string{"patch StarRocksCluster/sr", "delete Pod/default/any"},
		},
		"a copy exists": {
			upgrade(plan.Step{Apply: "cluster.yaml", Copies: 2}, plan.Step{Delete: "StarRocksCluster/default-2/sr"}),
			[]string{"apply cluster.yaml", "delete StarRocksCluster/default-2/sr"},
		},
		"a Go function may create anything": {
			upgrade(doNothing, plan.Step{Delete: "StarRocksCluster/default/other"}),
			[]string{"do steps[0]", "delete StarRocksCluster/default/other"},
		},
		"pause and resume": {
			withProfile("pausable.yaml", plan.Step{Pause: "sr"}, plan.Step{Resume: "StarRocksCluster/default/sr"}),
			[]string{"pause sr", "resume StarRocksCluster/default/sr"},
		},
		"a pod gets its namespace": {
			upgrade(fault(trace.FaultSpec{Unready: "sr-fe-0"}), plan.Step{Heal: "sr-fe-0"}, plan.Step{Heal: "all"}),
			[]string{"fault unready default/sr-fe-0", "heal sr-fe-0", "heal all"},
		},
		"a leader": {upgrade(plan.Step{Leader: "sr-fe-2"}), []string{"leader default/sr-fe-2"}},
		"faults with options": {
			upgrade(fault(trace.FaultSpec{HangSQL: "SET", Seconds: 1}), fault(trace.FaultSpec{FailAPI: "update pods/status", Code: 599, Times: 2})),
			[]string{"fault hangSQL SET", "fault failAPI update pods/status"},
		},
		"idempotent repeats a tool":        {idempotent("", tool), []string{"exec new migrate", "exec new migrate"}},
		"unless the scenario does so":      {idempotent("", tool, tool), []string{"exec new migrate", "exec new migrate"}},
		"or the invariant is about others": {idempotent("backup", tool), []string{"exec new migrate"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			steps := mustPlan(t, c.scenario).Steps
			g.Expect(steps[:2]).To(HaveEach(HaveField("Setup", true)))
			g.Expect(steps[2:]).To(HaveEach(HaveField("Setup", false)))
			g.Expect(describe(steps[2:])).To(Equal(c.want))
		})
	}
}

func TestAStatementsPasswordIsNotInItsStep(t *testing.T) {
	p := mustPlan(t, upgrade(plan.Step{SQL: &plan.SQL{Statement: "CREATE USER a IDENTIFIED BY 'hunter2'"}}))
	NewWithT(t).Expect(p.Steps[2].Target).To(HavePrefix("CREATE USER a IDENTIFIED BY '[masked"))
}

func TestAPreflightAddsControlsAndARollback(t *testing.T) {
	g := NewWithT(t)
	p := mustPlan(t, edited(func(s *plan.Scenario) { s.Origin.Preflight = &trace.Preflight{} }))
	g.Expect(describe(p.Steps)).To(HaveExactElements("operator old", "apply cluster.yaml", "operator old", "operator new"))
	g.Expect(p.Steps[2].Step).To(Equal(trace.Step{Action: "operator", Target: "old", Setup: true, For: trace.ForControl}))
	g.Expect(p.Epilogue).To(HaveExactElements(
		HaveField("Step", trace.Step{Action: "operator", Target: "new", Epilogue: true, For: trace.ForControl}),
		HaveField("Step", trace.Step{Action: "operator", Target: "old", Epilogue: true, For: trace.ForRollback})))
}

func TestInvariantsAddTheBuiltInKindsThatTheyRead(t *testing.T) {
	p := mustPlan(t, withInvariants(
		trace.Invariant{Name: "crd-safe"},
		trace.Invariant{Name: "objects-survive", Objects: []string{"Secret/default/s", "StarRocksCluster/default/sr"}},
		trace.Invariant{Name: "values-survive", Values: []trace.Value{{Object: "Service/s", Field: "spec.type"}}}))
	NewWithT(t).Expect(p.ExtraKinds).To(HaveExactElements("CustomResourceDefinition", "Secret", "Service"))
}

func TestMistakes(t *testing.T) {
	for name, c := range map[string]struct {
		scenario plan.Scenario
		want     []string
	}{
		"nothing at all": {plan.Scenario{}, []string{
			"profile: name a built-in profile", "steps: there is no step", "invariants: there is no invariant", "setup: no step starts an operator",
		}},
		"unknown profile":    {withProfile("starrock", swap), []string{`profile: unknown profile "starrock"`}},
		"undefined resource": {withProfile("foreign.yaml", swap), []string{"foreign.yaml:4: resources: no release defines it"}},
		"unbound release":    {upgrade(plan.Step{Operator: "nwe"}), []string{`steps[0].operator: unknown release "nwe"; did you mean "new"?`}},
		"a broken release excuses unknown kinds": {
			edited(func(s *plan.Scenario) { s.Releases["old"] = "builtin:starrocks@9" }),
			[]string{`releases.old: release "builtin:starrocks@9": unknown version`},
		},
		"start time": {
			edited(func(s *plan.Scenario) {
				s.Origin.Preflight = &trace.Preflight{StartSeconds: map[string]int{"": 1, "fe": 1, "db": 1}}
			}),
			[]string{`start time: unknown component "db"`},
		},

		"a leader that is no pod":  {upgrade(plan.Step{Leader: "a/b/c"}), []string{`steps[0].leader: "a/b/c": want`}},
		"a profile with no leader": {withProfile("pausable.yaml", plan.Step{Leader: "db-0"}), []string{"steps[0].leader: the profile has no leader"}},
		"a leader that is read":    {withProfile("elected.yaml", plan.Step{Leader: "db-0"}), []string{"steps[0].leader: the profile reads the leader"}},
		"catchUp with no database": {
			edited(func(s *plan.Scenario) {
				s.Profile, s.CatchUp = "pausable.yaml", &metav1.Duration{Duration: time.Minute}
			}),
			[]string{"catchUp: catchUp: only the replicas of a database"},
		},

		"no action":   {upgrade(plan.Step{}), []string{"steps[0]: a step needs one of"}},
		"two actions": {upgrade(plan.Step{Operator: "new", Heal: "all"}), []string{"steps[0]: a step takes one action, not operator and heal"}},
		"copies": {
			upgrade(plan.Step{Operator: "new", Copies: 2}, plan.Step{Apply: "cluster.yaml", Copies: -1}, plan.Step{Apply: "cluster.yaml", Copies: 10001}),
			[]string{"steps[0].copies: copies is 2", "steps[1].copies: copies is -1", "steps[2].copies: copies is 10001"},
		},
		"until nothing": {upgrade(plan.Step{Operator: "new", Until: &plan.Until{}}), []string{"steps[0].until: until: restarts is 0"}},
		"until in setup": {
			edited(func(s *plan.Scenario) { s.Setup[0].Until = &plan.Until{Restarts: 1} }),
			[]string{"setup[0].until: until belongs in steps"},
		},

		"missing file":     {upgrade(plan.Step{Apply: "absent.yaml"}), []string{`steps[0].apply: cannot read "absent.yaml"`}},
		"misspelt field":   {upgrade(plan.Step{Apply: "misspelt.yaml"}), []string{`misspelt.yaml:1: unknown field "dta"`}},
		"unknown kind":     {upgrade(plan.Step{Apply: "widget.yaml"}), []string{`widget.yaml:1: unknown kind "Widget"`}},
		"malformed object": {upgrade(plan.Step{Delete: "sr"}), []string{`steps[0].delete: "sr": want Kind/namespace/name`}},
		"never applied":    {upgrade(plan.Step{Delete: "StarRocksCluster/x"}), []string{"steps[0].delete: no earlier step applies it"}},
		"patch of a list":  {upgrade(patch("StarRocksCluster/sr", `[]`)), []string{"steps[0].patch.merge: merge: want a mapping"}},
		"patch off schema": {upgrade(patch("StarRocksCluster/sr", `{"spek":{}}`)), []string{`steps[0].patch:1: unknown field "spek"`}},
		"no way to pause":  {upgrade(plan.Step{Pause: "sr"}), []string{"steps[0].pause: the profile does not say how to pause"}},
		"pause a stranger": {withProfile("pausable.yaml", plan.Step{Pause: "x"}), []string{"steps[0].pause: no earlier step applies it"}},

		"no command":     {upgrade(plan.Step{Exec: &plan.Exec{}}), []string{"steps[0].exec: exec: there is no command"}},
		"no program":     {upgrade(plan.Step{Exec: &plan.Exec{Command: []string{"./absent"}}}), []string{`steps[0].exec: exec: "`}},
		"unbound tool":   {upgrade(plan.Step{Exec: &plan.Exec{Release: "x"}}), []string{"steps[0].exec.release: unknown release"}},
		"no statement":   {upgrade(plan.Step{SQL: &plan.SQL{Cluster: "a/b/c"}}), []string{"steps[0].sql: sql: there is no statement", `steps[0].sql.cluster: "a/b/c": want a cluster`}},
		"heal too early": {upgrade(plan.Step{Heal: "a"}, fault(trace.FaultSpec{Unready: "a"})), []string{`steps[0].heal: unknown fault "a"`}},
		"no database": {
			withProfile("pausable.yaml", plan.Step{SQL: &plan.SQL{Statement: "SELECT 1"}}, fault(trace.FaultSpec{KillAtSQL: 1})),
			[]string{"steps[0].sql: the profile has no database", "steps[1].fault: the profile has no database"},
		},

		"unknown invariant": {withInvariants(trace.Invariant{Name: "quorom"}), []string{`invariants[0]: unknown invariant "quorom"`}},
		"an invariant's object": {
			withInvariants(trace.Invariant{Name: "objects-survive", Objects: []string{"Secrit/s"}}),
			[]string{`invariants[0].objects[0]: unknown kind "Secrit"`},
		},
		"names of checks": {
			withInvariants(
				trace.Invariant{Custom: true}, trace.Invariant{Name: "quorum", Custom: true},
				trace.Invariant{Name: "mine", Custom: true}, trace.Invariant{Name: "mine", Custom: true}),
			[]string{`invariants[0]: name ""`, `invariants[1]: name "quorum"`, `invariants[3]: name "mine"`},
		},
	} {
		t.Run(name, func(t *testing.T) { expectProblems(t, c.scenario, plan.Backend{}, c.want) })
	}
}

func TestMistakesInFaults(t *testing.T) {
	var steps []plan.Step
	var want []string
	for i, c := range []struct {
		spec trace.FaultSpec
		want string
	}{
		{trace.FaultSpec{}, "fault: give one kind, such as unready, not 0"},
		{trace.FaultSpec{Unready: "a", Killed: "b"}, "fault: give one kind, such as unready, not 2"},
		{trace.FaultSpec{Killed: "a/b/c"}, `"a/b/c": want a pod`},
		{trace.FaultSpec{FailSQL: "("}, "fault: error parsing regexp"},
		{trace.FaultSpec{Unreachable: "api"}, "fault: unreachable: unknown value"},
		{trace.FaultSpec{Held: "a"}, "fault: held and hangSQL"},
		{trace.FaultSpec{HangSQL: "a", Seconds: -1}, "fault: held and hangSQL"},
		{trace.FaultSpec{Unready: "a", Seconds: 1}, "fault: held and hangSQL"},
		{trace.FaultSpec{KillAtWrite: -1}, "fault: killAtWrite counts from 1"},
		{trace.FaultSpec{StaleWatch: "Pods"}, `fault: staleWatch "Pods"`},
		{trace.FaultSpec{FailAPI: "eat pods"}, `fault: failAPI "eat pods"`},
		{trace.FaultSpec{FailAPI: "pods", Code: 399}, "fault: failAPI and failCall, and no others"},
		{trace.FaultSpec{FailAPI: "pods", Code: 600}, "fault: failAPI and failCall, and no others"},
		{trace.FaultSpec{FailAPI: "pods", Times: -1}, "fault: failAPI and failCall, and no others"},
		{trace.FaultSpec{HangCall: "GET"}, "the profile has no answers"},
		{trace.FaultSpec{Killed: "a", Times: 1}, "fault: failAPI and failCall, and no others"},
	} {
		steps = append(steps, fault(c.spec))
		want = append(want, fmt.Sprintf("steps[%d].fault: %s", i, c.want))
	}
	expectProblems(t, upgrade(steps...), plan.Backend{}, want)
}

func TestAMisspeltFieldIsReportedOnlyOnce(t *testing.T) {
	var decoded struct {
		Steps []struct {
			Fault *trace.FaultSpec `json:"fault"`
		} `json:"steps"`
	}
	s := upgrade(plan.Step{}, fault(trace.FaultSpec{}), plan.Step{})
	text := "steps:\n- operater: new\n- fault: {unredy: a}\n- {}\n"
	s.Origin.Document = input.ParseOne("s.yaml", []byte(text), &s.Origin.Problems)
	input.Decode(s.Origin.Document, &decoded, &s.Origin.Problems)
	expectProblems(t, s, plan.Backend{}, []string{
		`s.yaml:2: steps[0]: unknown field "operater"`, `s.yaml:3: steps[1].fault: unknown field "unredy"`, "s.yaml:4: a step needs one of",
	})
}

// releaseFolder returns a release called v2 that has one manifest. Its operator is never run.
func releaseFolder(t *testing.T, manifest string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "v2")
	content := fstest.MapFS{"operator": {Mode: 0o755}, "manifests/all.yaml": {Data: []byte(manifest)}}
	NewWithT(t).Expect(os.CopyFS(dir, content)).To(Succeed())
	return dir
}

func TestBackendRefusals(t *testing.T) {
	booted := plan.Backend{BootsCluster: true, Sandbox: true}
	unusedKruise := edited(func(s *plan.Scenario) { s.Releases["kruise"] = "builtin:kruise@1" })
	usedKruise := edited(func(s *plan.Scenario) {
		s.Releases["kruise"] = "builtin:kruise@1"
		s.Steps = append(s.Steps, plan.Step{Install: "kruise"})
	})
	withWebhook := edited(func(s *plan.Scenario) {
		s.Releases["new"] = releaseFolder(t, "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: w}}")
	})
	absent := filepath.Join(t.TempDir(), "kubeconfig")
	for name, c := range map[string]struct {
		scenario plan.Scenario
		backend  plan.Backend
		want     []string
	}{
		"real nodes can kill a pod": {upgrade(fault(trace.FaultSpec{Killed: "a"})), booted, nil},
		"but not make it unready":   {upgrade(fault(trace.FaultSpec{Unready: "a"})), booted, []string{"steps[0].fault: real nodes cannot play the fault unready a"}},
		"an unused release":         {unusedKruise, booted, nil},
		"in-place updates":          {usedKruise, booted, []string{"releases.kruise: real nodes cannot play builtin:kruise@1: its in-place"}},
		"webhooks":                  {withWebhook, booted, []string{"releases.new: real nodes cannot play v2: their API server cannot reach its webhooks"}},
		"a kubeconfig with all else": {
			upgrade(swap), plan.Backend{Kubeconfig: absent, BootsCluster: true, Binaries: binaries.Request{Version: "1.34"}},
			[]string{"Kubernetes 1.34: an attached cluster", "give either a kubeconfig", "kubeconfig " + absent},
		},
		"version and patience": {
			upgrade(swap), plan.Backend{Binaries: binaries.Request{Version: "new"}, Patience: -1},
			[]string{`kubernetes version "new"`, "patience -1ns"},
		},
		"FE pods on simulated nodes": {upgrade(swap), plan.Backend{FEPods: true, Sandbox: true}, []string{"FEs in pods need"}},
		"a real FE's leader":         {upgrade(plan.Step{Leader: "sr-fe-1"}), plan.Backend{FEContainer: true, Sandbox: true}, []string{"steps[0].leader: only the FE simulator"}},
		"an FE with no sandbox":      {upgrade(swap), plan.Backend{FEContainer: true}, []string{"profile: an FE container"}},
		"an FE with no database":     {withProfile("pausable.yaml", swap), plan.Backend{FEContainer: true, Sandbox: true}, []string{"profile: an FE container"}},
	} {
		t.Run(name, func(t *testing.T) { expectProblems(t, c.scenario, c.backend, c.want) })
	}
}

func TestTheFootprintLeavesOutTheDefaultNamespace(t *testing.T) {
	g := NewWithT(t)
	crds, namespaces := mustPlan(t, upgrade(plan.Step{Apply: "cluster.yaml", Copies: 2})).Footprint()
	g.Expect(crds).To(ContainElement("starrocksclusters.starrocks.com"))
	g.Expect(namespaces).To(ContainElements("default-1", "default-2"))
	g.Expect(namespaces).NotTo(ContainElement(BeElementOf("", "default")))
}

func TestTheDigestFollowsSettingsAndTools(t *testing.T) {
	g := NewWithT(t)
	script := filepath.Join(t.TempDir(), "script")
	digest := func(content, settings string) string {
		g.Expect(os.WriteFile(script, []byte(content), 0o755)).To(Succeed())
		sum, err := mustPlan(t, upgrade(plan.Step{Exec: &plan.Exec{Command: []string{script}}})).Digest([]byte(settings))
		g.Expect(err).NotTo(HaveOccurred())
		return sum
	}
	first := digest("one", "a")
	g.Expect(digest("one", "a")).To(Equal(first))
	g.Expect(digest("one", "b")).NotTo(Equal(first))
	g.Expect(digest("other", "a")).NotTo(Equal(first))
}

func TestHooksNeedSomethingThatAnswers(t *testing.T) {
	_, problems := plan.New(t.Context(), withProfile("hooked.yaml", swap), plan.Options{})
	NewWithT(t).Expect(problems).To(ConsistOf("hooked.yaml:5: hooks: hooks need a database or answers to be sent to"))
}

func TestResourcesThatWereNeverInAClusterGoThroughTheOldWebhooks(t *testing.T) {
	const (
		crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
		webhook = "\n---\n{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: defaults}}"
	)
	for _, c := range []struct{ manifests, metadata, second string }{
		{crd + webhook, "{name: w}", "operator"},
		{crd + webhook, "{name: w}, status: {phase: up}", "apply"},
		{crd, "{name: w}", "apply"},
	} {
		g, dir := NewWithT(t), t.TempDir()
		g.Expect(os.CopyFS(dir, fstest.MapFS{"operator": {Mode: 0o755}, "manifests/all.yaml": {Data: []byte(c.manifests)}})).To(Succeed())
		var problems input.Problems
		objects := input.ParseManifests("f", []byte("{apiVersion: example.com/v1, kind: Widget, metadata: "+c.metadata+"}"), &problems)
		s := withProfile("foreign.yaml", plan.Step{Operator: "old"})
		s.Releases = map[string]string{"old": dir}
		s.Setup = []plan.Step{{Install: "old"}, {Apply: plan.DumpFile}, {Operator: "old"}}
		s.Origin.Dump = dump.SelectProduct(objects, []string{"Widget"}, &problems)
		p, problems := plan.New(t.Context(), s, plan.Options{})
		g.Expect(problems).To(BeEmpty())
		g.Expect(p.Steps[1].Action).To(Equal(c.second), c.metadata)
	}
}
