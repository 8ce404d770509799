package harness

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func zeroFields[T any](value T) (names []string) {
	for field, content := range reflect.ValueOf(value).Fields() {
		if content.IsZero() {
			names = append(names, field.Name)
		}
	}
	return names
}

// A field that is added to Step or Invariant and not copied would be accepted and then ignored.
func TestEveryFieldReachesThePlan(t *testing.T) {
	g := NewWithT(t)
	step := Step{
		Operator: "a", Helm: "h", Install: "b", Apply: "c", Delete: "d", Pause: "e", Resume: "f", Heal: "g", Leader: "i", Copies: 1,
		Patch: &Patch{}, Exec: &Exec{}, SQL: &SQL{}, Fault: &Fault{}, Expect: &Expectation{}, Until: &Until{},
		Do: func(context.Context, client.Client) error { return nil },
	}
	g.Expect(zeroFields(step)).To(BeEmpty(), "set the new field in this test")
	planned := planSteps([]Step{step})[0]
	g.Expect(zeroFields(planned)).To(BeEmpty())
	g.Expect(reflect.TypeOf(planned).NumField()).To(Equal(reflect.TypeOf(step).NumField()))

	inv := Invariant{
		Name: "a", Allow: []string{"b"}, Across: "c", Max: new(1), Component: "d", Objects: []string{"e"}, Of: "f",
		Values: []trace.Value{{}}, Check: func(*trace.Trace, []result.Restart) error { return nil },
	}
	g.Expect(zeroFields(inv)).To(BeEmpty(), "set the new field in this test")
	recorded := planInvariants([]Invariant{inv})[0]
	g.Expect(recorded.Custom).To(BeTrue())
	recorded.Custom = false
	want, err := json.Marshal(inv)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Marshal(recorded)).To(MatchJSON(want))
}
