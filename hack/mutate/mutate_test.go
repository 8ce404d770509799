package mutate

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestInputsAreTheSeedsAndTheSameVariedMutations(t *testing.T) {
	seeds := []string{"spec.containers[name=fe].image", "", "a: {b: 1}\n"}
	inputs := Inputs(300, seeds...)
	if len(inputs) != 303 || !slices.Equal(inputs[:3], seeds) {
		t.Fatalf("got %d inputs that begin with %q, want the seeds and 300 more", len(inputs), inputs[:3])
	}
	if !slices.Equal(inputs, Inputs(300, seeds...)) {
		t.Error("a second call gave other inputs")
	}
	slices.Sort(inputs)
	if distinct := len(slices.Compact(inputs)); distinct < 200 {
		t.Errorf("only %d of the inputs differ", distinct)
	}
}

func TestJSONReachesEveryValueAndStaysValid(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seen := map[string]string{}
	for range 2000 {
		damaged, what := JSON(random, []byte(`{"a":[{"b":1}],"c":2}`), []byte(`{"c":"lent"}`))
		if !json.Valid(damaged) {
			t.Fatalf("%s gave %s", what, damaged)
		}
		seen[what] = string(damaged)
	}
	for what, want := range map[string]string{
		".a[0].b dropped":   `{"a":[{}],"c":2}`,
		".a[0] repeated":    `{"a":[{"b":1},{"b":1}],"c":2}`,
		".a[0] set to null": `{"a":[null],"c":2}`,
		`.c set to "lent"`:  `{"a":[{"b":1}],"c":"lent"}`,
	} {
		if seen[what] != want {
			t.Errorf("%s gave %q, want %s", what, seen[what], want)
		}
	}
}
