//go:build exhaustive

package harness_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

func hasFinding(kind string, severity result.Severity, more ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Findings", ContainElement(And(append(more, HaveField("Kind", kind), HaveField("Severity", severity))...)))
}

func TestTheWorstMomentOfAChartsUpgradeIsFoundAndRepeats(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const values = "set=habit=rolls,imageOfV2=queue:1.1.0"
	s := chartUpgrade(queueChart(t, "1.0.0", values), queueChart(t, "2.0.0", values), "quorum", "no-harm")
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: t.TempDir()})
	g.Expect(run, err).To(And(Uphold("quorum"), Violate("no-harm"), HaveField("Restarts", HaveLen(3))), run.String)
	g.Expect(run).To(hasFinding("quorum", result.Stop, HaveField("Message", ContainSubstring("during restart 2"))), run.String)
	g.Expect(harness.Check(saved(t, run)).Findings).To(Equal(run.Findings))

	details := run.Findings[0].Details
	worst, err := harness.Load(strings.TrimPrefix(details[len(details)-1], "repeat it: rolldrill run "))
	g.Expect(err).NotTo(HaveOccurred())
	again, err := harness.Run(t.Context(), worst, harness.Options{})
	g.Expect(again, err).To(And(Violate("no-harm"), hasFinding("quorum", result.Stop)), again.String)
}

func TestPreflightSaysWhenTheCRDsMatter(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	next := queueChart(t, "2.0.0", "", "image: {type: string}", "image: {type: string, default: 'queue:1.1.0'}")
	s, err := harness.Fleet{From: queueChart(t, "1.0.0", ""), To: next, Profile: queueProfile}.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{})
	g.Expect(run, err).To(hasFinding("crds", result.Caution, HaveField("Details", ContainElement(HavePrefix("only if it is: ")))), run.String)
	g.Expect(run.Restarts).To(And(HaveLen(3), HaveEach(HaveField("Changes", ConsistOf(HaveField("Author", result.AuthorCRD))))))
}

func TestAChartsEditDoesNotHideWhatItsCRDPrunes(t *testing.T) {
	const webhook = `conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: hook}}}}`
	for name, conversion := range map[string]string{"plain": "", "with a conversion webhook": webhook} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			next := queueChart(t, "2.0.0", "set=imageOfV2=queue:1.1.0", "habit: {type: string}", "", "scope: Namespaced", "scope: Namespaced\n  "+conversion)
			s := chartUpgrade(queueChart(t, "1.0.0", ""), next, "no-harm")
			s.Steps = []harness.Step{{Helm: "new"}}
			run, err := harness.Run(t.Context(), s, harness.Options{})
			NewWithT(t).Expect(run, err).To(hasFinding("api", result.Stop, HaveField("Message", "loses stored fields: spec.habit")), run.String)
		})
	}
}

func TestAnUpgradeThatHelmCannotMake(t *testing.T) {
	t.Parallel()
	s := chartUpgrade(queueChart(t, "1.0.0", ""), queueChart(t, "2.0.0", "set=selector=renamed"), "no-harm")
	run, err := harness.Run(t.Context(), s, harness.Options{})
	NewWithT(t).Expect(run, err).To(And(hasFinding("api", result.Stop), mentions("helm upgrade failed", "spec.selector", "immutable")), run.String)
}

func TestAChartTakesOverFromAFolderAndValuesAreTheUsers(t *testing.T) {
	t.Parallel()
	g, dir := NewWithT(t), t.TempDir()
	self, err := os.Executable()
	g.Expect(os.Symlink(self, dir+"/operator"), err).To(Succeed())
	manifests, err := os.ReadFile("testdata/queue/manifests.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	write(t, dir+"/manifests/all.yaml", string(manifests))
	write(t, dir+"/release.yaml", "env: {QUEUE_RELEASE: v1}")

	chart := queueChart(t, "1.0.0", "")
	s := chartUpgrade(dir, chart, "no-restart", "converges", "no-harm")
	s.Releases["smaller"] = chart + "set=brokers=2"
	queue := write(t, t.TempDir()+"/queue.yaml", "{apiVersion: example.com/v1, kind: Queue, metadata: {namespace: shop, name: orders}, spec: {brokers: 3}}")
	s.Setup = append(s.Setup, harness.Step{Apply: queue})
	s.Steps = append(s.Steps, harness.Step{Helm: "smaller"}, harness.Step{Operator: "old"})
	run, err := harness.Run(t.Context(), s, harness.Options{})
	g.Expect(run, err).To(And(Pass(), Restart()), run.String)
}
