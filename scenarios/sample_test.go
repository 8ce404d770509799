package scenarios_test

import (
	"context"
	"os"
	"reflect"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// The sample is what `make test` plays live: few runs that between them use every step, fault and stand-in.

// sampledFromLibrary names cases of the library, each with what it is in the sample for.
var sampledFromLibrary = []string{
	"leader-last",                 // unready and heal
	"slow-pod",                    // held
	"fix-for-broken-image",        // neverReady
	"fe-unreachable-during-hooks", // unreachable
	"status-call-fails",           // failSQL
	"crash-after-pre-hook",        // killAtSQL
	"downgrade-hooks",             // sql
	"revert-mid-upgrade",          // until
	"be-scale-in+skips-drain",     // the drain of a member
	"chosen-leader",               // leader
	"be-catch-up",                 // catchUp
	"fe-set-recreated",            // claims, and an election
	"hdfs-staged-upgrade",         // pause and resume
	"matrixone-rollback",          // companions, and updates in place
	"storage-conversion",          // exec, and webhooks
}

func librarySample() []testCase {
	return slices.DeleteFunc(libraryCases(), func(c testCase) bool { return !slices.Contains(sampledFromLibrary, c.name) })
}

// starRocks returns a scenario with a running cluster.
func starRocks(invariants []string, steps ...harness.Step) harness.Scenario {
	s := harness.Scenario{
		Profile: "starrocks", Releases: map[string]string{"old": "builtin:starrocks@1"},
		Setup: []harness.Step{{Operator: "old"}, {Apply: "library/manifests/starrocks-3.3.yaml"}}, Steps: steps,
	}
	for _, name := range invariants {
		s.Invariants = append(s.Invariants, harness.Invariant{Name: name})
	}
	return s
}

func expectEqual(object, field, value string) harness.Step {
	return harness.Step{Expect: &harness.Expectation{Object: object, Field: field, Equals: []byte(value)}}
}

// furtherSample has what no scenario of the library uses.
func furtherSample() []testCase {
	newImage := patch(`{"starRocksBeSpec":{"image":"be:3.4.0"}}`)
	passingFaults := starRocks([]string{"hooks", "settings-restored", "restart-once", "no-rejected-writes", "converges"},
		harness.Step{Fault: &harness.Fault{Killed: "sr-fe-1"}},
		harness.Step{Fault: &harness.Fault{StaleWatch: "statefulsets"}},
		harness.Step{Fault: &harness.Fault{FailAPI: "update statefulsets", Code: 403, Times: 3}},
		harness.Step{Fault: &harness.Fault{KillAtWrite: 5}},
		newImage)

	hangingStatement := starRocks([]string{"hooks"}, harness.Step{Fault: &harness.Fault{HangSQL: "admin show", Seconds: 1}}, newImage)

	failingTool := starRocks([]string{"read-only"},
		harness.Step{Exec: &harness.Exec{Command: []string{"sh", "-c", "test -f ~/.kube/config && echo no luck; exit 4"}}})
	failingTool.Setup[1].Copies = 2

	deletePod := func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "sr-be-1"}})
	}
	deletions := starRocks([]string{"no-restart", "converges"}, harness.Step{Do: deletePod}, harness.Step{Delete: "Pod/default/sr-cn-0"})
	deletions.Setup = []harness.Step{{Install: "old"}, deletions.Setup[1], {Operator: "old"}}

	expecting := starRocks(nil,
		expectEqual("Namespace/default", "status.phase", `"Active"`),
		harness.Step{Patch: newImage.Patch, Until: &harness.Until{Restarts: 1}},
		expectEqual("StatefulSet/default/sr-be", "spec.template.spec.containers[0].image", `"be:3.4.0"`),
		expectEqual("StarRocksCluster/sr", "status.phase", `"running"`),
		harness.Step{Expect: &harness.Expectation{Object: "Secret/default/none", Absent: true}})
	onlyExpecting := starRocks(nil, expectEqual("StatefulSet/default/sr-be", "status.readyReplicas", "3"))

	return []testCase{
		{name: "expect looks at the middle of a rollout, which then goes on", scenario: expecting, want: And(
			Restart("sr-be-0", "sr-be-1", "sr-be-2"), HaveField("Doubts", BeEmpty()),
			HaveField("Invariants", ConsistOf(HaveField("Violations", ConsistOf(
				HaveField("Message", `StarRocksCluster/sr: status.phase is "reconciling", want "running"`))))))},
		{name: "expect is all that is judged", scenario: onlyExpecting, want: And(Pass(), Uphold("expect"))},
		{name: "the stand-in weathers every passing fault", scenario: passingFaults, want: And(
			Pass(), HaveField("Notes", ContainElement(HaveSuffix("was killed by a fault, and started again"))),
			HaveField("Restarts", ContainElement(And(HaveField("Pod", "sr-fe-1"), HaveField("Injected", true)))),
			WithTransform(injectedRefusals, Equal(3)))},
		{name: "a hanging statement loses its connection", scenario: hangingStatement,
			want: WithTransform(result.Run.String, And(ContainSubstring("no hook ran"), ContainSubstring("last got error 2013")))},
		{name: "a tool fails beside two copies", scenario: failingTool, want: And(
			BeInconclusive(), HaveField("Doubts", ConsistOf(HaveSuffix("no luck\n  exit status 4"))),
			HaveField("Timeline.Clusters", HaveExactElements(HaveField("Name", "default-1/sr"), HaveField("Name", "default-2/sr"))))},
		{name: "the user deletes pods of a cluster that is older than its operator", scenario: deletions,
			want: And(Pass(), Restart("sr-be-1", "sr-cn-0"))},
	}
}

