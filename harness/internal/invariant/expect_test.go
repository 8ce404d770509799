package invariant_test

import (
	"testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestExpect(t *testing.T) {
	found := func(all ...trace.Expectation) *story {
		s := swap()
		for _, seen := range all {
			seen.Object = "DB/ns/a"
			s.add(trace.Event{Expectation: &seen})
		}
		return s
	}
	met := trace.Expectation{Field: "spec.bes", Exists: true, Met: true}
	judge(t, trace.Invariant{Name: "expect"}, []example{
		{"met", found(met, trace.Expectation{Absent: true, Met: true}), pass, ""},
		{"another value", found(met, trace.Expectation{Field: "spec.bes", Exists: true, Want: "5", Got: "3"}, met), fail, "DB/ns/a: spec.bes is 3, want 5"},
		{"another type", found(trace.Expectation{Field: "spec.on", Exists: true, Want: "true", Got: `"True"`}), fail, `write equals: "True"`},
		{"no value", found(trace.Expectation{Field: "spec.on", Exists: true, Want: "false"}), fail, "spec.on is absent, want false"},
		{"no object", found(trace.Expectation{Field: "spec.bes", Want: "5"}), fail, "does not exist, want spec.bes to be 5"},
		{"a field that stays", found(trace.Expectation{Field: "spec.bes", Absent: true, Exists: true, Got: "3"}), fail, "is 3, want it absent"},
		{"an object that stays", found(trace.Expectation{Absent: true, Exists: true}), fail, "exists, want it absent"},
		{"no object to lack the field", found(trace.Expectation{Field: "spec.bes", Absent: true}), unsure, "leave out the field"},
		{"never reached", found(), unsure, "ended before the first expect step"},
	})
}
