package reports

import (
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

var (
	//go:embed report.html
	page string
	//go:embed report.css
	style string
	//go:embed report.js
	script string
)

var htmlVerdicts = map[result.Verdict]string{result.Pass: "✓ pass", result.Fail: "✗ fail", result.Inconclusive: "? inconclusive"}

// pageData is what report.html is filled from.
type pageData struct {
	Report
	// Grids, if there are any, are shown in place of the runs.
	Grids      []*grid
	Conclusion conclusion
	// Sections has the runs, the worst first.
	Sections []section
	Style    template.CSS
	Script   template.JS
}

// A section is a run, condensed, and what the page says of it.
type section struct {
	result.Run
	Conclusion        conclusion
	Harmful, Harmless []result.Finding
	// Busy are the tenants in which something restarts, and Untouched names the others.
	Busy      []result.Tenant
	Untouched []string
	Ticket    []topic
	// RestartCauses is set only if there are no findings to tell them.
	RestartCauses []restartCause
}

func newSection(run result.Run) section {
	s := section{Run: run.Condensed(), Conclusion: concludeRun(run), Ticket: ticket(run)}
	s.Harmful, s.Harmless = splitFindings(s.Run)
	s.Busy, s.Untouched = slices.DeleteFunc(slices.Clone(s.Tenants), result.Tenant.Untouched), untouched(s.Tenants)
	if s.Harmful == nil {
		s.RestartCauses = restartCauses(run)
	}
	return s
}

func writeHTML(w io.Writer, r Report) error {
	functions := template.FuncMap{
		"causes":    causesOf,
		"conclude":  concludeRun,
		"nameSome":  nameSome,
		"plural":    plural,
		"restarts":  restartCount,
		"firstLine": firstLine,
		"mark":      func(v result.Verdict) string { return htmlVerdicts[v] },
	}
	t, err := template.New("").Funcs(functions).Parse(page)
	if err != nil {
		return err
	}
	data := pageData{Report: r, Conclusion: conclude(r.Runs), Style: template.CSS(style), Script: template.JS(script)}
	if !isCellReport(r) {
		data.Grids = grids(r.Runs)
	}
	if data.Grids == nil {
		for _, run := range slices.SortedStableFunc(slices.Values(r.Runs), byHarm) {
			data.Sections = append(data.Sections, newSection(run))
		}
	}
	var text strings.Builder
	if err := t.Execute(&text, data); err != nil {
		return err
	}
	// The template escapes markup, but lets control characters through, such as those that reverse a line.
	_, err = io.WriteString(w, result.Plain(text.String()))
	return err
}

// isCellReport recognises the report in a matrix cell's own folder: its one run has no folder to link to.
func isCellReport(r Report) bool {
	if len(r.Runs) != 1 {
		return false
	}
	cell := r.Runs[0].Cell
	return cell != nil && cell.Dir == ""
}

// A grid is a table of the matrix cells of one scenario and Kubernetes version. It has a row for each
// old release and a column for each new one.
type grid struct {
	Scenario, Kubernetes string
	From, To             []string
	runs                 []result.Run
}

// At returns the runs of one hop, one for each seed.
func (g *grid) At(from, to string) []result.Run {
	var runs []result.Run
	for _, run := range g.runs {
		if run.Cell.From == from && run.Cell.To == to {
			runs = append(runs, run)
		}
	}
	return runs
}

// grids sorts the runs of a matrix into grids. It ignores other runs.
func grids(runs []result.Run) []*grid {
	var all []*grid
	for _, run := range runs {
		if run.Cell == nil {
			continue
		}
		i := slices.IndexFunc(all, func(g *grid) bool { return g.Scenario == run.Scenario && g.Kubernetes == run.Cell.Kubernetes })
		if i < 0 {
			i = len(all)
			all = append(all, &grid{Scenario: run.Scenario, Kubernetes: run.Cell.Kubernetes})
		}
		all[i].runs = append(all[i].runs, run)
	}
	for _, g := range all {
		g.setHeadings()
	}
	return all
}

func (g *grid) setHeadings() {
	rows := map[int]string{}
	columns := map[int]string{}
	for _, run := range g.runs {
		rows[run.Cell.Row] = run.Cell.From
		columns[run.Cell.Column] = run.Cell.To
	}
	g.From = valuesByKey(rows)
	g.To = valuesByKey(columns)
}

func valuesByKey(names map[int]string) []string {
	var list []string
	for _, i := range slices.Sorted(maps.Keys(names)) {
		list = append(list, names[i])
	}
	return list
}

// A restartCause is one change, and the number of pods that restarted because of it.
type restartCause struct {
	result.Change
	Pods int
}

// restartCauses sums up why a run's pods restarted. Changes that differ only in their object count as one.
func restartCauses(run result.Run) []restartCause {
	var causes []restartCause
	index := map[result.Change]int{}
	for _, restart := range run.Restarts {
		changes := restart.Changes
		if changes == nil {
			changes = []result.Change{{Path: strings.Join(restart.Causes, ", ")}}
		}
		for _, change := range changes {
			change.Object = ""
			i, seen := index[change]
			if !seen {
				i = len(causes)
				index[change] = i
				causes = append(causes, restartCause{Change: change})
			}
			causes[i].Pods++
		}
	}
	return causes
}
