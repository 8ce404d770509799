package batch_test

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestWhatAPreflightAdvises(t *testing.T) {
	together := result.Tenant{WindowSeconds: 60, RollsWith: []string{"ns/b"}}
	for name, c := range map[string]struct {
		profile   string
		tenant    result.Tenant
		remarks   types.GomegaMatcher
		savesPlan bool
	}{
		"nothing to add":  {"matrixone", result.Tenant{WindowSeconds: 60}, BeEmpty(), false},
		"no start times":  {"matrixone", result.Tenant{}, ConsistOf(ContainSubstring("give --start-time")), false},
		"no pause switch": {"starrocks", together, ConsistOf(ContainSubstring("no pause switch")), false},
		"a staged plan":   {"matrixone", together, ConsistOf(HavePrefix("Staged plan: pause ns/b; upgrade")), true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			b := newFakeBatch(t, t.TempDir())
			b.adjust = func(_ harness.Scenario, run *result.Run) {
				run.Tenants = []result.Tenant{c.tenant}
				run.Restarts = []result.Restart{{Namespace: "ns", Cluster: "a"}, {Namespace: "ns", Cluster: "b"}}
			}
			s := upgrade("u").Scenario
			s.Profile = c.profile
			report, err := b.PlayPreflight(t.Context(), batch.Preflight{Upgrade: s, Command: "again"})
			g.Expect(report.Remarks, err).To(c.remarks)
			g.Expect(b.finished).To(ConsistOf(HaveField("Again", "again")))
			plans, err := filepath.Glob(filepath.Join(b.Out, "plan", "staged-upgrade.yaml"))
			g.Expect(len(plans) > 0, err).To(Equal(c.savesPlan))
		})
	}
}
