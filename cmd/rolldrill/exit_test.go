package main

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/result"
)

func TestExitStatus(t *testing.T) {
	runOf := func(inv result.Invariant, doubts ...string) result.Run {
		return result.Run{Invariants: []result.Invariant{inv}, Doubts: doubts}
	}
	passed := runOf(result.Invariant{Verdict: result.Pass})
	failed := runOf(result.Invariant{Verdict: result.Fail})
	accepted := result.Invariant{Verdict: result.Fail, Accepted: "known"}
	diskFull := errors.New("disk full")
	for name, c := range map[string]struct {
		runs   []result.Run
		cause  error
		status int
	}{
		"all pass":                     {[]result.Run{passed, passed}, nil, 0},
		"a failure outweighs the rest": {[]result.Run{{}, failed, passed}, diskFull, statusFailed},
		"a run with no invariants":     {[]result.Run{passed, {}}, nil, statusInconclusive},
		"unfinished work":              {[]result.Run{passed}, diskFull, statusInconclusive},
		"an accepted failure":          {[]result.Run{runOf(accepted)}, nil, 0},
		"an accepted invariant in doubt": {
			[]result.Run{runOf(result.Invariant{Verdict: result.Fail, Accepted: "known", Doubts: []string{"no twin"}})}, nil, statusInconclusive,
		},
		"an accepted failure in doubt": {[]result.Run{runOf(accepted, "cut short")}, nil, statusInconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			err := exitFor(c.runs, c.cause)
			if c.status == 0 {
				g.Expect(err).NotTo(HaveOccurred())
				return
			}
			g.Expect(err).To(Equal(exitError{c.status, c.cause}))
		})
	}
}
