//go:build real

package scenarios_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

// realRelease finds a version, or a pull request by its number, under $ROLLDRILL_RELEASES.
func realRelease(t testing.TB, product, version string) string {
	t.Helper()
	root := os.Getenv("ROLLDRILL_RELEASES")
	if root == "" {
		t.Fatal("set ROLLDRILL_RELEASES to a folder laid out as <product>/<version>/{operator,manifests/}")
	}
	found, _ := filepath.Glob(filepath.Join(root, product, "*"+strings.TrimPrefix(version, "v")))
	if len(found) != 1 {
		t.Fatalf("want one folder for %s under %s/%s, found %q", version, root, product, found)
	}
	return found[0]
}

func everyRestartChanged(field, by string) types.GomegaMatcher {
	return HaveField("Restarts", HaveEach(HaveField("Changes", ConsistOf(And(HaveField("Path", HaveSuffix(field)), HaveField("By", by))))))
}

// finds matches a run that has a finding whose message holds a text, and of whose causes one matches.
func finds(severity result.Severity, kind, object, says string, cause types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Findings", ContainElement(And(
		HaveField("Severity", severity), HaveField("Kind", kind), HaveField("Object", object),
		HaveField("Message", ContainSubstring(says)), HaveField("Changes", ContainElement(cause)))))
}

// local rebases a library scenario on this folder, since one from the library reads only the library's files.
func local(s *harness.Scenario) {
	*s = harness.Scenario{Name: s.Name, Profile: s.Profile, Releases: s.Releases, CatchUp: s.CatchUp, Setup: s.Setup, Steps: s.Steps, Invariants: s.Invariants}
}

func also(spec string) func(*harness.Scenario) {
	return func(s *harness.Scenario) { s.Setup = append(s.Setup, patch(spec)) }
}

