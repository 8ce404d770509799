//go:build exhaustive

package harness_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

func TestPreflightDescribesTenantsAndStagesThem(t *testing.T) {
	t.Parallel()
	g, plan := NewWithT(t), t.TempDir()+"/plan.yaml"
	s, err := harness.Fleet{Paths: []string{"../scenarios/library/manifests/hdfs.yaml"}, From: "builtin:hdfs@1", To: "builtin:hdfs@2"}.Scenario(t.Context())
	g.Expect(s.Profile, err).To(Equal("hdfs"))
	run, err := harness.Run(t.Context(), s.Preflight(map[string]time.Duration{"": time.Minute, "datanode": 2 * time.Minute}), harness.Options{})
	g.Expect(run, err).To(And(Violate("no-restart"), Uphold("stable-rendering"), HaveField("Restarts", HaveLen(15))))
	g.Expect(run.Tenants[0]).To(And(
		HaveField("Cluster", "a"), HaveField("RollsWith", ConsistOf("default/b")), HaveField("Overlaps", HaveLen(3)), HaveField("WindowSeconds", 240),
		HaveField("Components", ContainElement(And(
			HaveField("Name", "journalnode"), HaveField("Recreated", 3), HaveField("Rollback", 3), HaveField("Peak()", "1 of 3, quorum holds"))))))

	staged, possible := s.Staged(run)
	g.Expect(possible).To(BeTrue())
	g.Expect(staged.Save(plan)).To(Succeed())
	staged, err = harness.Load(plan)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(harness.Run(t.Context(), staged, harness.Options{})).To(And(Pass(), HaveField("Restarts", HaveLen(15))))
}

func TestPreflightTellsUnstableRenderingApart(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	s, err := harness.Fleet{Paths: []string{"testdata/cluster.yaml"}, From: "builtin:starrocks@1+shuffles-env", To: "builtin:starrocks@2"}.Scenario(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{})
	g.Expect(run, err).To(Violate("stable-rendering"))
	g.Expect(run.String()).To(ContainSubstring("default/sr fe restarts whenever the operator does: spec.containers[fe].env reordered"))
}
