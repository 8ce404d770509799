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
	timed := result.Tenant{WindowSeconds: 60}
	caused := []result.Finding{{Kind: "restart", Changes: []result.Change{{Path: "image"}}}}
	for name, c := range map[string]struct {
		tenant   result.Tenant
		findings []result.Finding
		remarks  types.GomegaMatcher
	}{
		"nothing to add":          {timed, []result.Finding{{Kind: "restart"}}, BeEmpty()},
		"no start times":          {result.Tenant{}, nil, ConsistOf(ContainSubstring("give --start-time"))},
		"a field is to blame":     {timed, caused, ConsistOf("To look for an edit that avoids this: again --fix")},
		"clusters roll, in doubt": {result.Tenant{WindowSeconds: 60, RollsWith: []string{"ns/b"}}, nil, ConsistOf(ContainSubstring("the preflight is in doubt"))},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			b := newFakeBatch(t, t.TempDir())
			b.adjust = func(_ harness.Scenario, run *result.Run) {
				run.Tenants, run.Findings, run.Doubts = []result.Tenant{c.tenant}, c.findings, []string{"cut short"}
				run.Restarts = []result.Restart{{Namespace: "ns", Cluster: "a"}}
			}
			report, err := b.PlayPreflight(t.Context(), batch.Preflight{Upgrade: upgrade("u").Scenario, Command: "again"})
			g.Expect(report.Remarks, err).To(c.remarks)
			g.Expect(b.finished).To(ConsistOf(HaveField("Again", "again")))
			g.Expect(filepath.Join(b.Out, "result.json")).To(BeARegularFile())
		})
	}
}
