//go:build real

package scenarios_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/remedy"
	"github.com/rolldrill/rolldrill/harness/result"
)

// remedies plays a fleet's preflight with a search for a fix. It returns the output folder, and the remarks.
func remedies(t *testing.T, fleet harness.Fleet) (out, remarks string) {
	t.Helper()
	g := NewWithT(t)
	upgrade, err := fleet.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	play := func(ctx context.Context, s harness.Scenario, options harness.Options) result.Run {
		// An error is also among the run's doubts.
		run, _ := harness.Run(ctx, s, options)
		return run
	}
	out = t.TempDir()
	run := play(t.Context(), upgrade.Preflight(nil), harness.Options{Dir: filepath.Join(out, "preflight")})
	g.Expect(run).To(Violate("no-restart"), run.String)
	offered, err := remedy.Offer(t.Context(), remedy.Request{Upgrade: upgrade, Run: run, Play: play, Out: out, Fix: true, Budget: 12})
	g.Expect(err).NotTo(HaveOccurred())
	return out, strings.Join(offered, "\n")
}

func playSaved(t *testing.T, out, file string) (result.Run, error) {
	t.Helper()
	s, err := harness.Load(filepath.Join(out, file))
	if err != nil {
		return result.Run{}, err
	}
	return harness.Run(t.Context(), s, harness.Options{})
}

func TestRealRemedies(t *testing.T) {
	g := NewWithT(t)
	out, remarks := remedies(t, harness.Fleet{
		From: realRelease(t, "starrocks", "v1.10.2"), To: realRelease(t, "starrocks", "v1.11.5"),
		Paths: []string{"library/manifests/starrocks-3.3.yaml", "library/manifests/starrocks-second.yaml"},
	})
	g.Expect(remarks).To(ContainSubstring(`Set spec.starRocksFeSpec.lifecycle.preStop.exec.command to ["/opt/starrocks/fe_prestop.sh"]`))
	g.Expect(playSaved(t, out, "fix/scenario.yaml")).To(And(Pass(), Uphold("no-restart"), Restart()))
	g.Expect(playSaved(t, out, "plan/staged-upgrade.yaml")).To(And(Pass(), Uphold("no-overlap"), Uphold("restart-once"), HaveField("Restarts", HaveLen(16))))
}

func TestPrometheusFix(t *testing.T) {
	g := NewWithT(t)
	s, err := harness.Load("prometheus/upgrade.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	file := filepath.Join(t.TempDir(), "alertmanager.yaml")
	g.Expect(os.WriteFile(file, []byte("{apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {name: a}, spec: {replicas: 2}}"), 0o644)).To(Succeed())
	out, remarks := remedies(t, harness.Fleet{From: s.Releases["old"], To: s.Releases["new"], Paths: []string{file}})
	const reloader = "quay.io/prometheus-operator/prometheus-config-reloader:v0.93.1"
	g.Expect(os.ReadFile(filepath.Join(out, "fix/alertmanager_default_a.patch.yaml"))).To(MatchYAML(`spec: {version: v0.33.1,
  containers: [{name: config-reloader, image: "`+reloader+`"}], initContainers: [{name: init-config-reloader, image: "`+reloader+`"}]}`), remarks)
}
