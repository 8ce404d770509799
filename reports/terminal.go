package reports

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	maxLanes     = 24
	maxColumns   = 60
	usualWidth   = 100
	narrowest    = 30
	continuation = "        "
)

var (
	verdictWord = regexp.MustCompile(`(?m)^(PASS|FAIL|INCONCLUSIVE)\b`)
	colours     = map[string]string{"PASS": "32", "FAIL": "1;31", "INCONCLUSIVE": "33"}
)

// Terminal writes for a person, or for a log.
type Terminal struct {
	io.Writer
	// Width is 0 if lines may be of any length.
	Width  int
	Colour bool
}

// Print writes one run. One that did not pass ends in the command that repeats it.
func (t Terminal) Print(run result.Run) {
	text := result.Plain(fmt.Sprintf("=== %q: %s, %s\n", title(run), run.Verdict, plural(len(run.Restarts), "restart")))
	if run.Verdict != result.Pass && len(run.Restarts) > 0 && run.Timeline != nil {
		text += t.lanes(run.Timeline)
	}
	var out strings.Builder
	for line := range strings.Lines(text + run.String()) {
		out.WriteString(t.wrap(line))
	}
	if text = out.String(); t.Colour {
		text = verdictWord.ReplaceAllStringFunc(text, func(word string) string { return "\x1b[" + colours[word] + "m" + word + "\x1b[0m" })
	}
	fmt.Fprintln(t, text)
}

// Summarize writes what is to be said of several runs.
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

// wrap breaks at spaces. A command stays on one line, so that it can be pasted.
func (t Terminal) wrap(line string) string {
	runes, width := []rune(line), max(t.Width, narrowest)
	if t.Width == 0 || len(runes) <= width+1 || strings.HasPrefix(strings.TrimSpace(line), "again ") {
		return line
	}
	cut := width
	for i := width; i > 2*len(continuation); i-- {
		if runes[i] == ' ' {
			cut = i
			break
		}
	}
	return string(runes[:cut]) + "\n" + t.wrap(continuation+strings.TrimLeft(string(runes[cut:]), " "))
}

// lanes draws the members that went down.
func (t Terminal) lanes(timeline *result.Timeline) string {
	var lanes []result.Lane
	names := 0
	for _, cluster := range timeline.Clusters {
		for _, lane := range cluster.Lanes {
			if len(lane.Spans) > 1 {
				lanes, names = append(lanes, lane), min(max(names, len(lane.Member)), narrowest)
			}
		}
	}
	width := usualWidth
	if t.Width > 0 {
		width = t.Width
	}
	columns := min(maxColumns, width-names-3)
	if columns < 10 || lanes == nil {
		return ""
	}
	var out strings.Builder
	for _, lane := range lanes[:min(len(lanes), maxLanes)] {
		cells := slices.Repeat([]byte{' '}, columns)
		// What is down is drawn last, so that however short it was, it shows.
		for _, up := range []bool{true, false} {
			for _, span := range lane.Spans {
				glyph := map[string]byte{"up": "-="[min(span.Revision, 1)], "down": 'X', "fault": '!'}[span.State]
				from := span.From * columns / timeline.Length
				for i := from; i < min(columns, max(from+1, span.To*columns/timeline.Length)) && up == (span.State == "up"); i++ {
					cells[i] = glyph
				}
			}
		}
		fmt.Fprintf(&out, "  %-*.*s %s\n", names, names, lane.Member, strings.TrimRight(string(cells), " "))
	}
	if len(lanes) > maxLanes {
		fmt.Fprintf(&out, "  and %d more\n", len(lanes)-maxLanes)
	}
	return result.Plain(out.String()) + "  order, not time: - up  X down  ! fault  = restarted\n\n"
}
