//go:build real

package scenarios_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

func sql(format string, arguments ...any) harness.Step {
	return harness.Step{SQL: &harness.SQL{Statement: fmt.Sprintf(format, arguments...)}}
}

// alterSystem sends a statement about the member in a pod, such as "DROP FOLLOWER".
func alterSystem(action, component string, ordinal, port int) harness.Step {
	return sql(`ALTER SYSTEM %s "sr-%s-%d.sr-%[2]s-search.default.svc.cluster.local:%[4]d"`, action, component, ordinal, port)
}

// balancing sets the four settings of the upgrade guide.
func balancing(scheduling, moving, disabled string) []harness.Step {
	const set = `ADMIN SET FRONTEND CONFIG (%q = %q)`
	return []harness.Step{
		sql(set, "tablet_sched_max_scheduling_tablets", scheduling), sql(set, "tablet_sched_max_balancing_tablets", moving),
		sql(set, "disable_balance", disabled), sql(set, "disable_colocate_balance", disabled),
	}
}

// TestRealStarRocksIsNotBlamedForValidChanges holds ordinary, correct changes to every invariant that the profile supports, but no-restart.
func TestRealStarRocksIsNotBlamedForValidChanges(t *testing.T) {
	invariants := []string{
		"quorum", "max-unavailable", "restart-once", "order", "version-skew", "version-path", "leader-last", "hooks", "settings-restored",
		"membership", "honest-status", "spec-untouched", "no-rejected-writes", "objects-survive", "converges", "no-harm",
	}
	staged := func(tag string) []harness.Step {
		return []harness.Step{
			patch(`{"starRocksBeSpec":{"image":"be:` + tag + `"},"starRocksCnSpec":{"image":"cn:` + tag + `"}}`),
			patch(`{"starRocksFeSpec":{"image":"fe:` + tag + `"}}`),
		}
	}
	fes := func(replicas int) harness.Step {
		return patch(fmt.Sprintf(`{"starRocksFeSpec":{"replicas":%d}}`, replicas))
	}
	unready := func(pod string) harness.Step { return harness.Step{Fault: &harness.Fault{Unready: pod}} }
	const plain, onClaims = "library/manifests/starrocks-3.3.yaml", "library/manifests/starrocks-claims.yaml"
	for _, c := range []struct {
		name, manifest string
		steps          []harness.Step
	}{
		{"a patch release", plain, staged("3.3.1")},
		{"a minor release, by the upgrade guide", plain, slices.Concat(
			balancing("0", "0", "true"), staged("3.4.0")[:1], balancing("10000", "500", "false"), staged("3.4.0")[1:])},
		{"FE grows after a setting has changed", plain, append(balancing("0", "0", "true"), fes(5))},
		{"FE shrinks by the operator's guide", onClaims, []harness.Step{fes(4), alterSystem("DROP FOLLOWER", "fe", 3, 9010), fes(3)}},
		{"FE stops and starts", onClaims, []harness.Step{fes(0), fes(3)}},
		{"an FE gets a new claim", onClaims, []harness.Step{{Delete: "PersistentVolumeClaim/default/fe-meta-sr-fe-0"}, {Delete: "Pod/default/sr-fe-0"}}},
		{"faults cost the leader its majority", plain, []harness.Step{unready("sr-fe-1"), unready("sr-fe-2")}},
		{"a BE is decommissioned", plain, []harness.Step{
			patch(`{"starRocksBeSpec":{"replicas":4}}`), alterSystem("DECOMMISSION BACKEND", "be", 3, 9050), patch(`{"starRocksBeSpec":{"replicas":3}}`)}},
		{"CN is removed", plain, []harness.Step{
			patch(`{"starRocksCnSpec":null}`), alterSystem("DROP COMPUTE NODE", "cn", 0, 9050), alterSystem("DROP COMPUTE NODE", "cn", 1, 9050)}},
		{"the cluster is made anew", plain, []harness.Step{{Delete: "StarRocksCluster/default/sr"}, {Apply: plain}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := starRocks(invariants, c.steps...)
			s.Releases["old"] = realRelease(t, "starrocks", "v1.11.5")
			s.Setup[1].Apply = c.manifest
			run, err := harness.Run(t.Context(), s, harness.Options{})
			NewWithT(t).Expect(run, err).To(Pass(), run.String)
		})
	}
}
