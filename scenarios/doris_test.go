//go:build real

package scenarios_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
)

// TestRealDoris plays preflights from the releases' own manifests, with the profile that is detected.
func TestRealDoris(t *testing.T) {
	for _, c := range []struct {
		name, file, from, to string
		want                 types.GomegaMatcher
	}{
		// The run also has a doubt, since a fresh twin stops at the same claim.
		{"D1 a claim that does not exist", "doris-disaggregated.yaml", "25.2.1", "25.3.0", And(
			Violate("no-restart"), HaveField("Restarts", ConsistOf(HaveField("Pod", "lake-ms-1"))),
			violation("converges", "tenant/lake meta-service: lake-ms-1 is not ready: PersistentVolumeClaim ms-log does not exist"),
			HaveField("String()", ContainSubstring("lake-ms-1 did not come back: PersistentVolumeClaim ms-log does not exist")))},
		{"the same release", "doris-cluster.yaml", "25.3.0", "25.3.0", And(Pass(), Uphold("quorum"), Restart())},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			fleet := harness.Fleet{Paths: []string{"testdata/" + c.file}, From: realRelease(t, "doris", c.from), To: realRelease(t, "doris", c.to)}
			s, err := fleet.Scenario(t.Context())
			g.Expect(s.Profile, err).To(Equal("doris"))
			run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{})
			g.Expect(run, err).To(c.want, run.String)
		})
	}
}

// TestRealDorisStatus plays D3: the status stays green while the FEs restart for a new image.
func TestRealDorisStatus(t *testing.T) {
	t.Parallel()
	newImage := &harness.Patch{Object: "DorisDisaggregatedCluster/tenant/lake", Merge: []byte(`{"spec":{"feSpec":{"image":"registry.test/doris:fe-3.0.4"}}}`)}
	run, err := harness.Run(t.Context(), harness.Scenario{
		Profile:    "doris",
		Releases:   map[string]string{"old": realRelease(t, "doris", "25.3.0")},
		Setup:      []harness.Step{{Operator: "old"}, {Apply: "testdata/doris-no-volume.yaml"}},
		Steps:      []harness.Step{{Patch: newImage}},
		Invariants: []harness.Invariant{{Name: "honest-status"}, {Name: "converges"}},
	}, harness.Options{})
	NewWithT(t).Expect(run, err).To(And(
		violation("honest-status", "status.clusterHealth.health is green in the middle of its rollout"),
		Uphold("converges"), Restart("lake-fe-0", "lake-fe-1", "lake-fe-2")), run.String)
}
