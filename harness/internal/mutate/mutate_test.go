package mutate

import (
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
