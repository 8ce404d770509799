package result

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const indent = "      "

var verdictWords = map[Verdict]string{Pass: "PASS", Fail: "FAIL", Inconclusive: "INCONCLUSIVE"}

// String is the full explanation, condensed. Its first line is the advice. Then come the doubts about the whole run, each
// finding with its cause and next step, each verdict with its violations, and how to repeat the run.
func (r Run) String() string {
	var out strings.Builder
	advice, headline := r.Conclusion()
	fmt.Fprintf(&out, "%s  %s\n", advice.Word(), headline)
	r = r.Condensed()
	// A failure stands whatever is in doubt, so its text must not begin with another verdict.
	label := verdictWords[Inconclusive]
	if r.Verdict == Fail {
		label = "IN DOUBT"
	}
	for _, doubt := range r.Doubts {
		fmt.Fprintf(&out, "%s  %s\n", label, indented(strings.TrimRight(doubt, "\r\n")))
	}
	shown := map[Change]bool{}
	writeFindings(&out, r.Findings, shown)
	for _, inv := range r.Invariants {
		out.WriteString(inv.text(shown))
	}
	writeTenants(&out, r.Tenants)
	if r.Coverage.Partial() {
		fmt.Fprintln(&out)
		writeParagraph(&out, "limit", strings.Join(r.Coverage.Lines(), "\n"))
	}
	for _, note := range r.Notes {
		writeParagraph(&out, "note", note)
	}
	if r.Verdict != Pass {
		writeParagraph(&out, "trace", r.Trace)
		writeParagraph(&out, "again", r.Again)
	}
	return Plain(out.String())
}

// writeFindings spells out those that call for a decision, and counts the others.
func writeFindings(out *strings.Builder, findings []Finding, shown map[Change]bool) {
	infos := 0
	for _, f := range findings {
		if f.Severity == Info {
			infos++
			continue
		}
		fmt.Fprintf(out, "\n%s\n", indented(fmt.Sprintf("%s  %s  %s", f.Severity, f.Subject(), f.Message)))
		if len(f.Objects) > 1 {
			writeParagraph(out, "in", nameSome(f.Objects))
		}
		for _, detail := range f.Details {
			fmt.Fprintln(out, indent+indented(detail))
		}
		writeChanges(out, f.Changes, shown)
		writeParagraph(out, "next", f.Next)
	}
	if infos < len(findings) {
		fmt.Fprintln(out)
	}
	switch {
	case infos == 1:
		fmt.Fprintln(out, "info  1 other change, which the reports list")
	case infos > 1:
		fmt.Fprintf(out, "info  %d other changes, which the reports list\n", infos)
	}
}

// writeTenants gives a table only to those in which something restarts.
func writeTenants(out *strings.Builder, tenants []Tenant) {
	var untouched []string
	for _, tenant := range tenants {
		if tenant.Untouched() {
			untouched = slices.Concat(untouched, []string{tenant.Name()}, tenant.Alike)
		} else {
			out.WriteString("\n" + tenant.String())
		}
	}
	if untouched != nil {
		fmt.Fprintf(out, "\nNo restart was seen in %s.\n", indented(nameSome(untouched)))
	}
}

// indented indents all lines of a text but the first, so that none can pass for a verdict.
func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n"+indent) }

// String is the verdict, and each violation with its cause.
func (inv Invariant) String() string { return inv.text(map[Change]bool{}) }

// Title is the name, and the options if there are any.
func (inv Invariant) Title() string {
	if inv.Options == "" {
		return inv.Name
	}
	return inv.Name + " (" + inv.Options + ")"
}

// text explains the invariant. shown holds the changes that earlier text has spelled out, and gains this invariant's.
func (inv Invariant) text(shown map[Change]bool) string {
	var out strings.Builder
	title := verdictWords[inv.Verdict] + "  " + indented(inv.Title())
	if len(inv.Violations) == 0 {
		fmt.Fprintln(&out, title)
	}
	for _, v := range inv.Violations {
		fmt.Fprintf(&out, "%s  %s\n", title, indented(v.Message))
		for _, detail := range v.Details {
			fmt.Fprintln(&out, indent+indented(detail))
		}
		writeChanges(&out, v.Changes, shown)
	}
	if inv.Accepted != "" {
		writeParagraph(&out, "known", inv.Accepted)
	}
	for _, doubt := range inv.Doubts {
		writeParagraph(&out, "why", doubt)
	}
	return Plain(out.String())
}

// writeChanges groups changes under their writer, object and author. It gives the values of a change only the first time.
func writeChanges(out *strings.Builder, changes []Change, shown map[Change]bool) {
	for i, c := range changes {
		// The same edit to another object, or by another writer, counts as shown.
		edit := Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New}
		text := c.text()
		if shown[edit] {
			text = c.Path + ", as above"
		}
		shown[edit] = true

		startsGroup := i == 0 || c.Attribution() != changes[i-1].Attribution() || c.Origin != changes[i-1].Origin
		if startsGroup {
			writeParagraph(out, "cause", c.Attribution()+"\n"+c.Origin)
		}
		writeParagraph(out, "", text)
	}
}

func (c Change) text() string {
	text := c.Path
	switch c.Kind {
	case "empty":
		return fmt.Sprintf("%s: %s became %s, nothing more", text, c.Old, c.New)
	case "reordered", "reformatted":
		text += ": " + c.Kind + ", nothing more"
	}
	return text + diffLines("-", c.Old) + diffLines("+", c.New)
}

// diffLines puts each line of a value on a new line, after a sign. An empty value has no lines.
func diffLines(sign, value string) string {
	if value == "" {
		return ""
	}
	prefix := "\n" + sign + " "
	return prefix + strings.ReplaceAll(value, "\n", prefix)
}

// writeParagraph indents text, with the label beside its first line. It writes nothing for an empty text.
func writeParagraph(out *strings.Builder, label, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintf(out, "%s%-5s  %s\n", indent, label, strings.TrimRight(line, "\r\n"))
		label = ""
	}
}

// Plain replaces the control characters in text, except newlines and tabs, so that text from a trace cannot control the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