// TestRealStarRocks holds rolldrill to what these releases were measured to do.
func TestRealStarRocks(t *testing.T) {
	rich := func(s *harness.Scenario) {
		s.Setup[1].Apply = "testdata/rich.yaml"
		local(s)
	}
	const hooked = `{"upgradeHooks":{"predefined":["disable-tablet-clone","disable-balancer"]}}`
	threeToOne := func(s *harness.Scenario) {
		s.Setup, s.Steps = s.Setup[:2], []harness.Step{patch(`{"starRocksBeSpec":{"replicas":1}}`)}
	}
	stale := func(s *harness.Scenario) {
		also(`{"waitForFullRollout":true}`)(s)
		s.Steps = append([]harness.Step{{Fault: &harness.Fault{StaleWatch: "statefulsets"}}}, s.Steps...)
	}
	warehouse := func(s *harness.Scenario) {
		s.Setup[1].Apply = "testdata/warehouse.yaml"
		s.Steps = []harness.Step{{Patch: &harness.Patch{Object: "StarRocksWarehouse/default/wh1", Merge: []byte(`{"spec":{"template":{"replicas":1}}}`)}}}
		local(s)
	}
	autoscaled := func(s *harness.Scenario) {
		s.Setup[1].Apply = "testdata/autoscaled.yaml"
		s.Setup = append(s.Setup, harness.Step{Patch: &harness.Patch{Object: "StatefulSet/default/sr-cn", Merge: []byte(`{"spec":{"replicas":5}}`)}})
		s.Invariants = []harness.Invariant{{Name: "no-harm"}, {Name: "no-restart", Allow: []string{
			"spec.containers[fe].lifecycle.preStop", "spec.containers[cn].lifecycle.preStop"}}}
		local(s)
	}
	onEmptyDir := func(s *harness.Scenario) { s.Setup[1].Apply = "manifests/starrocks-3.3.yaml" }
	orderedReady := also(`{"starRocksFeSpec":{"podManagementPolicy":"OrderedReady"}}`)
	feFirst := func(s *harness.Scenario) { slices.Reverse(s.Steps) }
	firstLeads := func(s *harness.Scenario) { s.Setup[2].Leader = "default/sr-fe-0" }
	minReady := func(seconds string) func(*harness.Scenario) {
		return also(`{"starRocksBeSpec":{"minReadySeconds":` + seconds + `}}`)
	}
	preStop := func(component string) string {
		return `{"lifecycle":{"preStop":{"exec":{"command":["/opt/starrocks/` + component + `_prestop.sh"]}}}}`
	}
	pinned := also(`{"starRocksFeSpec":` + preStop("fe") + `,"starRocksBeSpec":` + preStop("be") + `,"starRocksCnSpec":` + preStop("cn") + `}`)
	pinnedAndEdited := func(s *harness.Scenario) {
		pinned(s)
		s.Steps = append(s.Steps, patch(`{"starRocksCnSpec":{"replicas":3}}`))
	}
	saysGo := And(HaveField("Advice", result.AdviceGo), HaveField("Findings", BeEmpty()))
	for _, c := range []struct {
		name, scenario, old, new string
		edit                     func(*harness.Scenario)
		want                     types.GomegaMatcher
	}{
		{"S1 patch release", "operator-upgrade", "v1.11.3", "v1.11.4", nil, And(Pass(), Restart(), saysGo)},
		{"S1 patch release, rich", "operator-upgrade", "v1.11.3", "v1.11.4", rich, And(Pass(), Restart(), saysGo)},
		{"same release", "operator-upgrade", "v1.11.0", "v1.11.0", rich, And(Pass(), Restart())},
		{"S2 new preStop", "operator-upgrade", "v1.10.2", "v1.11.0", nil, And(
			Violate("no-restart"), Uphold("quorum"), Restart(allPods...),
			everyRestartChanged("].lifecycle.preStop.exec.command", "operator v1.11.0"))},
		{"S3 two clusters", "operator-upgrade-two-clusters", "v1.10.2", "v1.11.0", nil, And(
			violation("no-overlap", "2 clusters roll at once"),
			violation("no-overlap", "default/sr: 3 components"), violation("no-overlap", "default/sr2: 3 components"))},
		{"S4 an FE is down", "fe-down-during-operator-upgrade", "v1.10.2", "v1.11.0", nil,
			violation("quorum", "default/sr fe: 1 of 3 voters up, needs 2")},
		{"S5 new images", "image-upgrade", "", "v1.11.5", nil, And(Violate("order"), Restart(allPods...))},
		{"S6 waitForFullRollout", "image-upgrade", "", "v1.11.5", also(`{"waitForFullRollout":true}`), Violate("order")},
		{"S6 with a stale watch", "image-upgrade", "", "v1.11.5", stale, Violate("order")},
		{"S7 writes in order", "image-upgrade", "", "704", nil, And(Violate("order"), Restart(allPods...))},
		{"S8 rollouts in order", "image-upgrade", "", "707", nil, And(Uphold("order"), Restart(allPods...))},
		{"S9 BE never ready", "image-never-ready", "", "707", nil, And(violation("honest-status", "status.phase is running"), Uphold("order"))},
		{"S10 hooks never run", "upgrade-hooks", "", "699", also(`{"starRocksFeSpec":` + hooked + `,"starRocksBeSpec":` + hooked + `}`),
			violation("hooks", "no hook ran")},
		{"S11 the wrong CN", "cn-scale-in", "", "v1.11.2", nil, violation("membership", "dropped sr-cn-9")},
		{"S11 the right CN", "cn-scale-in", "", "v1.11.3", nil, Pass()},
		{"S12 BE 3 to 1", "be-scale-in", "", "v1.11.5", threeToOne,
			And(violation("membership", "sr-be-1 was scaled in undrained"), violation("membership", "sr-be-2 was scaled in undrained"))},
		{"S13 a new default for replicas", "operator-upgrade", "v1.10.2", "v1.11.5", autoscaled, And(
			Violate("no-restart"), Violate("no-harm"),
			HaveField("Headline", "Upgrading v1.10.2 to v1.11.5 would cut sr's cn from 5 nodes to 1."),
			finds(result.Stop, "replicas", "StatefulSet/default/sr-cn", "goes from 5 replicas to 1, below its autoscaler's minimum of 3",
				HaveField("Origin", "the new CRD defaults spec.starRocksCnSpec.replicas to 1")))},
		{"S14 metadata on emptyDir", "fe-set-recreated", "", "v1.11.5", onEmptyDir,
			And(violation("membership", "founded a new, empty cluster"), HaveField("Advice", result.AdviceStop))},
		{"S14 and S15 on a claim, in parallel", "fe-set-recreated", "", "v1.11.5", nil, Pass()},
		{"S15 OrderedReady", "fe-set-recreated", "", "v1.11.5", orderedReady, violation("converges", "sr-fe-0 is not ready: it waits for a leader")},
		{"S16 FE a step before BE", "staged-image-upgrade", "", "v1.11.5", feFirst, violation("version-skew", "fe runs 3.4.0 while be runs 3.3.0")},
		{"S16 FE a step after BE", "staged-image-upgrade", "", "v1.11.5", nil, Pass()},
		{"S17 the last FE leads", "chosen-leader", "", "v1.11.5", nil, violation("leader-last", "the leader sr-fe-2 restarted before")},
		{"S17 the first FE leads", "chosen-leader", "", "v1.11.5", firstLeads, Pass()},
		{"S18 the old preStop commands", "operator-upgrade", "v1.10.2", "v1.11.5", pinned, And(Pass(), Restart())},
		{"S18 and an edit after it", "operator-upgrade", "v1.10.2", "v1.11.5", pinnedAndEdited, And(Pass(), Restart())},
		{"BEs do not catch up", "be-catch-up", "", "v1.11.5", nil, And(violation("quorum", "replicas current"), Uphold("max-unavailable"))},
		{"BEs wait too short to catch up", "be-catch-up", "", "v1.11.5", minReady("119"), violation("quorum", "replicas current")},
		{"BEs wait long enough to catch up", "be-catch-up", "", "v1.11.5", minReady("120"), Pass()},
		{"a warehouse shrinks", "cn-scale-in", "", "v1.11.5", warehouse, Pass()},
		{"FE 5 to 2", "fe-scale-in", "", "v1.11.5", nil, violation("quorum", "2 of 5 voters up")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := fromLibrary(c.scenario)
			s.Releases["new"] = realRelease(t, "starrocks", c.new)
			if c.old != "" {
				s.Releases["old"] = realRelease(t, "starrocks", c.old)
			}
			if c.edit != nil {
				c.edit(&s)
			}
			run, err := harness.Run(t.Context(), s, harness.Options{})
			g := NewWithT(t)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(run).To(c.want, run.String)
			g.Expect(run.Doubts).To(BeEmpty())
		})
	}
}

func TestRealMatrixOne(t *testing.T) {
	matrixOneAnswers(t, realRelease(t, "matrixone", "ce46628"), realRelease(t, "matrixone", "3de66ab"))
}

func TestRealKruise(t *testing.T) { kruiseStrategies(t, realRelease(t, "kruise", "v1.6.2")) }
