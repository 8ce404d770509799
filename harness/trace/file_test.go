package trace_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/trace"
)

func TestAFileReadsBackWhereverItIsCut(t *testing.T) {
	g := NewWithT(t)
	var file bytes.Buffer
	w, err := trace.NewWriter(&file, trace.Header{Scenario: "s"})
	g.Expect(err).NotTo(HaveOccurred())
	header := file.Len()
	var events []trace.Event
	for i, spec := range []string{`{"a":1}`, `{"a":1}`, `{"a":2}`} {
		events = append(events, trace.Event{Seq: i + 1, Object: &trace.Object{UID: "u", Spec: json.RawMessage(spec)}})
		g.Expect(w.Write(events[i])).To(Succeed())
	}
	g.Expect(strings.Count(file.String(), `{"a":1}`)).To(Equal(1), "an unchanged spec is not repeated")
	for cut := header; cut < file.Len(); cut++ {
		whole := bytes.Count(file.Bytes()[header:cut+1], []byte("\n"))
		g.Expect(trace.Read(bytes.NewReader(file.Bytes()[:cut]))).To(HaveField("Events", HaveExactElements(events[:whole])))
	}
}

func TestWhatIsNoTraceIsRefused(t *testing.T) {
	const header = `{"format":"rolldrill/trace","version":1}` + "\n"
	for text, want := range map[string]string{
		"":                                     "line 1: not the header",
		`{"runs":[]}`:                          "line 1: not the header",
		strings.Replace(header, "1", "999", 1): "trace version 999",
		header + "{oops\n{}\n":                 "line 2:",
	} {
		NewWithT(t).Expect(trace.Read(strings.NewReader(text))).Error().To(MatchError(ContainSubstring(want)))
	}
}
