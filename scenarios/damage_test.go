package scenarios_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
	"github.com/rolldrill/rolldrill/reports"
)

// tracesToDamage returns the paths of the stored traces of the library, and of the released format.
func tracesToDamage(t testing.TB) []string {
	g := NewWithT(t)
	library, err := filepath.Glob("testdata/traces/*.gz")
	g.Expect(library, err).NotTo(BeEmpty())
	released, err := filepath.Glob("../cmd/rolldrill/testdata/formats/v1/*.jsonl")
	g.Expect(released, err).NotTo(BeEmpty())
	return slices.Concat(released, library)
}

func linesOf(t *testing.T, file string) [][]byte {
	g := NewWithT(t)
	text, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	if strings.HasSuffix(file, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		text, err = io.ReadAll(r)
		g.Expect(err).NotTo(HaveOccurred())
	}
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func fileOf(lines [][]byte) []byte { return append(bytes.Join(lines, []byte("\n")), '\n') }

// linesByKind groups the numbers of the lines, from 0, so that a rare kind of event is damaged as often as a common one.
func linesByKind(lines [][]byte) [][]int {
	var groups [][]int
	index := map[string]int{}
	for i, line := range lines {
		// The kind is the field after the time, and for an object also the value that follows.
		_, rest, _ := bytes.Cut(line, []byte(`Z",`))
		kind, _, _ := bytes.Cut(rest, []byte(":"))
		if string(kind) == `"object"` {
			kind, _, _ = bytes.Cut(rest, []byte(","))
		}
		if _, seen := index[string(kind)]; !seen {
			index[string(kind)] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[string(kind)]] = append(groups[index[string(kind)]], i)
	}
	return groups
}

// checkAndReport does with a trace all that rolldrill check does. It returns false if the trace is refused.
func checkAndReport(t *testing.T, text []byte) (run result.Run, ok bool) {
	g := NewWithT(t)
	recorded, err := harness.ReadTrace(bytes.NewReader(text))
	if err != nil {
		g.Expect(err).To(MatchError(MatchRegexp(`^line \d+: `)))
		// A program may still judge a trace whose header it has not checked.
		if unchecked, err := trace.Read(bytes.NewReader(text)); err == nil {
			harness.Check(unchecked)
		}
		return run, false
	}
	run = harness.Check(recorded)
	g.Expect(run.String()).NotTo(BeEmpty())
	g.Expect(reports.New([]result.Run{run}).Write(t.TempDir())).To(Succeed())
	return run, true
}

// FuzzTraceFields damages one value of a stored trace. The trace is refused with a line, or else is judged and reported.
func FuzzTraceFields(f *testing.F) {
	files := tracesToDamage(f)
	for seed := range uint64(40) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		file := files[random.IntN(len(files))]
		lines := linesOf(t, file)
		groups := linesByKind(lines)
		group := groups[random.IntN(len(groups))]
		at, other := group[random.IntN(len(group))], group[random.IntN(len(group))]
		var what string
		// An event's own number and time are worth few of the attempts.
		original := lines[at]
		for range 4 {
			lines[at], what = mutate.JSON(random, original, lines[other])
			if !strings.HasPrefix(what, ".seq") && !strings.HasPrefix(what, ".time") && !strings.HasPrefix(what, ".rev") {
				break
			}
		}
		t.Logf("%s, line %d: %s", file, at+1, what)
		checkAndReport(t, fileOf(lines))
	})
}

// FuzzTraceBytes damages the text of a trace that is small enough for most changes to matter.
func FuzzTraceBytes(f *testing.F) {
	mutate.AddBytes(f, 200, `{"format":"rolldrill/trace","version":1,"profile":{"resources":["C"]},"invariants":[{"name":"no-restart"},{"name":"no-harm"}]}
{"seq":1,"rev":1,"object":{"kind":"C","namespace":"n","name":"c","uid":"c","custom":true,"spec":{"size":1}}}
{"seq":2,"rev":2,"object":{"kind":"StatefulSet","namespace":"n","name":"s","uid":"s","owner":"c","spec":{},"workload":{"replicas":1}}}
{"seq":3,"rev":3,"object":{"kind":"Pod","namespace":"n","name":"s-0","uid":"p","owner":"s","spec":{},"pod":{"ready":true}}}
{"seq":4,"rev":3,"step":{"action":"operator","target":"new"}}
{"seq":5,"rev":4,"object":{"kind":"Pod","namespace":"n","name":"s-0","uid":"p","owner":"s","spec":"same","pod":{"restarts":1}}}
{"seq":6,"rev":4,"end":true}
`)
	f.Fuzz(func(t *testing.T, text []byte) {
		run, ok := checkAndReport(t, text)
		if ok && run.Verdict == result.Pass && !json.Valid(lastLine(text)) {
			t.Error("a trace that is cut short has passed")
		}
	})
}

func lastLine(text []byte) []byte {
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}

func TestALineThatIsMissingRepeatedOrMovedIsNamed(t *testing.T) {
	g := NewWithT(t)
	lines := linesOf(t, tracesToDamage(t)[0])
	for _, at := range []int{1, len(lines) / 2, len(lines) - 2} {
		moved := slices.Clone(lines)
		moved[at], moved[at+1] = moved[at+1], moved[at]
		for _, damaged := range [][][]byte{slices.Concat(lines[:at], lines[at+1:]), slices.Concat(lines[:at], lines[at-1:]), moved} {
			g.Expect(harness.ReadTrace(bytes.NewReader(fileOf(damaged)))).Error().To(MatchError(HavePrefix(fmt.Sprintf("line %d: ", at+1))))
		}
	}
}
