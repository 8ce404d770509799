package trace_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

const sound = `{"format":"rolldrill/trace","version":1,"seed":0,"invariants":[{"name":"quorum"}]}
{"seq":1,"rev":1,"object":{"kind":"StatefulSet","namespace":"n","name":"s","uid":"s","spec":{},"workload":{"replicas":1}}}
{"seq":2,"rev":2,"object":{"kind":"Pod","namespace":"n","name":"s-0","uid":"p","spec":{"a":1},"pod":{"ready":true}}}

{"seq":3,"rev":2,"step":{"action":"operator"}}
{"seq":4,"rev":3,"object":{"kind":"Pod","namespace":"n","name":"s-0","uid":"p","gone":true,"spec":"same","pod":{}}}
{"seq":5,"rev":3,"write":{"by":"operator","verb":"delete","resource":"pods","name":"s-0","code":200}}
{"seq":6,"rev":4,"object":{"kind":"CustomResourceDefinition","name":"d","uid":"d","crd":{"group":"g","kind":"K","storage":"v1"}}}
{"seq":7,"rev":5,"object":{"kind":"CloneSet","name":"c","uid":"c","custom":true,"workload":{}}}
{"seq":8,"rev":6,"object":{"kind":"CloneSet","name":"c","uid":"c","custom":true,"workload":{},"generation":2}}
{"seq":9,"rev":7,"object":{"kind":"Deployment","name":"custom","uid":"k","custom":true}}
{"seq":10,"rev":7,"twin":{"pairs":[{"cluster":"c"}],"objects":[{"kind":"Pod","namespace":"t","name":"t","uid":"t","spec":{},"pod":{"task":true}}]}}
{"seq":11,"rev":7,"fault":{"killed":"n/s-0"}}
{"seq":12,"rev":7,"end":true}
{"seq":13,"rev":7,"outcome":{"invariant":"own"}}
`

func TestDamageIsRefusedWithItsLine(t *testing.T) {
	NewWithT(t).Expect(trace.Read(strings.NewReader(sound))).To(HaveField("Events", HaveLen(13)))
	for _, c := range []struct{ old, new, want string }{
		{`"seed":0`, `"seed":"0"`, "line 1: json: cannot unmarshal"},
		{`,"workload":{"replicas":1}`, ``, `line 2: StatefulSet/n/s has no "workload"`},
		{`"replicas":1`, `"replicas":-1`, "line 2: object.workload.replicas is out of range"},
		{`"uid":"s",`, ``, "line 2: object.uid is missing"},
		{`,"pod":{"ready":true}`, ``, `line 3: Pod/n/s-0 has no "pod"`},
		{`"pod":{}`, `"pod":null`, `line 6: Pod/n/s-0 has no "pod"`},
		{`"kind":"Pod",`, ``, `line 3: /n/s-0 has "pod", which is not for the kind ""`},
		{`{"a":1}`, `[]`, "line 3: object.spec is missing, or is no JSON object"},
		{`"uid":"p","gone"`, `"uid":"q","gone"`, `line 6: Pod/n/s-0 has the spec "same", but no earlier spec`},
		{`"uid":"p","spec"`, `"uid":"s","spec"`, "line 3: Pod/n/s-0 has the uid of StatefulSet/n/s on line 2"},
		{`"seq":3,`, `"seq":4,`, "line 5: event 4 stands where event 3 belongs"},
		{`"seq":2,"rev":2`, `"seq":2,"rev":99`, "line 5: rev 2 must be the highest so far, but line 3 has rev 99"},
		{`"seq":4,"rev":3`, `"seq":4`, "line 6: rev is missing"},
		{`{"action":"operator"}`, `null`, "line 5: an event is of one kind, such as step or object, and this has none"},
		{`{"action":"operator"}`, `{"action":"operator"},"end":true`, "line 5: an event is of one kind, such as step or object, and this has step and end"},
		{`{"action":"operator"}`, `{}`, "line 5: step.action is missing"},
		{`,"code":200`, ``, "line 7: write.code is no HTTP status"},
		{`"by":"operator",`, ``, "line 7: write.by is missing"},
		{`"crd":`, `"x":`, `line 8: CustomResourceDefinition/d has no "crd"`},
		{`"workload":{},"generation"`, `"generation"`, "line 10: CloneSet/c differs from line 9"},
		{`"objects":[`, `"objects":[null,`, "line 12: twin: an object is null"},
		{`,"pod":{"task":true}`, ``, `line 12: twin: Pod/t/t has no "pod"`},
		{`"fault":{"killed":"n/s-0"}`, `"view":{"of":"c","version":"v1"}`, "line 13: view.generation is missing"},
		{`{"killed":"n/s-0"}`, `{}`, "line 13: fault must be of one kind"},
		{`"outcome":{"invariant":"own"}`, `"step":{"action":"heal"}`, "line 15: the run has already ended"},
		{`{"invariant":"own"}}` + "\n", `7}`, "line 15: json: cannot unmarshal"},
	} {
		damaged := strings.Replace(sound, c.old, c.new, 1)
		NewWithT(t).Expect(trace.Read(strings.NewReader(damaged))).Error().To(MatchError(HavePrefix(c.want)), c.old)
	}
}

func TestALineThatIsCutAfterTheEndLeavesADoubt(t *testing.T) {
	g := NewWithT(t)
	cut, err := trace.Read(strings.NewReader(sound[:len(sound)-5]))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cut.Events[12].Doubt).To(Equal("the last line of the trace is cut short"))
}

func TestASpecThatComesBackIsRead(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	w, err := trace.NewWriter(&file, trace.Header{})
	g.Expect(err).NotTo(HaveOccurred())
	var events []trace.Event
	for i, spec := range []json.RawMessage{[]byte(`{"a":1}`), nil, []byte(`{"a":1}`)} {
		events = append(events, trace.Event{Seq: i + 1, Object: &trace.Object{UID: "u", Spec: spec}})
		g.Expect(w.Write(events[i])).To(Succeed())
	}
	g.Expect(trace.Read(&file)).To(HaveField("Events", Equal(events)))
}
