//go:build live

package harness_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// cacheScenario lays out a user's folder, with a release v1 and a v2 whose RBAC has the given verbs.
func cacheScenario(t *testing.T, verbs string) harness.Scenario {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(dir, os.DirFS("testdata/cache"))).To(Succeed())
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	manifests, err := os.ReadFile("testdata/cache/manifests/release.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	for version, verbs := range map[string]string{"v1": "watch, patch", "v2": verbs} {
		write(t, filepath.Join(dir, version, "operator"), "#!/bin/sh\nexec "+shellescape.Quote(self)+` "$@"`)
		write(t, filepath.Join(dir, version, "release.yaml"), "args: [extra]\nenv: {CACHE_IMAGE: 'cache:"+version+"'}")
		write(t, filepath.Join(dir, version, "manifests/all.yaml"), strings.Replace(string(manifests), "patch]", verbs+"]", 1))
	}
	s, err := harness.Load(filepath.Join(dir, "scenario.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func TestAnUnknownOperatorNeedsOnlyAProfile(t *testing.T) {
	t.Parallel()
	g, out := NewWithT(t), t.TempDir()
	run, err := harness.Run(t.Context(), cacheScenario(t, "watch, patch"), harness.Options{Dir: out})
	g.Expect(run, err).To(And(Violate("no-restart"), Violate("quorum"), Uphold("max-unavailable"), Uphold("objects-survive"), Uphold("converges")))
	shard := And(HaveField("InPlace", true), HaveField("Cluster", "c"), HaveField("Causes", ConsistOf("spec.containers[shard].image")),
		HaveField("Changes", ConsistOf(HaveField("By", "operator v2"))))
	g.Expect(run.Restarts).To(ConsistOf(shard, shard, shard, And(HaveField("InPlace", false), HaveField("Causes", ConsistOf("spec.containers[router].image")))))
	g.Expect(run.Notes).To(ContainElements(ContainSubstring("backdated"), ContainSubstring("reports no work queues")))
	g.Expect(os.ReadFile(filepath.Join(out, "operator-2.log"))).To(ContainSubstring("args [cache-system extra] service [127.1.7.7]"))
}

func TestAReleaseRunsUnderItsOwnRBAC(t *testing.T) {
	t.Parallel()
	run, err := harness.Run(t.Context(), cacheScenario(t, "watch"), harness.Options{})
	g := NewWithT(t)
	g.Expect(run, err).To(BeInconclusive())
	g.Expect(run.String()).To(And(ContainSubstring("operator v2 exited"), ContainSubstring(`cannot patch resource "services"`)))
}
