package harness_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAClusterThatDoesNotBootIsADoubtAndStopsTheFE(t *testing.T) {
	g := NewWithT(t)
	s := harness.Scenario{
		Profile:    "starrocks",
		Releases:   map[string]string{"new": "builtin:starrocks@2"},
		Steps:      []harness.Step{{Operator: "new"}},
		Invariants: []harness.Invariant{{Name: "no-restart"}},
	}
	errBoot, errStop := errors.New("no cluster"), errors.New("the FE did not stop")
	t.Setenv("ROLLDRILL_NO_SANDBOX", "")
	run, err := harness.Run(t.Context(), s, harness.Options{
		Dir: t.TempDir(),
		FE: func(context.Context) (string, func() error, error) {
			return "", func() error { return errStop }, nil
		},
		Cluster: func(context.Context, string, func(string)) (string, func(string) error, error) {
			return "", nil, errBoot
		},
	})
	g.Expect(err).To(And(MatchError(errBoot), MatchError(errStop)))
	g.Expect(run.Verdict).To(Equal(result.Inconclusive))
	g.Expect(run.DoubtKinds).To(Equal(map[string]trace.DoubtKind{"no cluster": trace.DoubtHarness}))
	g.Expect(run.Trace).To(BeARegularFile())
}

func TestARunThatCannotStartLeavesNoEarlierTrace(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	for _, name := range []string{"trace.jsonl", "notes.txt"} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), nil, 0o600)).To(Succeed())
	}
	_, err := harness.Run(t.Context(), harness.Scenario{}, harness.Options{Dir: dir})
	g.Expect(err).To(BeAssignableToTypeOf(&harness.InputError{}))
	g.Expect(filepath.Glob(dir + "/*")).To(ConsistOf(filepath.Join(dir, "notes.txt")))
}
