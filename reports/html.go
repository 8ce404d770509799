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
	Grids  []*grid
	Style  template.CSS
	Script template.JS
}

func writeHTML(w io.Writer, r Report) error {
	functions := template.FuncMap{
		"title":     title,
		"causes":    restartCauses,
		"plural":    plural,
		"firstLine": firstLine,
		"mark":      func(v result.Verdict) string { return htmlVerdicts[v] },
	}
	t, err := template.New("").Funcs(functions).Parse(page)
	if err != nil {
		return err
	}
	data := pageData{Report: r, Style: template.CSS(style), Script: template.JS(script)}
	if !isCellReport(r) {
		data.Grids = grids(r.Runs)
	}
	return t.Execute(w, data)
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
