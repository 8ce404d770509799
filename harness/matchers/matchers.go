// Package matchers has Gomega matchers for the result of harness.Run. Their failure text is the
// run's full explanation.
//
//	Expect(harness.Run(ctx, scenario, harness.Options{})).To(matchers.Pass())
//
// An inconclusive run satisfies none of them but BeInconclusive, negated or not: missing evidence
// must not pass for the absence of a violation.
package matchers

import (
	"fmt"
	"slices"

	"github.com/onsi/gomega/gcustom"
	"github.com/onsi/gomega/types"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Pass matches a run in which every invariant passed.
func Pass() types.GomegaMatcher {
	return matcher("to pass", func(run result.Run) (bool, error) {
		return run.Verdict == result.Pass, requireConclusive(run, run.Verdict)
	})
}

// BeInconclusive matches a run with no violation and too little evidence.
func BeInconclusive() types.GomegaMatcher {
	return matcher("to be inconclusive", func(run result.Run) (bool, error) { return run.Verdict == result.Inconclusive, nil })
}

// Uphold matches a run in which the named invariant passed.
func Uphold(invariant string) types.GomegaMatcher {
	return haveVerdict(invariant, "to uphold", result.Pass)
}

// Violate matches a run in which the named invariant failed.
func Violate(invariant string) types.GomegaMatcher {
	return haveVerdict(invariant, "to violate", result.Fail)
}

// Restart matches a run in which exactly these pods restarted, in any order. Name a pod once for each restart.
func Restart(pods ...string) types.GomegaMatcher {
	return matcher(fmt.Sprintf("to restart exactly %v", pods), func(run result.Run) (bool, error) {
		if len(run.Doubts) > 0 {
			return false, inconclusiveError(run)
		}
		return slices.Equal(restartedPods(run), slices.Sorted(slices.Values(pods))), nil
	})
}

func restartedPods(run result.Run) []string {
	var pods []string
	for _, r := range run.Restarts {
		pods = append(pods, r.Pod)
	}
	slices.Sort(pods)
	return pods
}

// haveVerdict matches the combined verdict of all invariants of one name. A scenario may use one several times, with different options.
func haveVerdict(name, expectation string, want result.Verdict) types.GomegaMatcher {
	return matcher(expectation+" "+name, func(run result.Run) (bool, error) {
		verdict := result.Pass
		listed := false
		for _, inv := range run.Invariants {
			if inv.Name == name {
				listed = true
				verdict = verdict.And(inv.Verdict)
			}
		}
		if !listed {
			return false, fmt.Errorf("the scenario has no invariant %q\n%s", name, run)
		}
		return verdict == want, requireConclusive(run, verdict)
	})
}

// requireConclusive makes an inconclusive verdict an error, because Gomega fails on an error even if the matcher is negated.
func requireConclusive(run result.Run, verdict result.Verdict) error {
	if verdict == result.Pass || verdict == result.Fail {
		return nil
	}
	return inconclusiveError(run)
}

func inconclusiveError(run result.Run) error {
	return fmt.Errorf("%s is inconclusive\n%s", run.Scenario, run)
}

// failureTemplate is filled with the run as .Actual, and with an expectation such as "to pass" as .Data.
const failureTemplate = "Expected {{.Actual.Scenario}} {{if not .Failure}}not {{end}}{{.Data}}\n" +
	"{{.Actual}}restarted:{{range .Actual.Restarts}} {{.Pod}}{{else}} nothing{{end}}"

func matcher(expectation string, match func(result.Run) (bool, error)) types.GomegaMatcher {
	return gcustom.MakeMatcher(match).WithTemplate(failureTemplate, expectation)
}
