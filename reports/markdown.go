package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// maxMarkdown keeps a report within the size of a pull-request comment.
const maxMarkdown = 60_000

var (
	marks     = map[result.Verdict]string{result.Pass: "✅ pass", result.Fail: "❌ fail", result.Inconclusive: "⚠️ inconclusive"}
	backticks = regexp.MustCompile("`+")
)

func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// code is the only form in which text from a trace is written: in it there is no markup, link or mention.
func code(text string) string {
	text = strings.NewReplacer("\n", " ", "\r", " ", "|", "¦").Replace(result.Plain(text))
	return fence(text, 1) + " " + text + " " + fence(text, 1)
}

func writeMarkdown(w io.Writer, r Report) error {
	parts := []string{fmt.Sprintf("## rolldrill: %s\n\n", r.Summary())}
	for _, remark := range r.Remarks {
		parts = append(parts, "- "+code(remark)+"\n")
	}
	parts = append(parts, "\n| Run | Verdict | Restarts | Failed |\n|---|---|---|---|\n")
	for _, run := range r.Runs {
		var failed []string
		for _, inv := range run.Invariants {
			if inv.Verdict == result.Fail {
				failed = append(failed, code(inv.Title())+map[bool]string{true: " (accepted)"}[inv.Accepted != ""])
			}
		}
		parts = append(parts, fmt.Sprintf("| %s | %s | %d | %s |\n", code(title(run)), marks[run.Verdict], len(run.Restarts), strings.Join(failed, ", ")))
	}
	parts = append(parts, "\n")
	for _, tally := range r.Tallies {
		parts = append(parts, "- "+code(tally.String())+"\n")
	}
	for _, run := range r.Runs {
		if run.Verdict == result.Pass && run.Tenants == nil && run.Notes == nil {
			continue
		}
		run.Trace = ""
		text := run.String()
		if len(text) > maxMarkdown/4 {
			text = strings.ToValidUTF8(text[:maxMarkdown/4], "") + "\n... see report.html\n"
		}
		parts = append(parts, fmt.Sprintf("\n### %s\n\n%stext\n%s%s\n", code(title(run)), fence(text, 3), text, fence(text, 3)))
	}
	size := 0
	for _, part := range parts {
		if size += len(part); size > maxMarkdown {
			_, err := io.WriteString(w, "\nThe rest is in report.html.\n")
			return err
		}
		if _, err := io.WriteString(w, part); err != nil {
			return err
		}
	}
	return nil
}
