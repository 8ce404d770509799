package invariant_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// modelled are the invariants that the naive model knows, in the order of its answers.
var modelled = []trace.Invariant{{Name: "quorum"}, {Name: "no-overlap"}, {Name: "no-overlap", Across: "clusters"}, {Name: "order"}}

// brokenNow is the naive model. From the pods that are down and those that have yet to restart,
// it says which invariants were broken by the pod that has just gone down.
func brokenNow(pod string, down, waiting []string) []bool {
	cluster, _, _ := strings.Cut(pod, "-")
	fe, be := cluster+"-fe", cluster+"-be"
	return []bool{
		countPrefix(down, fe) > 1,
		countPrefix(down, fe) > 0 && countPrefix(down, be) > 0,
		countPrefix(down, "a") > 0 && countPrefix(down, "b") > 0,
		strings.HasPrefix(pod, fe) && countPrefix(down, be)+countPrefix(waiting, be) > 0,
	}
}

func countPrefix(pods []string, prefix string) int {
	count := 0
	for _, pod := range pods {
		if strings.HasPrefix(pod, prefix) {
			count++
		}
	}
	return count
}

// randomRollout replaces each pod of two clusters once, in any interleaving.
// It also returns, for each modelled invariant, whether the model ever saw it broken.
func randomRollout(seed uint64) (*story, []bool) {
	random := rand.New(rand.NewPCG(seed, 0))
	sets := []string{"a-be", "a-fe", "b-be", "b-fe"}
	s := running("a", "b").step("operator").image("2.0", sets...)
	var waiting, down []string
	for _, set := range sets {
		waiting = append(waiting, set+"-0", set+"-1", set+"-2")
	}
	// Mostly orderly rollouts make the passes as common as the failures.
	overlapChance := random.Float64() / 3
	reorderChance := random.Float64() / 4
	broken := make([]bool, len(modelled))
	for len(waiting)+len(down) > 0 {
		if len(waiting) == 0 || (len(down) > 0 && random.Float64() > overlapChance) {
			i := random.IntN(len(down))
			s.back(down[i])
			down = slices.Delete(down, i, i+1)
			continue
		}
		i := 0
		if random.Float64() < reorderChance {
			i = random.IntN(len(waiting))
		}
		pod := waiting[i]
		s.down(pod)
		waiting = slices.Delete(waiting, i, i+1)
		down = append(down, pod)
		for j, now := range brokenNow(pod, down, waiting) {
			broken[j] = broken[j] || now
		}
	}
	return s, broken
}

func TestAgainstANaiveModel(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(300) {
		s, broken := randomRollout(seed)
		whole := s.end(modelled...)
		for i, inv := range invariant.Judge(whole).Invariants {
			seen[fmt.Sprint(i, inv.Verdict)]++
			want := pass
			if broken[i] {
				want = fail
			}
			if inv.Verdict != want {
				t.Errorf("seed %d: %s, and the model says broken is %t", seed, inv, broken[i])
			}
		}
		cut := *whole
		cut.Events = whole.Events[:int(seed)%len(whole.Events)]
		for i, inv := range invariant.Judge(&cut).Invariants {
			if inv.Verdict == pass || (inv.Verdict == fail && !broken[i]) {
				t.Errorf("seed %d, cut at %d: %s", seed, len(cut.Events), inv)
			}
		}
	}
	if len(seen) != 2*len(modelled) {
		t.Errorf("not every invariant both passed and failed: %v", seen)
	}
}
