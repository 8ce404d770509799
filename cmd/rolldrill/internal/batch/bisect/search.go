// Package bisect finds the first commit between two revisions at which something fails.
package bisect

import (
	"context"
	"slices"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Search narrows down the suspects of a History, whose ends have been seen to pass and to fail. It returns those that are left,
// beginning with the earliest commit that was seen to fail. There are several only if ctx has ended, or all the others are inconclusive.
// judge may be asked about a commit twice.
func Search(ctx context.Context, h History, judge func(Commit) result.Verdict) []Commit {
	left := narrow(ctx, h.Suspects, judge)
	descendants := descendantsOf(h.Good[len(h.Good)-1], h.Suspects)
	if slices.ContainsFunc(descendants, func(c Commit) bool { return c.Hash == left[0].Hash }) || parentsPass(left, judge) {
		return left
	}
	// A branch that began before the good end may fail only for what it lacks. Its merge then stands for it.
	return narrow(ctx, descendants, judge)
}

// descendantsOf keeps the order of some commits, each of which must come before its parents.
func descendantsOf(ancestor Commit, commits []Commit) []Commit {
	descends := map[string]bool{ancestor.Hash: true}
	for _, c := range slices.Backward(commits) {
		descends[c.Hash] = slices.ContainsFunc(c.Parents, func(parent string) bool { return descends[parent] })
	}
	return slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return !descends[c.Hash] })
}

// parentsPass judges the parents of some commits, but for those that are among them.
func parentsPass(commits []Commit, judge func(Commit) result.Verdict) bool {
	among := ancestry(commits)
	for _, c := range commits {
		for _, parent := range c.Parents {
			if !among[parent] && judge(Commit{Hash: parent, Subject: "the parent of " + c.Subject}) != result.Pass {
				return false
			}
		}
	}
	return true
}

func narrow(ctx context.Context, suspects []Commit, judge func(Commit) result.Verdict) []Commit {
	suspects = slices.Clone(suspects)
	skipped := map[string]bool{}
	for ctx.Err() == nil {
		next, behind := halve(suspects, skipped)
		if behind == nil {
			break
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
	return suspects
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
