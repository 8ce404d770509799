//go:build live

package harness_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	. "github.com/rolldrill/rolldrill/harness/matchers"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const restored = "the setup was restored from a snapshot"

// playShared plays a scenario, and requires that its saved trace is judged as the run was.
func playShared(t *testing.T, s harness.Scenario, snapshots *harness.Snapshots) (run result.Run, progress string) {
	t.Helper()
	g := NewWithT(t)
	var lines strings.Builder
	run, err := harness.Run(t.Context(), s, harness.Options{Dir: t.TempDir(), Snapshots: snapshots, Progress: func(line string) { lines.WriteString(line + "\n") }})
	g.Expect(err).NotTo(HaveOccurred())
	file, err := os.Open(run.Trace)
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	saved, err := trace.Read(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(harness.Check(saved).Invariants).To(Equal(run.Invariants))
	return run, lines.String()
}

func TestRunsGoOnFromOneSetup(t *testing.T) {
	t.Parallel()
	g, snapshots := NewWithT(t), harness.NewSnapshots()
	s, err := harness.Load("../scenarios/library/operator-upgrade.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	first, _ := playShared(t, s, snapshots)
	g.Expect(first).To(And(Pass(), Not(mentions(restored))), first.String)

	s.Releases["new"] = "builtin:starrocks@2+new-prestop+ignores-health"
	s.Setup = append(s.Setup, harness.Step{Fault: &harness.Fault{Unready: "default/sr-fe-0"}})
	second, _ := playShared(t, s, snapshots)
	g.Expect(second).To(And(Violate("no-restart"), mentions(restored, "1 of 3 voters up", "preStop"), HaveField("Doubts", BeEmpty())), second.String)

	s.Releases["new"], s.Setup = "builtin:starrocks@2", s.Setup[:2]
	third, _ := playShared(t, s, snapshots)
	g.Expect(third).To(And(Pass(), Restart(), mentions(restored)), "the run before has left the snapshot as it was")
}

func TestASetupIsPlayedAgainIfItsOperatorActsWhenItStarts(t *testing.T) {
	t.Parallel()
	g, snapshots := NewWithT(t), harness.NewSnapshots()
	s, err := harness.Load(habitCase{habits: []string{"rolls-at-each-start"}, invariants: quiet, steps: "[apply: unrelated.yaml]"}.layOut(t))
	g.Expect(err).NotTo(HaveOccurred())
	s.Setup[0].Operator = "new"
	playShared(t, s, snapshots)

	run, progress := playShared(t, s, snapshots)
	g.Expect(progress).To(MatchRegexp("when the operator was started again, .*rolls-at-each-start"))
	g.Expect(run).To(And(Pass(), Restart(), Not(mentions(restored))), run.String)
}
