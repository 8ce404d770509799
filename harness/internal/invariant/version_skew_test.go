package invariant_test

import (
	"encoding/json"
	"testing"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestVersionSkew(t *testing.T) {
	then := func(s *story, set, tag string) *story { return s.step("patch").image(tag, set).roll(set) }
	from := func(fe, be string) *story {
		return running("a").image(be, "a-be").image(fe, "a-fe").roll("a-be", "a-fe")
	}
	inPlace := patched().edit(operator, "a-fe-1", func(o *trace.Object) { o.Spec = json.RawMessage(podSpec("2.0")) })
	judge(t, trace.Invariant{Name: "version-skew"}, []example{
		{"be, and then fe", then(then(running("a"), "a-be", "2.0"), "a-fe", "2.0"), pass, ""},
		{"fe, and then be", then(then(running("a"), "a-fe", "2.0"), "a-be", "2.0"), fail, "ns/a: fe runs 2.0 while be runs 1.0"},
		{"down, fe first", then(then(running("a"), "a-fe", "0.9"), "a-be", "0.9"), pass, ""},
		{"down, be first", then(then(running("a"), "a-be", "0.9"), "a-fe", "0.9"), fail, "fe runs 1.0 while be runs 0.9"},
		{"the last old be has just gone", patched().image("2.0", "a-be", "a-fe").down("a-be-2", "a-be-1").back("a-be-2", "a-be-1").
			down("a-be-0").roll("a-fe").back("a-be-0"), pass, ""},
		{"one old be is left", patched().image("2.0", "a-be", "a-fe").down("a-be-2", "a-be-1").back("a-be-2", "a-be-1").
			down("a-fe-2").pending("a-fe-2"), fail, "a-fe-2 was newer than a-be-0"},
		{"in place", inPlace, fail, "a-fe-1 was newer"},
		{"another cluster is older", then(then(running("a", "b"), "a-be", "2.0"), "a-fe", "2.0"), pass, ""},
		{"setup's skew is mended", then(from("2.0", "1.0"), "a-be", "2.0"), pass, ""},
		{"setup's skew stays", from("2.0", "1.0").step("operator"), fail, "it was so before the judged steps"},
		{"setup's skew grows first", then(then(from("2.0", "1.0"), "a-fe", "3.0"), "a-be", "3.0"), fail, "fe runs 3.0 while be runs 1.0"},
		{"setup's skew comes back", then(then(then(from("2.0", "1.0"), "a-be", "2.0"), "a-be", "1.0"), "a-fe", "1.0"), fail, "fe runs 2.0 while be runs 1.0"},
		{"pods restart before it is mended", then(from("2.0", "1.0").step("operator").roll("a-fe"), "a-be", "2.0"), pass, ""},
		{"floating tags", then(then(from("3.3-latest", "3.3-latest"), "a-be", "3.4-latest"), "a-fe", "3.4-latest"), pass, ""},
		{"a tag with no order", then(running("a"), "a-be", "nightly"), unsure, "whether fe at 1.0 is newer than be at nightly"},
	})
}
