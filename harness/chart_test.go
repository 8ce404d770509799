package harness_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

const queueProfile = "testdata/queue/profile.yaml"

// queueChart lays out a version of the queue operator's chart, and returns its reference. The operator is this program.
// editCRD has pairs of an old and a new text.
func queueChart(t *testing.T, version, options string, editCRD ...string) string {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH; .ci/run installs it")
	}
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(dir, os.DirFS("testdata/chart"))).To(Succeed())
	write(t, filepath.Join(dir, "Chart.yaml"), "{apiVersion: v2, name: queue, version: "+version+"}")
	manifests, err := os.ReadFile("testdata/queue/manifests.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	crd, _, _ := strings.Cut(string(manifests), "---")
	write(t, filepath.Join(dir, "crds/queues.yaml"), strings.NewReplacer(editCRD...).Replace(crd))
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	return "helm:" + dir + "?namespace=shop&operator=" + self + "&" + options
}

func chartUpgrade(old, next string, invariants ...string) harness.Scenario {
	s := harness.Scenario{
		Profile: queueProfile, Releases: map[string]string{"old": old, "new": next},
		Setup: []harness.Step{{Operator: "old"}}, Steps: []harness.Step{{Operator: "new"}},
	}
	for _, name := range invariants {
		s.Invariants = append(s.Invariants, harness.Invariant{Name: name})
	}
	return s
}

func TestAFleetMayLieInItsChart(t *testing.T) {
	g := NewWithT(t)
	s, err := harness.Fleet{From: queueChart(t, "1.0.0", "set=extras=true"), To: queueChart(t, "2.0.0", "")}.Scenario(t.Context())
	g.Expect(s.Setup, err).To(HaveExactElements(harness.Step{Operator: "old"}))
	g.Expect(harness.Validate(t.Context(), s.Preflight(nil), harness.Options{})).To(Succeed())

	_, err = harness.Fleet{From: queueChart(t, "1.0.0", ""), Profile: "starrocks"}.Scenario(t.Context())
	g.Expect(err).To(MatchError(ContainSubstring("there is no resource of kind StarRocksCluster")))
	_, err = harness.Fleet{From: "helm:./absent"}.Scenario(t.Context())
	g.Expect(err).To(MatchError(ContainSubstring("no such file")))
}

func TestStepsWithChartsAreChecked(t *testing.T) {
	chart := queueChart(t, "1.0.0", "")
	helm := harness.Step{Helm: "new"}
	for _, c := range []struct {
		next  string
		steps []harness.Step
		want  string
	}{
		{chart, []harness.Step{helm, {Delete: "Queue/shop/orders"}}, ""},
		{chart, []harness.Step{{Delete: "Queue/shop/odrers"}}, `"Queue/shop/orders"`},
		{"builtin:hdfs@1", []harness.Step{helm}, `the release "new" is no helm: reference`},
		{chart + "name=other", []harness.Step{helm}, "must be a chart with the same name and namespace"},
		{chart + "crds=skip", []harness.Step{helm}, `option crds: unknown value "skip"`},
	} {
		s := chartUpgrade(chart, c.next, "converges")
		s.Steps = c.steps
		err := harness.Validate(t.Context(), s, harness.Options{})
		if c.want == "" {
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
		} else {
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
		}
	}
}
