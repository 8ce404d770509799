//go:build real

package scenarios_test

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

// realChart returns the reference of the chart that lies in a release's folder, with that release's operator.
func realChart(t *testing.T, product, version, options string) string {
	t.Helper()
	dir := realRelease(t, product, version)
	return "helm:" + filepath.Join(dir, "chart") + "?operator=" + filepath.Join(dir, "operator") + "&" + options
}

func chartPreflight(t *testing.T, from, to, values string) result.Run {
	t.Helper()
	g, options := NewWithT(t), "values=testdata/"+values
	s, err := harness.Fleet{From: realChart(t, "starrocks", from, options), To: realChart(t, "starrocks", to, options)}.Scenario(t.Context())
	g.Expect(s.Profile, err).To(Equal("starrocks"))
	run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{Dir: t.TempDir()})
	g.Expect(run.Doubts, err).To(BeEmpty(), run.String)
	return run
}

func changedBy(author result.Author, path string) types.GomegaMatcher {
	return HaveField("Changes", ContainElement(And(HaveField("Path", HaveSuffix(path)), HaveField("Author", author))))
}

func TestRealChartsH1AndH2(t *testing.T) {
	t.Parallel()
	g, run := NewWithT(t), chartPreflight(t, "v1.10.2", "v1.11.0", "values-pinned.yaml")
	g.Expect(run.Upgrade).To(Equal(&result.Upgrade{From: "kube-starrocks 1.10.2", To: "kube-starrocks 1.11.0", Helm: true}))
	g.Expect(run.Restarts).To(And(HaveLen(8), HaveEach(changedBy(result.AuthorOperator, "preStop.exec.command"))), run.String)
	g.Expect(run.Restarts).To(ContainElement(And(HaveField("Component", "fe"), changedBy(result.AuthorChart, "min_graceful_exit_time_second"))), run.String)

	g.Expect(run).To(And(Uphold("quorum"), Violate("no-harm")), run.String)
	lost := run.Findings[0]
	g.Expect(lost).To(And(HaveField("Kind", "quorum"), HaveField("Message", And(ContainSubstring("1 of 3"), ContainSubstring("during restart 2")))), run.String)
	worst, err := harness.Load(strings.TrimPrefix(lost.Details[len(lost.Details)-1], "repeat it: rolldrill run "))
	g.Expect(err).NotTo(HaveOccurred())
	for restarts, want := range map[int]types.GomegaMatcher{2: violation("quorum", "1 of 3 voters up"), 1: Uphold("quorum")} {
		worst.Steps[0].Until.Restarts, worst.Invariants = restarts, []harness.Invariant{{Name: "quorum"}}
		again, err := harness.Run(t.Context(), worst, harness.Options{})
		g.Expect(again, err).To(want, again.String)
	}
}

func TestRealChartsH3(t *testing.T) {
	t.Parallel()
	g, run := NewWithT(t), chartPreflight(t, "v1.11.4", "v1.11.5", "values-unpinned.yaml")
	g.Expect(run).To(Violate("no-restart"), run.String)
	g.Expect(run.Restarts).To(And(HaveLen(8), HaveEach(changedBy(result.AuthorChart, ".image"))), run.String)
}

// The chart's HAKeeper calls are turned off, since nothing answers them. A stand-in does their work.
func TestRealChartsM3(t *testing.T) {
	t.Parallel()
	options := "set=featureGates.cnLabel=false,featureGates.cnPool=false&program=kruise-controller-manager=none"
	run, err := harness.Run(t.Context(), harness.Scenario{
		Profile:  "matrixone",
		Releases: map[string]string{"old": realChart(t, "matrixone", "ce46628", options), "new": realChart(t, "matrixone", "3de66ab", options)},
		Setup:    []harness.Step{{Operator: "old"}, {Apply: "library/manifests/matrixone-fileservice.yaml"}}, Steps: []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "quorum"}, {Name: "converges"}, {Name: "restart-once"}},
	}, harness.Options{})
	NewWithT(t).Expect(run, err).To(And(Pass(), counted(9, 2), causedBy("metadata.annotations[matrixorigin.io/config-suffix]")), run.String)
}
