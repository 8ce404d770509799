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

// A grid is the cells of one scenario and Kubernetes version, from by to.
type grid struct {
	Scenario, Kubernetes string
	From, To             []string
	runs                 []result.Run
}

// At returns a run for each seed.
func (g *grid) At(from, to string) []result.Run {
	return slices.DeleteFunc(slices.Clone(g.runs), func(run result.Run) bool { return run.Cell.From != from || run.Cell.To != to })
}

func grids(runs []result.Run) (all []*grid) {
	for _, run := range runs {
		c := run.Cell
		if c == nil {
			continue
		}
		i := slices.IndexFunc(all, func(g *grid) bool { return g.Scenario == run.Scenario && g.Kubernetes == c.Kubernetes })
		if i < 0 {
			i, all = len(all), append(all, &grid{Scenario: run.Scenario, Kubernetes: c.Kubernetes})
		}
		all[i].runs = append(all[i].runs, run)
	}
	for _, g := range all {
		from, to := map[int]string{}, map[int]string{}
		for _, run := range g.runs {
			from[run.Cell.Row], to[run.Cell.Column] = run.Cell.From, run.Cell.To
		}
		g.From, g.To = inOrder(from), inOrder(to)
	}
	return all
}

func inOrder(names map[int]string) (list []string) {
	for _, i := range slices.Sorted(maps.Keys(names)) {
		list = append(list, names[i])
	}
	return list
}

// A cause is one change, and the pods that restarted for it.
type cause struct {
	result.Change
	Pods int
}

// causes leads a report. Changes that differ only in their object count as one.
func causes(run result.Run) (found []cause) {
	index := map[result.Change]int{}
	for _, r := range run.Restarts {
		changes := r.Changes
		if changes == nil {
			changes = []result.Change{{Path: strings.Join(r.Causes, ", ")}}
		}
		for _, c := range changes {
			c.Object = ""
			if _, seen := index[c]; !seen {
				index[c], found = len(found), append(found, cause{Change: c})
			}
			found[index[c]].Pods++
		}
	}
	return found
}

func writeHTML(w io.Writer, r Report) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"title": title, "causes": causes, "plural": plural,
		"mark": func(v result.Verdict) string {
			return map[result.Verdict]string{result.Pass: "✓ pass", result.Fail: "✗ fail", result.Inconclusive: "? inconclusive"}[v]
		},
	}).Parse(page)
	if err != nil {
		return err
	}
	data := struct {
		Report
		Grids  []*grid
		Style  template.CSS
		Script template.JS
	}{Report: r, Style: template.CSS(style), Script: template.JS(script)}
	// A matrix links to its runs, and one cell's own report shows that run.
	if len(r.Runs) != 1 || r.Runs[0].Cell != nil && r.Runs[0].Cell.Dir != "" {
		data.Grids = grids(r.Runs)
	}
	return t.Execute(w, data)
}
