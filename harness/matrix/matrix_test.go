package matrix_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/matrix"
	"github.com/rolldrill/rolldrill/harness/result"
)

var upgrade = harness.Scenario{Name: "u", Setup: []harness.Step{{Operator: "old"}}, Steps: []harness.Step{{Operator: "new"}}}

func load(t *testing.T, fields string) (*matrix.Matrix, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"matrix.yaml":   "kind: Matrix\nscenarios: [u]\n" + fields,
		"accepted.yaml": "kind: Accepted\nfindings: [{to: v3, invariant: quorum, reason: known}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("apiVersion: rolldrill/v1\n"+text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return matrix.Load(filepath.Join(dir, "matrix.yaml"))
}

func TestTheCellsOfEachHop(t *testing.T) {
	for fields, want := range map[string][]string{
		"releases: [v1, v2, v3]":                           {"v1 to v2", "v2 to v3"},
		"releases: [v1, v2, v3, v4]\nhops: [skip]":         {"v1 to v3", "v1 to v4", "v2 to v4"},
		"releases: [v1, v2, v3]\nhops: [rollback]":         {"v2 to v1", "v3 to v2"},
		"releases: [v1]\nhops: [same, history]":            {"v1 to v1"},
		"releases: [v1, v2, v3]\nhops: [history]":          {"v1 to each up to v3"},
		"releases: [v1, v2]\nhops: [history]":              {"v1 to v2"},
		"releases: [v1, v2]\nhops: [consecutive, history]": {"v1 to v2"},
		"releases: [a/v1, b/v1]":                           {"a/v1 to b/v1"},
	} {
		g := NewWithT(t)
		m, err := load(t, fields)
		g.Expect(err).NotTo(HaveOccurred())
		cells, err := m.Cells(upgrade)
		var hops []string
		for _, c := range cells {
			hops = append(hops, c.From+" to "+c.To)
		}
		g.Expect(hops, err).To(Equal(want), fields)
	}
}

func TestMistakesInAFile(t *testing.T) {
	t.Setenv("ROLLDRILL_BINARIES", "")
	for fields, want := range map[string]string{
		"releases: [v1]":                                   "releases: 1 are too few",
		"releases: [v1, v2, ./v1]":                         `releases[2]: "./v1" is listed twice`,
		"releases: [v1, v2]\nhops: [skp]":                  `hops[0]: unknown hop "skp"`,
		"releases: [v1, v2]\nseeds: -1":                    "seeds: want 0 or more",
		"releases: [v1, v2]\nkubernetes: [new]":            `kubernetes[0]: kubernetes version "new"`,
		"releases: [v1, v2]\nkubernetes: ['1.34', '1.34']": `kubernetes[1]: "1.34" is listed twice`,
	} {
		NewWithT(t).Expect(load(t, fields)).Error().To(HaveField("Problems", ConsistOf(ContainSubstring(want))))
	}
}

func TestAnAcceptedFindingIsCalledStaleOnlyOnFullEvidence(t *testing.T) {
	g := NewWithT(t)
	m, err := load(t, "releases: [v1, v2, v3]\naccepted: accepted.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	cells, err := m.Cells(upgrade)
	g.Expect(err).NotTo(HaveOccurred())
	runOf := func(c matrix.Cell, verdict result.Verdict, doubts ...string) result.Run {
		return result.Run{Scenario: "u", Cell: &c.Cell, Doubts: doubts, Invariants: []result.Invariant{{Name: "quorum", Verdict: verdict}}}
	}
	other, covered := cells[0], cells[1]

	failing := []result.Run{runOf(other, result.Fail), runOf(covered, result.Fail)}
	g.Expect(m.Accept(failing, cells)).To(BeEmpty())
	g.Expect(failing[0].Invariants[0].Accepted).To(BeEmpty())
	g.Expect(failing[1].Invariants[0].Accepted).To(Equal("known"))

	g.Expect(m.Accept([]result.Run{runOf(other, result.Pass)}, cells)).To(BeEmpty())
	g.Expect(m.Accept([]result.Run{runOf(covered, result.Inconclusive, "cut short")}, cells)).To(BeEmpty())
	g.Expect(m.Accept([]result.Run{runOf(covered, result.Pass)}, cells)).To(ConsistOf(ContainSubstring("no longer fails")))
}
