package result

import (
	"fmt"
	"strings"
	"unicode"
)

const indent = "      "

var verdictWords = map[Verdict]string{Pass: "PASS", Fail: "FAIL", Inconclusive: "INCONCLUSIVE"}

// String is the full explanation: the doubts about the whole run, each verdict, each violation with its cause, and how to repeat the run.
func (r Run) String() string {
	var out strings.Builder
	// A failure stands whatever is in doubt, so its text must not begin with another verdict.
	label := verdictWords[Inconclusive]
	if r.Verdict == Fail {
		label = "IN DOUBT"
	}
	for _, doubt := range r.Doubts {
		fmt.Fprintf(&out, "%s  %s\n", label, strings.ReplaceAll(strings.TrimRight(doubt, "\r\n"), "\n", "\n"+indent))
	}
	shown := map[Change]bool{}
	for _, inv := range r.Invariants {
		out.WriteString(inv.text(shown))
	}
	for _, tenant := range r.Tenants {
		out.WriteString("\n" + tenant.String())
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
	title := verdictWords[inv.Verdict] + "  " + inv.Title()
	if len(inv.Violations) == 0 {
		fmt.Fprintln(&out, title)
	}
	for _, v := range inv.Violations {
		fmt.Fprintf(&out, "%s  %s\n", title, strings.ReplaceAll(v.Message, "\n", "\n"+indent))
		for _, detail := range v.Details {
			fmt.Fprintln(&out, indent+detail)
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

// writeChanges groups changes under their writer and object. It gives the values of a change only the first time.
func writeChanges(out *strings.Builder, changes []Change, shown map[Change]bool) {
	for i, c := range changes {
		// The same edit to another object, or by another writer, counts as shown.
		edit := Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New}
		text := c.text()
		if shown[edit] {
			text = c.Path + ", as above"
		}
		shown[edit] = true

		startsGroup := i == 0 || c.By != changes[i-1].By || c.Object != changes[i-1].Object
		if startsGroup {
			writeParagraph(out, "cause", c.By+" changed "+c.Object+"\n"+text)
		} else {
			writeParagraph(out, "", text)
		}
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
