package plan

import (
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAPlanHoldsWhatItAppliesPackedAndAsChecked(t *testing.T) {
	g := NewWithT(t)
	p, problems := New(t.Context(), Scenario{
		Profile:    "starrocks",
		Releases:   map[string]string{"old": "builtin:starrocks@1"},
		Setup:      []Step{{Operator: "old"}, {Apply: "conf.yaml"}},
		Steps:      []Step{{Operator: "old"}},
		Invariants: []trace.Invariant{{Name: "no-restart"}},
		Origin:     Origin{Files: fstest.MapFS{"conf.yaml": {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, immutable: yes}")}}},
	}, Options{})
	g.Expect(problems).To(BeEmpty())
	g.Expect(p.manifests).To(HaveExactElements(And(HaveField("Root", BeNil()), HaveField("JSON()", ContainSubstring(`"immutable":true`)))))
}
