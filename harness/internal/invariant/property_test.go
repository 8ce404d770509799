package invariant_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// randomRollout replaces each pod of two clusters once, in any interleaving. Beside it runs a naive
// model, which only counts what is down at each instant, and says which invariants were broken.
func randomRollout(seed uint64) (*story, [4]bool) {
	random, s := rand.New(rand.NewPCG(seed, 0)), running("a", "b").step("operator").image("2.0", "a-be", "a-fe", "b-be", "b-fe")
	var waiting, down []string
	for _, set := range []string{"a-be", "a-fe", "b-be", "b-fe"} {
		waiting = append(waiting, set+"-0", set+"-1", set+"-2")
	}
	count := func(pods []string, prefix string) int { return strings.Count(" "+strings.Join(pods, " "), " "+prefix) }
	// Mostly orderly rollouts make the passes as common as the failures.
	haste, disorder := random.Float64()/3, random.Float64()/4
	var broken [4]bool
	for len(waiting)+len(down) > 0 {
		if len(waiting) == 0 || len(down) > 0 && random.Float64() > haste {
			i := random.IntN(len(down))
			s.back(down[i])
			down = append(down[:i], down[i+1:]...)
			continue
		}
		i := 0
		if random.Float64() < disorder {
			i = random.IntN(len(waiting))
		}
		pod := waiting[i]
		s.down(pod)
		waiting, down = append(waiting[:i], waiting[i+1:]...), append(down, pod)
		fe, be := pod[:2]+"fe", pod[:2]+"be"
		for j, now := range []bool{
			count(down, fe) > 1, count(down, fe) > 0 && count(down, be) > 0, count(down, "a") > 0 && count(down, "b") > 0,
			strings.HasPrefix(pod, fe) && count(down, be)+count(waiting, be) > 0,
		} {
			broken[j] = broken[j] || now
		}
	}
	return s, broken
}

func TestAgainstANaiveModel(t *testing.T) {
	specs := []trace.Invariant{{Name: "quorum"}, {Name: "no-overlap"}, {Name: "no-overlap", Across: "clusters"}, {Name: "order"}}
	seen := map[string]int{}
	for seed := range uint64(300) {
		s, broken := randomRollout(seed)
		whole := s.end(specs...)
		for i, inv := range invariant.Judge(whole).Invariants {
			if seen[fmt.Sprint(i, inv.Verdict)]++; inv.Verdict != map[bool]result.Verdict{true: fail, false: pass}[broken[i]] {
				t.Errorf("seed %d: %s, and the model says broken is %t", seed, inv, broken[i])
			}
		}
		cut := *whole
		cut.Events = whole.Events[:int(seed)%len(whole.Events)]
		for i, inv := range invariant.Judge(&cut).Invariants {
			if inv.Verdict == pass || inv.Verdict == fail && !broken[i] {
				t.Errorf("seed %d, cut at %d: %s", seed, len(cut.Events), inv)
			}
		}
	}
	if len(seen) != 2*len(specs) {
		t.Errorf("not every invariant both passed and failed: %v", seen)
	}
}
