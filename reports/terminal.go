package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	// minWidth is the least width that lines are wrapped to.
	minWidth = 30
	// wrapIndent starts the continuation of a wrapped line.
	wrapIndent = "        "
)

var (
	verdictWord = regexp.MustCompile(`(?m)^(PASS|FAIL|INCONCLUSIVE|IN DOUBT)\b`)
	colours     = map[string]string{"PASS": "32", "FAIL": "1;31", "INCONCLUSIVE": "33", "IN DOUBT": "33"}
	// toPaste matches the command that repeats a run, and an entry for a profile's harmless list.
	toPaste = regexp.MustCompile(`^\s*(again |- (name|exec|request): ")`)
)

// Terminal writes results as text, for a person or for a log.
type Terminal struct {
	io.Writer
	// Width is 0 if lines may be of any length.
	Width  int
	Colour bool
}

// Print writes one run. If the run did not pass, the text ends with the command that repeats it.
func (t Terminal) Print(run result.Run) {
	text := result.Plain(fmt.Sprintf("=== %q: %s, %s\n", title(run), run.Verdict, plural(len(run.Restarts), "restart")))
	// The doubts go above the lanes, which may fill a screen.
	text += result.Run{Verdict: run.Verdict, Doubts: run.Doubts}.String()
	run.Doubts = nil
	if run.Verdict != result.Pass && len(run.Restarts) > 0 && run.Timeline != nil {
		text += drawLanes(run.Timeline, t.Width)
	}
	text += run.String()

	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		wrapped.WriteString(t.wrap(line))
	}
	text = wrapped.String()
	if t.Colour {
		text = verdictWord.ReplaceAllStringFunc(text, colourVerdict)
	}
	fmt.Fprintln(t, text)
}

func colourVerdict(word string) string { return "\x1b[" + colours[word] + "m" + word + "\x1b[0m" }

// Summarize writes a report's tallies and remarks and, if it has several runs, the count of their verdicts.
func (t Terminal) Summarize(r Report) {
	for _, tally := range r.Tallies {
		fmt.Fprint(t, t.wrap(result.Plain(tally.String())+"\n"))
	}
	for _, remark := range r.Remarks {
		fmt.Fprint(t, t.wrap(result.Plain(remark)+"\n"))
	}
	if len(r.Runs) > 1 {
		fmt.Fprintln(t, r.Summary())
	}
}

// wrap breaks a line, which ends in a newline, at spaces where it can. What is to be pasted stays whole.
func (t Terminal) wrap(line string) string {
	if t.Width == 0 || toPaste.MatchString(line) {
		return line
	}
	width := max(t.Width, minWidth)
	runes := []rune(line)
	if len(runes) <= width+len("\n") {
		return line
	}
	cut := width
	// A cut too near the start would leave a rest that is no shorter, once it is indented.
	for i := width; i > 2*len(wrapIndent); i-- {
		if runes[i] == ' ' {
			cut = i
			break
		}
	}
	rest := wrapIndent + strings.TrimLeft(string(runes[cut:]), " ")
	return string(runes[:cut]) + "\n" + t.wrap(rest)
}
