// Package bisect finds the first commit between two revisions at which something fails.
package bisect

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Search narrows down the suspects of a History, whose ends have been seen to pass and to fail. It returns those that are left,
// beginning with the earliest commit that was seen to fail. There are several only if all the others are inconclusive.
func Search(suspects []Commit, judge func(Commit) result.Verdict) []Commit {
	suspects = slices.Clone(suspects)
	skipped := map[string]bool{}
	for {
		next, behind := halve(suspects, skipped)
		if behind == nil {
			return suspects
		}
		switch judge(next) {
		case result.Fail:
			suspects = slices.DeleteFunc(suspects, func(c Commit) bool { return !behind[c.Hash] })
		case result.Pass:
			suspects = slices.DeleteFunc(suspects, func(c Commit) bool { return behind[c.Hash] })
		default:
			skipped[next.Hash] = true
		}
	}
}

// halve returns the untried suspect whose verdict rules out the most, whichever it is, with its ancestry. That is nil if none is left to try.
func halve(suspects []Commit, skipped map[string]bool) (best Commit, behind map[string]bool) {
	most := 0
	for i := 1; i < len(suspects) && most < len(suspects)/2; i++ {
		if skipped[suspects[i].Hash] {
			continue
		}
		ancestors := ancestry(suspects[i:])
		ruledOut := min(len(ancestors), len(suspects)-len(ancestors))
		if ruledOut > most {
			best, behind, most = suspects[i], ancestors, ruledOut
		}
	}
	return best, behind
}

// ancestry returns the hashes of the first of some commits and of its ancestors among them. Each commit must come before its parents.
func ancestry(commits []Commit) map[string]bool {
	wanted := map[string]bool{commits[0].Hash: true}
	found := map[string]bool{}
	for _, c := range commits {
		if !wanted[c.Hash] {
			continue
		}
		found[c.Hash] = true
		for _, parent := range c.Parents {
			wanted[parent] = true
		}
	}
	return found
}
