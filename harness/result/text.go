package result

import (
	"fmt"
	"strings"
	"unicode"
)

const indent = "      "

var labels = map[Verdict]string{Pass: "PASS", Fail: "FAIL", Inconclusive: "INCONCLUSIVE"}

// String is the full explanation: each verdict, each violation with its cause, and how to repeat the run.
func (r Run) String() string {
	var out strings.Builder
	for _, inv := range r.Invariants {
		out.WriteString(inv.String())
	}
	for _, tenant := range r.Tenants {
		out.WriteString("\n" + tenant.String())
	}
	for _, doubt := range r.Doubts {
		paragraph(&out, "why", doubt)
	}
	for _, note := range r.Notes {
		paragraph(&out, "note", note)
	}
	if r.Verdict != Pass {
		paragraph(&out, "trace", r.Trace)
		paragraph(&out, "again", r.Again)
	}
	return plain(out.String())
}

// String is the verdict, and each violation with its cause.
func (inv Invariant) String() string {
	var out strings.Builder
	title := labels[inv.Verdict] + "  " + inv.Name
	if inv.Options != "" {
		title += " (" + inv.Options + ")"
	}
	if len(inv.Violations) == 0 {
		fmt.Fprintln(&out, title)
	}
	for _, v := range inv.Violations {
		fmt.Fprintf(&out, "%s  %s\n", title, strings.ReplaceAll(v.Message, "\n", "\n"+indent))
		for _, detail := range v.Details {
			fmt.Fprintln(&out, indent+detail)
		}
		for i, c := range v.Changes {
			label, text := "", c.text()
			if i == 0 || c.By != v.Changes[i-1].By || c.Object != v.Changes[i-1].Object {
				label, text = "cause", c.By+" changed "+c.Object+"\n"+text
			}
			paragraph(&out, label, text)
		}
	}
	for _, doubt := range inv.Doubts {
		paragraph(&out, "why", doubt)
	}
	return plain(out.String())
}

func (c Change) text() string {
	text := c.Path
	switch c.Kind {
	case "empty":
		return fmt.Sprintf("%s: %s became %s, nothing more", text, c.Old, c.New)
	case "reordered", "reformatted":
		text += ": " + c.Kind + ", nothing more"
	}
	for _, side := range [][2]string{{"\n- ", c.Old}, {"\n+ ", c.New}} {
		if side[1] != "" {
			text += side[0] + strings.ReplaceAll(side[1], "\n", side[0])
		}
	}
	return text
}

func paragraph(out *strings.Builder, label, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintf(out, "%s%-5s  %s\n", indent, label, strings.TrimRight(line, "\r\n"))
		label = ""
	}
}

// plain keeps text from a trace from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
