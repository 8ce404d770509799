package harness_test

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
)

func TestAScenarioInGoIsCheckedLikeAFile(t *testing.T) {
	s := starrocks("builtin:starrocks@2", harness.Step{Operator: "nwe"}, patch(`{"starRocksFeSpec":{"replica":1}}`), harness.Step{})
	run, err := harness.Run(t.Context(), s, harness.Options{})
	g := NewWithT(t)
	g.Expect(run.Verdict).To(Equal(result.Inconclusive))
	g.Expect(err).To(HaveField("Problems", HaveExactElements(
		HavePrefix(`steps[0].operator: unknown release "nwe"; did you mean "new"?`),
		ContainSubstring(`unknown field "replica"; did you mean "replicas"?`),
		HavePrefix("steps[2]: a step needs one of"))))
}

func TestAmbiguousFleets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	resource := func(metadata, image string) string {
		return "{apiVersion: starrocks.com/v1, kind: StarRocksCluster, metadata: {" + metadata + "}, spec: {starRocksFeSpec: {image: " + image + "}}}\n"
	}
	for want, text := range map[string]string{
		"x.yaml:3: StarRocksCluster ns/a differs from the one at": resource("name: a, namespace: ns", "x") + "---\n" + resource("name: a, namespace: ns", "z"),
		"there is no custom resource":                             "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		"the resources fit hdfs and starrocks":                    resource("name: a", "x") + "---\n{apiVersion: hdfs.stackable.tech/v1alpha1, kind: HdfsCluster, metadata: {name: b}}",
	} {
		_, err := harness.Fleet{Paths: []string{write(t, dir+"/x.yaml", text)}}.Scenario(t.Context())
		if bad, ok := errors.AsType[*harness.InputError](err); !ok || !NewWithT(t).Expect(bad.Error()).To(ContainSubstring(want)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	s, err := harness.Fleet{Paths: []string{write(t, dir+"/One.yaml", resource("name: a", "x")), write(t, dir+"/two.yaml", resource("name: a", "z"))}}.Scenario(t.Context())
	NewWithT(t).Expect(s.Notes(), err).To(ConsistOf(HaveSuffix("One.yaml went to the namespace one-1")))
}
