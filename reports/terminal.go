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

const red, green, yellow = "1;31", "32", "33"

var (
	verdictWord = regexp.MustCompile(`(?m)^(PASS|FAIL|INCONCLUSIVE|IN DOUBT|STOP|CAUTION|GO|stop|caution)\b`)
	colours     = map[string]string{
		"PASS": green, "FAIL": red, "INCONCLUSIVE": yellow, "IN DOUBT": yellow,
		"GO": green, "STOP": red, "CAUTION": yellow, "stop": red, "caution": yellow,
	}
	// toPaste matches the commands that repeat a run or a variation, and an entry for a profile's harmless list or its answers.
	toPaste = regexp.MustCompile(`^\s*(again |repeat it: |- (name|exec|request): "|- \{(component|port|exec): )`)
)

// Terminal writes results as text, for a person or for a log.
type Terminal struct {
	io.Writer
	// Width is 0 if lines may be of any length.
	Width  int
	Colour bool
}

// Advise writes the advice of the worst of several runs, to stand above them. It writes nothing for
// a report of one run, which opens with its own advice.
func (t Terminal) Advise(r Report) {
	if len(r.Runs) != 1 {
		t.write(conclude(r.Runs).String() + "\n")
	}
}

// Print writes one run, beginning with its advice. If the run did not pass, the text ends with the command that repeats it.
func (t Terminal) Print(run result.Run) {
	whole := run.String()
	run.Trace, run.Again = "", ""
	explanation := run.String()
	advice, rest, _ := strings.Cut(explanation, "\n")

	text := advice + "\n"
	text += result.Plain(fmt.Sprintf("=== %q: %s, %s\n", run.Title(), run.Verdict, restartCount(run)))
	text += rest
	if run.Verdict != result.Pass && len(run.Restarts) > 0 && run.Timeline != nil {
		text += drawLanes(run.Condensed().Timeline, t.Width)
	}
	t.write(text + strings.TrimPrefix(whole, explanation))
}

// write wraps and colours some lines, and adds an empty one.
func (t Terminal) write(text string) {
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
		fmt.Fprint(t, t.wrap(oneLine(tally.String())+"\n"))
	}
	for _, remark := range r.Remarks {
		fmt.Fprint(t, t.wrap(oneLine(remark)+"\n"))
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
	if words, command := splitCommand(line); command != "" {
		return t.wrap(words+"\n") + wrapIndent + command + "\n"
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
