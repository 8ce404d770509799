package harness_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
)

// loadExpecting loads a scenario whose given lines begin at line 7, in its setup.
func loadExpecting(t *testing.T, lines string) harness.Scenario {
	t.Helper()
	g, file := NewWithT(t), filepath.Join(t.TempDir(), "s.yaml")
	const head = "apiVersion: rolldrill/v1\nkind: Scenario\nprofile: starrocks\nreleases: {old: builtin:starrocks@1}\nsetup:\n- operator: old\n"
	g.Expect(os.WriteFile(file, []byte(head+lines), 0o644)).To(Succeed())
	s, err := harness.Load(file)
	g.Expect(err).NotTo(HaveOccurred())
	return s
}

func TestExpectStepsNeedNoInvariantAndAreSavedAsTheyAre(t *testing.T) {
	g := NewWithT(t)
	lines := "steps:\n- expect: {object: Namespace/a, absent: true}\n"
	for _, field := range []string{"spec.containers[db].args[0]", "metadata.labels[a.b/c]", "spec.containers[0].resources.limits.cpu", "status.podIP"} {
		lines += "- expect: {object: Pod/ns/a, field: '" + field + "', absent: true}\n"
	}
	for _, value := range []string{"false", "0", `""`, `"0"`, `"false"`, "1.5", "[]", "{a: [1]}", `"a\nb"`} {
		lines += "- expect: {object: ConfigMap/ns/a, field: 'data[a.b]', equals: " + value + "}\n"
	}
	s := loadExpecting(t, lines)
	g.Expect(harness.Validate(t.Context(), s, harness.Options{})).To(Succeed())

	file := filepath.Join(t.TempDir(), "saved.yaml")
	g.Expect(s.Save(file)).To(Succeed())
	g.Expect(harness.Load(file)).To(HaveField("Steps", Equal(s.Steps)))
}

func TestMistakesInExpectSteps(t *testing.T) {
	step := func(fields string) string { return "steps:\n- expect: {" + fields + "}\n" }
	for lines, want := range map[string]string{
		step("absent: true"):                                           "s.yaml:8: expect needs an object",
		step("object: a, absent: true"):                                `s.yaml:8: "a": want Kind/namespace/name`,
		step("object: Pods/a, absent: true"):                           `s.yaml:8: unknown kind "Pods"`,
		step("object: Pod/a, field: spec"):                             "s.yaml:8: expect needs a field and the value",
		step("object: Pod/a, absent: false"):                           "s.yaml:8: expect needs a field and the value",
		step("object: Pod/a, field: spec, equal: 1"):                   `unknown field "equal"`,
		step("object: Pod/a, equals: 1"):                               "s.yaml:8: expect: equals needs a field",
		step("object: Pod/a, field: spec, equals: null"):               "s.yaml:8: equals has no value",
		step("object: Pod/a, field: spec, equals: 0, absent: true"):    "s.yaml:8: expect takes equals or absent, not both",
		step("object: Pod/a, field: .spec, absent: true"):              `s.yaml:8: field ".spec": want a path`,
		step("object: Pod/a, field: spec.nodeNmae, absent: true"):      `s.yaml:8: field "spec.nodeNmae": no Pod has such a field`,
		step("object: Pod/a, absent: true") + "  until: {restarts: 1}": "s.yaml:9: until does not go with expect",
		"- expect: {object: Pod/a, absent: true}\nsteps: [heal]":       "s.yaml:7: expect belongs in steps",
		"steps: [operator: old]\ninvariants: [expect]":                 "s.yaml:8: expect judges the expect steps, and there is none",
	} {
		err := harness.Validate(t.Context(), loadExpecting(t, lines), harness.Options{})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), lines)
	}
}
