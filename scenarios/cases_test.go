package scenarios_test

import (
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/scenarios"
)

var allPods = []string{"sr-fe-0", "sr-fe-1", "sr-fe-2", "sr-be-0", "sr-be-1", "sr-be-2", "sr-cn-0", "sr-cn-1"}

// A testCase is a scenario, and what its run must show.
type testCase struct {
	name     string
	scenario harness.Scenario
	want     types.GomegaMatcher
	flawed   bool
}

// libraryCases returns each scenario of the library as it is, and then with each of the flaws that it catches.
// A case is named after the scenario and its flaws, as in "slow-pod+impatient".
func libraryCases() []testCase {
	var cases []testCase
	for _, s := range scenarios.Library() {
		cases = append(cases, casesOf(s)...)
	}
	return cases
}

func casesOf(s harness.Scenario) []testCase {
	cases := []testCase{{name: s.Name, scenario: s, want: Pass()}}
	for _, flaws := range slices.Sorted(maps.Keys(catches[s.Name])) {
		c := testCase{scenario: s, want: catches[s.Name][flaws], flawed: true}
		c.scenario.Releases = maps.Clone(s.Releases)
		if strings.HasPrefix(flaws, "+") {
			c.name = s.Name + flaws
			c.scenario.Releases["new"] += flaws
		} else {
			c.name = s.Name + "+" + strings.TrimPrefix(flaws, "builtin:")
			c.scenario.Releases["new"] = flaws
		}
		cases = append(cases, c)
	}
	return cases
}

func fromLibrary(name string) harness.Scenario {
	all := scenarios.Library()
	return all[slices.IndexFunc(all, func(s harness.Scenario) bool { return s.Name == name })]
}

func patch(spec string) harness.Step {
	return harness.Step{Patch: &harness.Patch{Object: "StarRocksCluster/default/sr", Merge: []byte(`{"spec":` + spec + `}`)}}
}

func causedBy(cause string) types.GomegaMatcher {
	return HaveField("Restarts", HaveEach(HaveField("Causes", ContainElement(HaveSuffix(cause)))))
}

// doubted matches a run that is inconclusive for a given reason.
func doubted(reason string) types.GomegaMatcher {
	return And(BeInconclusive(), WithTransform(result.Run.String, ContainSubstring(reason)))
}

func violation(invariant, message string) types.GomegaMatcher {
	return HaveField("Invariants", ContainElement(And(
		HaveField("Name", invariant), HaveField("Violations", ContainElement(HaveField("Message", ContainSubstring(message)))))))
}

