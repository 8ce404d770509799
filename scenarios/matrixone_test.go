//go:build exhaustive || real

package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
)

func manifest(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifest.yaml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

// counted matches a run with this many restarts in place, and this many pods replaced.
func counted(inPlace, replaced int) types.GomegaMatcher {
	return WithTransform(func(run result.Run) map[bool]int {
		counts := map[bool]int{true: 0, false: 0}
		for _, r := range run.Restarts {
			counts[r.InPlace]++
		}
		return counts
	}, Equal(map[bool]int{true: inPlace, false: replaced}))
}

// matrixOneAnswers holds two releases to what the real ones were measured to do.
func matrixOneAnswers(t *testing.T, old, next string) {
	read := func(name string) string {
		text, err := os.ReadFile("library/manifests/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	none, all := read("matrixone.yaml"), read("matrixone-fileservice.yaml")
	oneGroup := strings.Replace(none, "  - name: ap\n", "  - name: ap\n    config: \"[[fileservice]]\\nname = 'S3'\\ns3.parallel-mode = '1'\"\n", 1)
	const suffix = "metadata.annotations[matrixorigin.io/config-suffix]"
	for _, c := range []struct {
		name, manifest string
		want           types.GomegaMatcher
	}{
		{"M1 no fileservice", none, And(Pass(), Restart())},
		{"M2 one CN group", oneGroup, And(counted(2, 1), HaveField("Restarts", HaveEach(And(
			HaveField("Pod", HavePrefix("demo-ap-cn-")), HaveField("Causes", ConsistOf(suffix, "fileservice[S3].s3.parallel-mode added"))))))},
		{"M3 everywhere", all, And(counted(9, 2), causedBy(suffix), causedBy(" added"))},
		{"M4 everywhere, below 1.3", strings.Replace(all, "operatorVersion: 1.3.0", "operatorVersion: 1.2.0", 1),
			And(counted(0, 11), causedBy("spec.volumes[config].configMap.name"), causedBy(" added"))},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run, err := harness.Run(t.Context(), harness.Scenario{
				Profile: "matrixone", Releases: map[string]string{"old": old, "new": next},
				Setup: []harness.Step{{Operator: "old"}, {Apply: manifest(t, c.manifest)}}, Steps: []harness.Step{{Operator: "new"}},
				Invariants: []harness.Invariant{
					{Name: "no-restart"}, {Name: "quorum"}, {Name: "converges"}, {Name: "config-valid"}, {Name: "restart-once"},
					{Name: "max-unavailable"}, {Name: "max-unavailable", Component: "cn", Max: new(0)},
				},
			}, harness.Options{})
			NewWithT(t).Expect(run, err).To(And(c.want, Uphold("quorum"), Uphold("converges"), Uphold("config-valid"), Uphold("restart-once"), Uphold("max-unavailable")), run.String)
		})
	}
}

func TestMatrixOneStandIn(t *testing.T) {
	matrixOneAnswers(t, "builtin:matrixone@1", "builtin:matrixone@2")
}

func TestCNPool(t *testing.T) {
	t.Parallel()
	const pool = `
apiVersion: core.matrixorigin.io/v1alpha1
kind: CNPool
metadata: {name: recent}
spec:
  deps: {logSet: {metadata: {name: demo}}}
  strategy: {scaleStrategy: {maxIdle: 2}}
  template: {image: "mo:2.0.0", operatorVersion: 1.3.0, config: "[[fileservice]]\nname = 'TMP'"}
`
	run, err := harness.Run(t.Context(), harness.Scenario{
		Profile: "matrixone", Releases: map[string]string{"old": "builtin:matrixone@1", "new": "builtin:matrixone@2"},
		Setup: []harness.Step{{Operator: "old"}, {Apply: "library/manifests/matrixone.yaml"}, {Apply: manifest(t, pool)}},
		Steps: []harness.Step{{Operator: "new"}}, Invariants: []harness.Invariant{{Name: "max-unavailable"}},
	}, harness.Options{})
	NewWithT(t).Expect(run, err).To(And(Pass(), counted(2, 0), HaveField("Restarts", HaveEach(HaveField("Cluster", "recent")))), run.String)
}
