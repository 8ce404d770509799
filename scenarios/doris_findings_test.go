//go:build real

package scenarios_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

// TestRealDorisFindings holds the advice of preflights to what these releases were measured to do.
func TestRealDorisFindings(t *testing.T) {
	byOperator := HaveField("Author", result.AuthorOperator)
	for _, c := range []struct {
		name, file, from, to string
		want                 types.GomegaMatcher
	}{
		{"D1 a claim that does not exist", "doris-disaggregated.yaml", "25.2.1", "25.3.0", And(
			Violate("no-harm"), HaveField("Advice", result.AdviceStop),
			finds(result.Stop, "reference", "PersistentVolumeClaim/tenant/ms-log", "does not exist", byOperator),
			finds(result.Stop, "restart", "StatefulSet/tenant/lake-ms", "is stuck: lake-ms-1 never becomes ready: PersistentVolumeClaim ms-log", byOperator))},
		{"D2 a restart at the next edit", "doris-cluster.yaml", "25.3.0", "25.5.3", And(
			Restart(), Uphold("no-harm"), HaveField("Advice", result.AdviceCaution),
			finds(result.Caution, "latent", "StatefulSet/tenant/dw-be", "restarts 3 pods at the next edit",
				And(byOperator, HaveField("Path", MatchRegexp(`^spec\.initContainers\[.*\]\.image$`)))))},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			fleet := harness.Fleet{Paths: []string{"testdata/" + c.file}, From: realRelease(t, "doris", c.from), To: realRelease(t, "doris", c.to)}
			s, err := fleet.Scenario(t.Context())
			g.Expect(err).NotTo(HaveOccurred())
			run, err := harness.Run(t.Context(), s.Preflight(nil), harness.Options{})
			g.Expect(run, err).To(c.want, run.String)
		})
	}
}
