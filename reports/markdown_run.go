package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// runSections tells one run under headings of a level such as "###". It leaves out the path of
// the trace, which is of no use to those who read the report elsewhere.
func runSections(whole result.Run, level string, remarks []string) []string {
	run := whole.Condensed()
	parts := []string{
		fmt.Sprintf("\nRehearsed by rolldrill as %s: %s, %s.\n", inlineCode(titleWithSeed(run)), markdownVerdicts[run.Verdict], restartCount(run)),
		doubtSection(run),
		bullets(remarks),
	}
	add := func(heading, body string) {
		if body != "" {
			parts = append(parts, "\n"+level+" "+heading+"\n"+body)
		}
	}
	add("What is at risk", findingSection(run))
	add("What restarts", restartSection(run))
	for _, topic := range ticket(whole) {
		var items []string
		for _, s := range topic.Statements {
			items = append(items, bullet(s))
		}
		add(topic.Heading, "\n"+within(maxSection, items))
	}
	add("Invariants", invariantSection(run))
	add("Notes", bullets(run.Notes))
	if run.Again != "" && concludeRun(run).Advice != result.AdviceGo {
		add("Run it again", "\n"+codeBlock("", "sh", run.Again))
	}
	return parts
}

// doubtSection keeps the later lines of a doubt as they are, since they are a log or are to be pasted.
func doubtSection(run result.Run) string {
	if len(run.Doubts) == 0 {
		return ""
	}
	parts := []string{"\n> [!WARNING]\n> No pass is possible:\n"}
	for _, doubt := range run.Doubts {
		first, rest, _ := strings.Cut(doubt, "\n")
		item := "> - " + sentence(first) + "\n"
		if strings.TrimSpace(rest) != "" {
			item += codeBlock(">   ", "text", clip(rest, maxSection/2))
		}
		parts = append(parts, item)
	}
	return within(maxSection, parts)
}

func findingSection(run result.Run) string {
	harmful, harmless := splitFindings(run)
	var text string
	if harmful != nil {
		var items []string
		shown := map[result.Change]bool{}
		for _, f := range harmful {
			items = append(items, findingItem(f, shown))
		}
		text = "\n" + within(2*maxSection, items)
	}
	if harmless == nil {
		return text
	}
	if harmful == nil && concludeRun(run).Advice == result.AdviceGo {
		text = "\nNothing that the rehearsal can see.\n"
	}
	var items []string
	for _, f := range harmless {
		items = append(items, "- "+sentence(f.Subject()+" "+f.Message)+"\n")
	}
	return fmt.Sprintf("%s\n<details><summary>%s, for information</summary>\n\n%s\n</details>\n",
		text, plural(len(harmless), "other change"), within(maxSection/2, items))
}

// findingItem gives the values of a change only the first time. shown holds those that have been given, and gains the finding's.
func findingItem(f result.Finding, shown map[result.Change]bool) string {
	var body []string
	if len(f.Objects) > 1 {
		body = append(body, "  - Objects: "+sentence(nameSome(f.Objects))+"\n")
	}
	for _, detail := range f.Details {
		body = append(body, "  - "+sentence(detail)+"\n")
	}
	for _, c := range causesOf(f.Changes) {
		item := "  - Cause: " + sentence(c.Attribution)
		if c.Origin != "" {
			item += ": " + sentence(c.Origin)
		}
		body = append(body, item+"\n"+codeBlock("    ", "diff", clip(diffText(c.Changes, shown), maxSection/4)))
	}
	text := fmt.Sprintf("- **%s** %s: %s\n", prose(string(f.Severity)), sentence(f.Subject()), sentence(f.Message))
	text += within(maxSection/2, body)
	if f.Next != "" {
		words, command := splitCommand(f.Next)
		text += "  " + bullet(statement{"Next: " + words, command})
	}
	return text
}

func diffText(changes []result.Change, shown map[result.Change]bool) string {
	var lines []string
	for _, c := range changes {
		edit := result.Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New}
		switch {
		case shown[edit]:
			lines = append(lines, "  "+oneLine(c.Path)+", as above")
			continue
		case c.Kind == "reordered" || c.Kind == "reformatted" || c.Kind == "empty":
			lines = append(lines, "  "+oneLine(c.Path)+", in form only")
		default:
			lines = append(lines, "  "+oneLine(c.Path))
		}
		shown[edit] = true
		lines = slices.Concat(lines, signedLines("- ", c.Old), signedLines("+ ", c.New))
	}
	return strings.Join(lines, "\n")
}

