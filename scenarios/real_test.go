//go:build real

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
)

// realRelease finds a version, or a pull request by its number, under $ROLLDRILL_RELEASES.
func realRelease(t *testing.T, version string) string {
	t.Helper()
	root := os.Getenv("ROLLDRILL_RELEASES")
	if root == "" {
		t.Fatal("set ROLLDRILL_RELEASES to a folder laid out as <product>/<version>/{operator,manifests/}")
	}
	found, _ := filepath.Glob(filepath.Join(root, "starrocks", "*"+strings.TrimPrefix(version, "v")))
	if len(found) != 1 {
		t.Fatalf("want one folder for %s under %s/starrocks, found %q", version, root, found)
	}
	return found[0]
}

func everyRestartChanged(field, by string) types.GomegaMatcher {
	return HaveField("Restarts", HaveEach(HaveField("Changes", ConsistOf(And(HaveField("Path", HaveSuffix(field)), HaveField("By", by))))))
}

func violation(invariant, message string) types.GomegaMatcher {
	return HaveField("Invariants", ContainElement(And(
		HaveField("Name", invariant), HaveField("Violations", ContainElement(HaveField("Message", ContainSubstring(message)))))))
}

// TestRealStarRocks holds rolldrill to what these releases were measured to do.
func TestRealStarRocks(t *testing.T) {
	// A library scenario reads only the library's files, so this one is made anew.
	rich := func(s *harness.Scenario) {
		s.Setup[1].Apply = "testdata/rich.yaml"
		*s = harness.Scenario{Name: s.Name, Profile: s.Profile, Releases: s.Releases, Setup: s.Setup, Steps: s.Steps, Invariants: s.Invariants}
	}
	for _, c := range []struct {
		name, scenario, old, new string
		edit                     func(*harness.Scenario)
		want                     types.GomegaMatcher
	}{
		{"S1 patch release", "operator-upgrade", "v1.11.3", "v1.11.4", nil, And(Pass(), Restart())},
		{"S1 patch release, rich", "operator-upgrade", "v1.11.3", "v1.11.4", rich, And(Pass(), Restart())},
		{"same release", "operator-upgrade", "v1.11.0", "v1.11.0", rich, And(Pass(), Restart())},
		{"S2 new preStop", "operator-upgrade", "v1.10.2", "v1.11.0", nil, And(
			Violate("no-restart"), Uphold("quorum"), Restart(allPods...),
			everyRestartChanged("].lifecycle.preStop.exec.command", "operator v1.11.0"))},
		{"S3 two clusters", "operator-upgrade-two-clusters", "v1.10.2", "v1.11.0", nil, And(
			violation("no-overlap", "2 clusters roll at once"),
			violation("no-overlap", "default/sr: 3 components"), violation("no-overlap", "default/sr2: 3 components"))},
		{"S4 an FE is down", "fe-down-during-operator-upgrade", "v1.10.2", "v1.11.0", nil,
			violation("quorum", "default/sr fe: 1 of 3 voters up, needs 2")},
		{"S5 new images", "image-upgrade", "", "v1.11.5", nil, And(Violate("order"), Restart(allPods...))},
		{"S7 writes in order", "image-upgrade", "", "704", nil, And(Violate("order"), Restart(allPods...))},
		{"S8 rollouts in order", "image-upgrade", "", "707", nil, And(Uphold("order"), Restart(allPods...))},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := fromLibrary(c.scenario)
			if s.Releases["new"] = realRelease(t, c.new); c.old != "" {
				s.Releases["old"] = realRelease(t, c.old)
			}
			if c.edit != nil {
				c.edit(&s)
			}
			run, err := harness.Run(t.Context(), s, harness.Options{})
			g := NewWithT(t)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(run).To(c.want, run.String)
		})
	}
}
