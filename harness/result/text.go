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
	told := map[Change]bool{}
	for _, inv := range r.Invariants {
		out.WriteString(inv.text(told))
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

// text gives the values of a change only the first time that it is told.
func (inv Invariant) text(told map[Change]bool) string {
	var out strings.Builder
	title := labels[inv.Verdict] + "  " + inv.Title()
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
			same := Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New}
			if told[same] {
				text = c.Path + ", as above"
			}
			told[same] = true
			if i == 0 || c.By != v.Changes[i-1].By || c.Object != v.Changes[i-1].Object {
				label, text = "cause", c.By+" changed "+c.Object+"\n"+text
			}
			paragraph(&out, label, text)
		}
	}
	if inv.Accepted != "" {
		paragraph(&out, "known", inv.Accepted)
	}
	for _, doubt := range inv.Doubts {
		paragraph(&out, "why", doubt)
	}
	return Plain(out.String())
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

// Plain keeps text from a trace from steering the terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
