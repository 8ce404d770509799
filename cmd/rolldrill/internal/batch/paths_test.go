package batch

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

// cellRun is a run from one of the releases v0, v1 and v2 to another, with a restart in each of some components.
func cellRun(from, to int, advice result.Advice, components ...string) result.Run {
	run := result.Run{Advice: advice, Verdict: result.Pass, Cell: &result.Cell{From: fmt.Sprint("v", from), To: fmt.Sprint("v", to), Row: from, Column: to}}
	for _, component := range components {
		run.Restarts = append(run.Restarts, result.Restart{Component: component})
	}
	return run
}

func TestTheCheapestSafePath(t *testing.T) {
	const stop, caution, unknown = result.AdviceStop, result.AdviceCaution, result.AdviceUnknown
	const straight, through, none = "The cheapest safe path from v0 to v2 goes straight", "The cheapest safe path from v0 to v2 goes through v1", "No path from v0 to v2"
	steps := []result.Run{cellRun(0, 1, caution, "fe", "be"), cellRun(1, 2, caution, "be")}
	with := func(runs ...result.Run) []result.Run { return slices.Concat(steps, runs) }
	finding := func(run result.Run, kind string) result.Run {
		run.Findings = []result.Finding{{Kind: kind, Severity: result.Caution}}
		return run
	}
	for name, c := range map[string]struct {
		runs []result.Run
		want string
	}{
		"fewer restarts": {
			with(cellRun(0, 2, caution, "fe", "be")),
			straight + " (restarts: 2, cautions: 0). Another goes through v1 (restarts: 3, cautions: 0; more than once: be).",
		},
		"then fewer findings":      {with(finding(cellRun(0, 2, caution, "a", "b", "c"), "config")), through},
		"then fewer hops":          {with(cellRun(0, 2, caution, "a", "b", "c")), straight},
		"round a stop":             {with(cellRun(0, 2, stop)), through + " (restarts: 3, cautions: 0; more than once: be). Each hop was played on its own"},
		"round a doubt":            {with(cellRun(0, 2, unknown)), through},
		"one seed says stop":       {with(cellRun(0, 2, caution), cellRun(0, 2, stop), cellRun(0, 2, caution)), through},
		"the worst seed counts":    {with(cellRun(0, 2, caution, "a", "b", "c", "d"), cellRun(0, 2, caution)), through},
		"no safe hop":              {with(cellRun(1, 2, stop)), none},
		"the history says stop":    {with(cellRun(0, 3, stop)), none},
		"a debt on the way":        {[]result.Run{finding(cellRun(0, 1, caution), "latent"), cellRun(1, 2, caution)}, none},
		"a rollback is no way out": {with(cellRun(1, 2, stop), cellRun(2, 1, caution)), none},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(describePaths(c.runs, 3)).To(HaveExactElements(HavePrefix(c.want), ContainSubstring("from v1 to v2")))
		})
	}
	NewWithT(t).Expect(describePaths(steps[:1], 2)).To(BeEmpty())
}

func TestAPathThatTheHistoryRefutesGivesWayToTheNext(t *testing.T) {
	const caution = result.AdviceCaution
	runs := []result.Run{cellRun(0, 1, caution), cellRun(1, 2, caution), cellRun(2, 3, caution), cellRun(1, 3, caution, "fe"), cellRun(0, 4, result.AdviceStop)}
	NewWithT(t).Expect(describePaths(runs, 4)[0]).To(HavePrefix("The cheapest safe path from v0 to v3 goes through v1 (restarts: 1"))
}
