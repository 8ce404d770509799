package bisect_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/cmd/rolldrill/internal/batch/bisect"
	"github.com/rolldrill/rolldrill/harness/result"
)

// commits reads words such as "d:bc", which is the commit d with the parents b and c.
func commits(text string) []bisect.Commit {
	var all []bisect.Commit
	for word := range strings.FieldsSeq(text) {
		hash, parents, _ := strings.Cut(word, ":")
		all = append(all, bisect.Commit{Hash: hash, Parents: strings.Split(parents, "")})
	}
	return all
}

func TestSearch(t *testing.T) {
	const line = "h:g g:f f:e e:d d:c c:b b:a a:0"
	const merged = "f:ce e:d d:a c:b b:a a:0"
	// The branch of x, y and z begins at the commit p, which lies before the good end.
	const older = "c:b b:m m:0z z:y y:x x:p"
	for name, c := range map[string]struct {
		history, failing, broken, left string
		maxPlayed                      int
	}{
		"in the middle":              {line, "hgfe", "", "e", 3},
		"the first":                  {line, "hgfedcba", "", "a", 3},
		"the bad end":                {line, "h", "", "h", 3},
		"one suspect":                {"a:0", "a", "", "a", 0},
		"beyond a broken stretch":    {line, "hg", "cde", "g", 5},
		"hidden by a broken stretch": {line, "hgfe", "de", "fed", 6},
		"nothing builds":             {line, "h", "abcdefg", "hgfedcba", 7},
		"on a merged branch":         {merged, "fed", "", "d", 3},
		"on the other branch":        {merged, "fc", "", "c", 3},
		"on an older branch":         {older, "cbmzy", "", "y", 3},
		"after an older branch that fails for its age": {older, "cbzyxp", "", "b", 6},
		"only the merge": {merged, "f", "", "f", 3},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			played := map[string]bool{}
			left := bisect.Search(t.Context(), bisect.History{Good: commits("0"), Suspects: commits(c.history)}, func(commit bisect.Commit) result.Verdict {
				played[commit.Hash] = true
				switch {
				case strings.Contains(c.broken, commit.Hash):
					return result.Inconclusive
				case strings.Contains(c.failing, commit.Hash):
					return result.Fail
				}
				return result.Pass
			})
			hashes := ""
			for _, commit := range left {
				hashes += commit.Hash
			}
			g.Expect(hashes).To(Equal(c.left))
			g.Expect(len(played)).To(BeNumerically("<=", c.maxPlayed))
		})
	}
}

func TestAnInterruptedSearchPlaysNoMore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	played := 0
	bisect.Search(ctx, bisect.History{Good: commits("0"), Suspects: commits("d:c c:b b:a a:0")}, func(bisect.Commit) result.Verdict {
		played++
		cancel()
		return result.Inconclusive
	})
	NewWithT(t).Expect(played).To(Equal(1))
}