// catches maps each scenario to flaws of its new release, or to another release, and what the run must then show.
var catches = map[string]map[string]types.GomegaMatcher{
	"operator-upgrade": {
		"+late-prestop": And(Violate("no-restart"), Uphold("quorum"), Restart(allPods...), causedBy("].lifecycle.preStop.exec.command")),
		"+env-order+empty-affinity+edits-annotations": And(Violate("spec-untouched"),
			Restart(allPods...), causedBy("].env reordered"), causedBy("spec.affinity nil became {}")),
		"+new-probe+hashes-empty": And(Violate("no-restart"), causedBy("readinessProbe.failureThreshold"), causedBy("placement-hash]")),
		"+lacks-verb":             violation("no-rejected-writes", "was refused (403) to update statefulsets"),
		"+immutable-field":        Violate("no-rejected-writes"),
		"+recreates-workload":     And(Violate("objects-survive"), Uphold("no-restart")),
	},
	"operator-upgrade-two-clusters": {
		"+new-prestop": And(Violate("no-overlap"), Uphold("quorum")),
	},
	"fe-down-during-operator-upgrade": {
		"+new-prestop": And(Pass(), Restart(allPods...)),
		"+new-prestop+ignores-health": And(violation("quorum", "1 of 3 voters up"), Uphold("converges"),
			HaveField("Restarts", ContainElement(HaveField("Causes", ConsistOf("its process exited: it led, and lost its majority"))))),
	},
	"image-upgrade": {
		"+rolls-together+restarts-twice": And(Violate("order"), Violate("restart-once"), Uphold("quorum")),
		"+all-at-once+skips-fe":          And(Violate("max-unavailable"), Violate("converges")),
	},
	"image-downgrade": {
		"+rolls-together": Violate("order"),
	},
	"first-deployment": {"+starts-together": violation("order", "was started before fe was up")},
	"upgrade-hooks": {
		"+no-hooks+edits-annotations": And(violation("hooks", "no hook ran"), Violate("spec-untouched"), Uphold("settings-restored")),
		"+late-hooks+restores-2000": And(violation("hooks", "was not sent before sr-be-2 went down"),
			violation("settings-restored", "tablet_sched_max_scheduling_tablets ends at 2000, but was 10000")),
	},
	"downgrade-hooks": {"+sets-once": And(violation("hooks", "was not in force while sr-be-2 was down"), Uphold("settings-restored"))},
	"be-upgrade-hooks": {"+no-post-hook": And(violation("hooks", "had no post-hook"), Violate("settings-restored")),
		"+undoes-early": violation("hooks", "was not in force while sr-be-0 was down")},
	"leader-last": {"+leader-blind": And(violation("leader-last", "the leader sr-fe-1 restarted before"), Uphold("quorum"))},
	"revert-mid-upgrade": {
		"+forgets-on-revert": violation("settings-restored", "tablet_sched_disable_balance ends at true, but was false"),
	},
	"fe-unreachable-during-hooks": {"+ignores-hook-errors": Violate("max-unavailable")},
	"hook-statement-fails":        {"+no-post-hook": And(Violate("settings-restored"), Uphold("max-unavailable"))},
	"custom-hook-fails":           {"+ignores-hook-errors": Violate("max-unavailable")},
	"custom-hook-times-out":       {"+ignores-hook-errors": Violate("max-unavailable")},
	"image-never-ready":           {"+always-running": And(Violate("honest-status"), Uphold("converges"))},
	"fe-scale-in":                 {"+keeps-voters": And(violation("quorum", "2 of 5 voters up, needs 3"), Violate("membership"))},
	"be-scale-in":                 {"+skips-drain": violation("membership", "sr-be-4 was scaled in undrained")},
	"cn-scale-in":                 {"+sorts-by-name": violation("membership", "dropped sr-cn-9, which was live")},
	"operator-restart":            {"+shuffles-env": And(Violate("no-restart"), causedBy("].env reordered"))},
	"slow-pod":                    {"+impatient": Violate("max-unavailable")},
	"status-call-fails":           {"+assumes-healthy": Violate("no-overlap")},
	"fix-for-broken-image":        {"+waits-for-all": violation("converges", "left owing a restart")},
	"crash-after-pre-hook":        {"+saves-late": violation("settings-restored", "ends at 0, but was 10000")},

	"fe-set-recreated": {
		"+ignores-volumes": And(violation("membership", "founded a new, empty cluster"), Violate("no-harm"), Uphold("converges")),
		"+ordered-ready":   And(violation("converges", "sr-fe-0 is not ready: it waits for a leader, which needs 2 of the 3"), Violate("no-harm")),
	},
	"fe-scale-in-and-out": {"+keeps-claims": And(
		violation("membership", "sr-fe-3 has a pod, but is not registered"), violation("converges", "kept its metadata"), Uphold("quorum"))},
	"chosen-leader":        {"+leader-blind": And(violation("leader-last", "the leader sr-fe-2 restarted before"), Uphold("quorum"))},
	"staged-image-upgrade": {"+skips-cn": violation("version-skew", "fe runs 3.4.0 while cn runs 3.3.0")},
	"be-patch-release":     {"+trusts-alive": violation("max-unavailable", "3 of 3 members down")},
	"fe-down-during-hooks": {"+trusts-set-error": violation("settings-restored", "tablet_sched_disable_balance ends at true, but was false")},
	"be-catch-up":          {"+ignores-tablets": And(violation("quorum", "replicas current, needs 2"), Uphold("max-unavailable"))},

	"hdfs-operator-upgrade":      {"builtin:hdfs@2": And(violation("no-overlap", "2 clusters roll at once"), Uphold("quorum"))},
	"hdfs-staged-upgrade":        {"+writes-paused": And(violation("paused-untouched", "HdfsCluster/default/b was paused"), Uphold("no-overlap"))},
	"hdfs-stop-and-start":        {"+stop-wins": Violate("paused-untouched")},
	"hdfs-paused-orphans":        {"+deletes-orphans": Violate("paused-untouched")},
	"hdfs-paused-across-new-crd": {"+new-schema": And(violation("converges", "default/b journalnode: left owing"), HaveField("Doubts", ContainElement(ContainSubstring("wrong type"))))},

	"matrixone-no-fileservice": {"+reorders-config": And(Violate("no-restart"), Uphold("config-valid"), causedBy("fileservice reordered"))},
	"matrixone-custom-cache":   {"+merges-cache": And(Restart("demo-dn-0"), causedBy("fileservice[S3].cache.remote-cache-enabled added"))},
	"matrixone-historical-config": {"builtin:matrixone@2": And(
		violation("config-valid", "fileservice[S3] and fileservice[SHARED] both mean SHARED"),
		violation("config-valid", "fileservice[ETL].data-dir is stale, as backend is MINIO"))},
	"matrixone-extra-entries":   {"+two-at-once": violation("quorum", "default/demo log: 1 of 3 voters up")},
	"matrixone-rollout-windows": {"builtin:matrixone@2": And(violation("no-overlap", "4 components roll at once"), Violate("order"))},
	"matrixone-rollback":        {"+two-at-once": And(Violate("max-unavailable"), causedBy(" removed"))},

	"storage-preflight":      {"+preflight-writes": Violate("read-only"), "+one-namespace": doubted("saw nothing of any cluster")},
	"storage-crd-set":        {"+half-applied": violation("crd-safe", "half applied")},
	"storage-stored-version": {"+skips-rewrite": violation("crd-safe", "StoragePool/default/c was not rewritten")},
	"storage-conversion": {
		"+lossy-conversion": violation("crd-safe", "StorageCluster/default/a lost fields as v1alpha1"),
		"+overwrites-ca":    violation("crd-safe", "removed the CA bundle"),
	},
	"storage-owners":         {"+retires-early": violation("objects-survive", "StatefulSet/default/a-node was deleted")},
	"storage-chart-prune":    {"+forgets-keep": violation("objects-survive", "DaemonSet/storage/csi-node was deleted by the installer")},
	"storage-long-name":      {"+name-in-label": violation("no-rejected-writes", "no more than 63")},
	"storage-name-collision": {"+joins-names": violation("converges", "fought over by StoragePool/default/b-c and StoragePool/default/c")},
	"storage-key-prefix":     {"+forgets-key": violation("values-survive", "was 4Mi, and metadata.annotations[read-ahead] is now default")},
	"storage-killed-run":     {"+resumes-partly": violation("idempotent", "wrote on its second run")},
}