func signedLines(sign, value string) []string {
	var lines []string
	for line := range strings.Lines(clip(value, maxValue)) {
		lines = append(lines, sign+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func restartSection(run result.Run) string {
	busy := slices.DeleteFunc(slices.Clone(run.Tenants), result.Tenant.Untouched)
	switch {
	case len(busy) > 0:
		return tenantTable(busy, run.Tenants)
	case len(run.Restarts) > 0:
		return restartTable(run.Restarts)
	case len(run.Doubts) > 0:
		return "\nNo restart was seen, but the run is in doubt.\n"
	case slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.Kind == "latent" }):
		return "\nNo pod restarts at once, but some are left to restart later.\n"
	}
	return "\nNo pod restarts.\n"
}

func tenantTable(busy, all []result.Tenant) string {
	rows := []string{"\n" + tableHead("Cluster", "Component", "In place", "Recreated", "Owing", "On rollback", "Peak down")}
	var remarks []string
	for _, t := range busy {
		name := tenantCell(t)
		for _, c := range t.Components {
			rows = append(rows, tableRow(name, prose(c.Name), fmt.Sprint(c.InPlace), fmt.Sprint(c.Recreated), fmt.Sprint(c.Owing), fmt.Sprint(c.Rollback), c.Peak()))
			name = ""
		}
		if t.Remarks() != nil {
			remarks = append(remarks, t.Name()+": "+strings.Join(t.Remarks(), ". ")+".")
		}
	}
	if names := untouched(all); names != nil {
		remarks = append(remarks, "No restart was seen in "+nameSome(names)+".")
	}
	return within(maxSection, rows) + bullets(remarks)
}

// untouched names the clusters in which nothing restarts, also those for which a condensed tenant stands.
func untouched(tenants []result.Tenant) []string {
	var names []string
	for _, t := range tenants {
		if t.Untouched() {
			names = slices.Concat(names, []string{t.Name()}, t.Alike)
		}
	}
	return names
}

func tenantCell(t result.Tenant) string {
	if t.Alike == nil {
		return inlineCode(t.Name())
	}
	return fmt.Sprintf("%s, and each of %d more", inlineCode(t.Name()), len(t.Alike))
}

// restartTable is for a run that is no preflight, and so has no tenants. It counts the restarts as if it had.
func restartTable(restarts []result.Restart) string {
	var tenants []result.Tenant
	injected := 0
	for _, r := range slices.SortedFunc(slices.Values(restarts), byComponent) {
		if len(tenants) == 0 || tenants[len(tenants)-1].Namespace != r.Namespace || tenants[len(tenants)-1].Cluster != r.Cluster {
			tenants = append(tenants, result.Tenant{Namespace: r.Namespace, Cluster: r.Cluster})
		}
		t := &tenants[len(tenants)-1]
		if len(t.Components) == 0 || t.Components[len(t.Components)-1].Name != r.Component {
			t.Components = append(t.Components, result.Component{Name: r.Component})
		}
		c := &t.Components[len(t.Components)-1]
		if r.InPlace {
			c.InPlace++
		} else {
			c.Recreated++
		}
		if r.Injected {
			injected++
		}
	}
	rows := []string{"\n" + tableHead("Cluster", "Component", "In place", "Recreated")}
	for _, t := range (result.Run{Tenants: tenants}).Condensed().Tenants {
		name := tenantCell(t)
		for _, c := range t.Components {
			rows = append(rows, tableRow(name, prose(c.Name), fmt.Sprint(c.InPlace), fmt.Sprint(c.Recreated)))
			name = ""
		}
	}
	if injected == 0 {
		return within(maxSection, rows)
	}
	return within(maxSection, rows) + fmt.Sprintf("\nThe scenario itself took down %d of these.\n", injected)
}

func byComponent(a, b result.Restart) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Component, b.Component))
}

// invariantSection gives those that pass one line between them.
func invariantSection(run result.Run) string {
	var items, passed []string
	for _, inv := range run.Invariants {
		if inv.Verdict == result.Pass {
			passed = append(passed, inlineCode(inv.Title()))
			continue
		}
		items = append(items, "- "+markdownVerdicts[inv.Verdict]+": "+inlineCode(inv.Title())+"\n")
		if inv.Accepted != "" {
			items = append(items, "  - Accepted: "+sentence(inv.Accepted)+"\n")
		}
		for _, v := range inv.Violations {
			items = append(items, violationItem(v, run.Findings == nil))
		}
		for _, doubt := range inv.Doubts {
			items = append(items, "  - "+sentence(doubt)+"\n")
		}
	}
	if passed != nil {
		items = append(items, "- "+markdownVerdicts[result.Pass]+": "+strings.Join(passed, ", ")+"\n")
	}
	if items == nil {
		return ""
	}
	return "\n" + within(maxSection, items)
}

// violationItem gives the causes only on request, since the findings have them.
func violationItem(v result.Violation, withCauses bool) string {
	lines := []string{"  - " + sentence(v.Message) + "\n"}
	for _, detail := range v.Details {
		lines = append(lines, "    - "+sentence(detail)+"\n")
	}
	if withCauses {
		for _, c := range causesOf(v.Changes) {
			lines = append(lines, "    - Cause: "+sentence(c.Attribution)+"\n"+codeBlock("      ", "diff", diffText(c.Changes, map[result.Change]bool{})))
		}
	}
	return within(maxSection/2, lines)
}