// injectedRefusals counts the requests of a run that a fault answered.
func injectedRefusals(run result.Run) (int, error) {
	file, err := os.Open(run.Trace)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	recorded, err := trace.Read(file)
	if err != nil {
		return 0, err
	}
	return len(slices.DeleteFunc(recorded.Events, func(e trace.Event) bool { return e.Write == nil || !e.Write.Injected })), nil
}

func TestTheSampleUsesEveryStepAndFault(t *testing.T) {
	var steps, faults []reflect.Value
	for _, c := range slices.Concat(librarySample(), furtherSample()) {
		for _, step := range slices.Concat(c.scenario.Setup, c.scenario.Steps) {
			steps = append(steps, reflect.ValueOf(step))
			if step.Fault != nil {
				faults = append(faults, reflect.ValueOf(*step.Fault))
			}
		}
	}
	g := NewWithT(t)
	// No stand-in has a chart, so TestHelmInstallsAndUpgrades in package harness plays that step.
	g.Expect(unsetFields(steps)).To(ConsistOf("Helm"), "no step of the sample has these")
	// No stand-in calls its pods over HTTP or exec, so TestPodsAnswer in package harness plays those faults.
	g.Expect(unsetFields(faults)).To(ConsistOf("RefuseCall", "FailCall", "HangCall"), "no fault of the sample has these")
}

// unsetFields takes structs of one type, and names the fields that are set in none of them.
func unsetFields(structs []reflect.Value) []string {
	var names []string
	for _, field := range reflect.VisibleFields(structs[0].Type()) {
		if !slices.ContainsFunc(structs, func(v reflect.Value) bool { return !v.FieldByIndex(field.Index).IsZero() }) {
			names = append(names, field.Name)
		}
	}
	return names
}

func TestTheSampleRunsEveryStandIn(t *testing.T) {
	g, sample := NewWithT(t), librarySample()
	g.Expect(sample).To(HaveLen(len(sampledFromLibrary)), "a name of the sample is no case of the library")
	var releases []string
	for _, c := range sample {
		releases = append(releases, c.scenario.Releases["new"])
		releases = append(releases, storedTrace(t, c).Profile.Companions...)
	}
	for _, s := range standin.All() {
		g.Expect(releases).To(ContainElement(HavePrefix("builtin:" + s.Name + "@")))
	}
}
