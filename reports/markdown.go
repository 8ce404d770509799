package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

const (
	// maxMarkdown keeps a report within the size of a pull-request comment.
	maxMarkdown = 60_000
	// maxRunDetails keeps one run from using up the whole report.
	maxRunDetails = maxMarkdown / 4
	// maxWarnings is how many runs have their first doubt shown above the table.
	maxWarnings = 5
)

var (
	markdownVerdicts = map[result.Verdict]string{result.Pass: "✅ pass", result.Fail: "❌ fail", result.Inconclusive: "⚠️ inconclusive"}
	backticks        = regexp.MustCompile("`+")
	// tableSafe replaces what would end a table's row or cell.
	tableSafe = strings.NewReplacer("\n", " ", "\r", " ", "|", "¦")
)

// writeMarkdown cuts a long report between two parts, so that it never leaves a code block open.
func writeMarkdown(w io.Writer, r Report) error {
	size := 0
	for _, part := range markdownParts(r) {
		size += len(part)
		if size > maxMarkdown {
			_, err := io.WriteString(w, "\nThe rest is in report.html.\n")
			return err
		}
		if _, err := io.WriteString(w, part); err != nil {
			return err
		}
	}
	return nil
}

func markdownParts(r Report) []string {
	parts := []string{fmt.Sprintf("## rolldrill: %s\n\n", r.Summary()), doubtWarning(r.Runs)}
	for _, remark := range r.Remarks {
		parts = append(parts, "- "+inlineCode(remark)+"\n")
	}
	parts = append(parts, "\n| Run | Verdict | Restarts | Failed |\n|---|---|---|---|\n")
	for _, run := range r.Runs {
		parts = append(parts, tableRow(run))
	}
	parts = append(parts, "\n")
	for _, tally := range r.Tallies {
		parts = append(parts, "- "+inlineCode(tally.String())+"\n")
	}
	for _, run := range r.Runs {
		if run.Verdict != result.Pass || run.Tenants != nil || run.Notes != nil {
			parts = append(parts, runDetails(run))
		}
	}
	return parts
}

// doubtWarning returns a block with the first doubt of each run that has one, or "".
func doubtWarning(runs []result.Run) string {
	var lines []string
	for _, run := range runs {
		if len(run.Doubts) > 0 {
			lines = append(lines, fmt.Sprintf("> - %s: %s\n", inlineCode(title(run)), inlineCode(fmt.Sprintf("%.500s", firstLine(run.Doubts)))))
		}
	}
	if lines == nil {
		return ""
	}
	if len(lines) > maxWarnings {
		lines = append(lines[:maxWarnings], fmt.Sprintf("> - and %d more\n", len(lines)-maxWarnings))
	}
	return "> [!WARNING]\n> No pass is possible:\n" + strings.Join(lines, "") + "\n"
}

func tableRow(run result.Run) string {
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
	return fmt.Sprintf("| %s | %s | %d | %s |\n", inlineCode(title(run)), markdownVerdicts[run.Verdict], len(run.Restarts), strings.Join(failed, ", "))
}

func runDetails(run result.Run) string {
	// A local path is of no use to those who read the report elsewhere.
	run.Trace = ""
	text := run.String()
	if len(text) > maxRunDetails {
		text = strings.ToValidUTF8(text[:maxRunDetails], "") + "\n... see report.html\n"
	}
	fence := fenceFor(text, 3)
	return fmt.Sprintf("\n### %s\n\n%stext\n%s%s\n", inlineCode(title(run)), fence, text, fence)
}

// inlineCode quotes text from a trace. Such text is only ever written as code, where it cannot become markup, a link or a mention.
func inlineCode(text string) string {
	text = tableSafe.Replace(result.Plain(text))
	fence := fenceFor(text, 1)
	return fence + " " + text + " " + fence
}

// fenceFor returns a row of at least minLength backticks that is longer than any such row in text.
func fenceFor(text string, minLength int) string {
	length := minLength
	for _, row := range backticks.FindAllString(text, -1) {
		length = max(length, len(row)+1)
	}
	return strings.Repeat("`", length)
}
