package trace_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAFaultsKindIsItsKeyInAFile(t *testing.T) {
	for _, c := range []struct {
		kind            trace.FaultKind
		json, value     string
		nodes, database bool
	}{
		{trace.FaultUnready, `"a/b"`, "a/b", true, false},
		{trace.FaultKilled, `"a/b"`, "a/b", false, false},
		{trace.FaultHeld, `"a/b"`, "a/b", true, false},
		{trace.FaultNeverReady, `"be:2"`, "be:2", true, false},
		{trace.FaultUnreachable, `"database"`, "database", false, true},
		{trace.FaultFailSQL, `"SET"`, "SET", false, true},
		{trace.FaultHangSQL, `"SET"`, "SET", false, true},
		{trace.FaultKillAtWrite, `2`, "2", false, false},
		{trace.FaultKillAtSQL, `3`, "3", false, true},
		{trace.FaultStaleWatch, `"pods"`, "pods", false, false},
		{trace.FaultFailAPI, `"pods"`, "pods", false, false},
	} {
		g := NewWithT(t)
		var spec trace.FaultSpec
		g.Expect(json.Unmarshal([]byte(`{"`+string(c.kind)+`":`+c.json+`}`), &spec)).To(Succeed())
		g.Expect(spec.Kind()).To(Equal(c.kind))
		g.Expect(spec.Value()).To(Equal(c.value))
		g.Expect(spec.String()).To(Equal(string(c.kind) + " " + c.value))
		g.Expect(spec.NeedsNodes()).To(Equal(c.nodes), string(c.kind))
		g.Expect(spec.NeedsDatabase()).To(Equal(c.database), string(c.kind))
	}
}

func TestAFaultOfTwoKindsHasNone(t *testing.T) {
	g := NewWithT(t)
	spec := trace.FaultSpec{Unready: "a/b", KillAtSQL: 1}
	g.Expect(spec.Kind()).To(BeEmpty())
	g.Expect(spec.Kinds()).To(Equal([][2]string{{"unready", "a/b"}, {"killAtSQL", "1"}}))
}
