package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	// maxMarkdown keeps a report within the size of a pull-request comment.
	maxMarkdown = 60_000
	// maxSection keeps a long list from crowding out the sections after it.
	maxSection = maxMarkdown / 6
	// maxSentence and maxValue are how many bytes are shown of one message, and of one changed value.
	maxSentence = 1000
	maxValue    = 1000
	// maxWarnings is how many runs have their first doubt shown above the table.
	maxWarnings = 5
)

var markdownVerdicts = map[result.Verdict]string{result.Pass: "✅ pass", result.Fail: "❌ fail", result.Inconclusive: "⚠️ inconclusive"}

func writeMarkdown(w io.Writer, r Report) error {
	c := conclude(r.Runs)
	parts := []string{fmt.Sprintf("## %s: %s\n", c.Advice.Word(), sentence(c.Headline))}
	if len(r.Runs) == 1 {
		parts = append(parts, runSections(r.Runs[0], "###", r.Remarks)...)
	} else {
		parts = append(parts, overview(r)...)
		parts = append(parts, runChapters(r.Runs)...)
	}
	_, err := io.WriteString(w, within(maxMarkdown, parts))
	return err
}

func sentence(text string) string { return prose(clip(text, maxSentence)) }

// bullets lists texts. It returns "" for none.
func bullets(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	var items []string
	for _, text := range texts {
		words, command := splitCommand(text)
		items = append(items, bullet(statement{words, command}))
	}
	return "\n" + within(maxSection, items)
}

func bullet(s statement) string {
	if s.Command == "" {
		return "- " + sentence(s.Text) + "\n"
	}
	return "- " + sentence(s.Text) + " " + inlineCode(s.Command) + "\n"
}

// overview has a row for each of several runs.
func overview(r Report) []string {
	rows := []string{"\n" + tableHead("Run", "Advice", "Verdict", "Restarts", "Failed")}
	for _, run := range r.Runs {
		rows = append(rows, tableRow(
			inlineCode(titleWithSeed(run)), concludeRun(run).Advice.Word(), markdownVerdicts[run.Verdict], fmt.Sprint(len(run.Restarts)), failedInvariants(run)))
	}
	remarks := slices.Clone(r.Remarks)
	for _, tally := range r.Tallies {
		remarks = append(remarks, tally.String())
	}
	return []string{"\nRehearsed by rolldrill in " + r.Summary() + ".\n", doubtWarning(r.Runs), within(2*maxSection, rows), bullets(remarks)}
}

func titleWithSeed(run result.Run) string {
	if run.Seed == 0 {
		return run.Title()
	}
	return fmt.Sprintf("%s, seed %d", run.Title(), run.Seed)
}

// doubtWarning returns a block with the first doubt of each run that has one, or "".
func doubtWarning(runs []result.Run) string {
	var lines []string
	for _, run := range runs {
		if len(run.Doubts) > 0 {
			lines = append(lines, fmt.Sprintf("> - %s: %s\n", inlineCode(run.Title()), sentence(firstLine(run.Doubts))))
		}
	}
	if lines == nil {
		return ""
	}
	if len(lines) > maxWarnings {
		lines = append(lines[:maxWarnings], fmt.Sprintf("> - and %d more\n", len(lines)-maxWarnings))
	}
	return "\n> [!WARNING]\n> No pass is possible:\n" + strings.Join(lines, "")
}

func failedInvariants(run result.Run) string {
	var failed []string
	for _, inv := range run.Invariants {
		if inv.Verdict != result.Fail {
			continue
		}
		entry := inlineCode(inv.Title())
		if inv.Accepted != "" {
			entry += " (accepted)"
		}
		failed = append(failed, entry)
	}
	return strings.Join(failed, ", ")
}

// runChapters tells several runs in full, the worst first. A repeat with the same conclusion is told once, and of the
// runs that say go only the first is told, and only if no run says anything else.
func runChapters(runs []result.Run) []string {
	var parts []string
	told := map[string]bool{}
	for _, run := range slices.SortedStableFunc(slices.Values(runs), byHarm) {
		c := concludeRun(run)
		key := run.Title() + "\n" + c.String()
		if told[key] || (c.Advice == result.AdviceGo && parts != nil && run.Notes == nil) {
			continue
		}
		told[key] = true
		parts = append(parts, fmt.Sprintf("\n### %s: %s\n", c.Advice.Word(), sentence(c.Headline)))
		parts = append(parts, runSections(run, "####", nil)...)
	}
	return parts
}
