package batch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// A cost is what an upgrade does in one scenario, or in several together.
type cost struct{ restarts, cautions int }

func (c cost) plus(other cost) cost {
	return cost{c.restarts + other.restarts, c.cautions + other.cautions}
}

// A hop is all the cells of a matrix from one release to another.
type hop struct {
	from, to string
	// safe says that each cell is free of doubts, and that none says stop.
	safe bool
	// leavesDebts says that some restart is left to come. A later hop was played from a fresh install, and so cannot show it.
	leavesDebts bool
	// costs has the worst of each scenario's seeds and Kubernetes versions.
	costs map[string]cost
	// restarted has the components that restart.
	restarted map[string]bool
}

// hopsOf returns the hops by their rows and columns.
func hopsOf(runs []result.Run) map[position]*hop {
	hops := map[position]*hop{}
	for _, run := range runs {
		at := position{run.Cell.Row, run.Cell.Column}
		if hops[at] == nil {
			hops[at] = &hop{from: run.Cell.From, to: run.Cell.To, safe: true, costs: map[string]cost{}, restarted: map[string]bool{}}
		}
		hops[at].add(run)
	}
	return hops
}

type position struct{ row, column int }

func (h *hop) add(run result.Run) {
	advice, _ := run.Conclusion()
	h.safe = h.safe && (advice == result.AdviceGo || advice == result.AdviceCaution)
	var c cost
	for _, r := range run.Restarts {
		if !r.Injected {
			c.restarts++
			h.restarted[r.Component] = true
		}
	}
	for _, f := range run.Findings {
		if f.Severity == result.Caution {
			c.cautions++
		}
		h.leavesDebts = h.leavesDebts || f.Kind == "latent"
	}
	worst := h.costs[run.Scenario]
	h.costs[run.Scenario] = cost{max(worst.restarts, c.restarts), max(worst.cautions, c.cautions)}
}

// A path is hops in a row.
type path []*hop

func (p path) cost() cost {
	var sum cost
	for _, h := range p {
		for _, c := range h.costs {
			sum = sum.plus(c)
		}
	}
	return sum
}

func byCost(a, b path) int {
	return cmp.Or(a.cost().restarts-b.cost().restarts, a.cost().cautions-b.cost().cautions, len(a)-len(b))
}

// String reads like "through v2 (restarts: 13, cautions: 2; be and cn restart more than once)".
func (p path) String() string {
	var stops []string
	rounds := map[string]int{}
	for _, h := range p {
		stops = append(stops, h.to)
		for component := range h.restarted {
			rounds[component]++
		}
	}
	way := "straight"
	if len(p) > 1 {
		way = "through " + strings.Join(stops[:len(p)-1], ", ")
	}
	facts := fmt.Sprintf("restarts: %d, cautions: %d", p.cost().restarts, p.cost().cautions)
	maps.DeleteFunc(rounds, func(_ string, count int) bool { return count == 1 })
	if len(rounds) > 0 {
		facts += "; more than once: " + strings.Join(slices.Sorted(maps.Keys(rounds)), ", ")
	}
	if p[len(p)-1].leavesDebts {
		facts += "; more restarts are left to come"
	}
	return way + " (" + facts + ")"
}

// describePaths says, for each release but the newest, which way to the newest is the cheapest that is safe.
// It takes all the runs of a matrix with that many releases. It says nothing if there can be no choice.
func describePaths(runs []result.Run, releases int) []string {
	hops := hopsOf(runs)
	newest := releases - 1
	last := hops[position{newest - 1, newest}]
	for row := 0; last == nil && row < newest; row++ {
		last = hops[position{row, newest}]
	}
	if releases < 3 || last == nil {
		return nil
	}
	var remarks []string
	cheapest := map[int]path{newest: {}}
	for row := newest - 1; row >= 0; row-- {
		from, ways := waysFrom(row, releases, hops, cheapest)
		if from == "" {
			continue
		}
		remark := fmt.Sprintf("No path from %s to %s was shown to be safe.", from, last.to)
		if len(ways) > 0 {
			cheapest[row] = ways[0]
			remark = fmt.Sprintf("The cheapest safe path from %s to %s goes %s.", from, last.to, ways[0])
			if len(ways[0]) > 1 {
				remark += " Each hop was played on its own, from a fresh install."
			}
			for _, other := range ways[1:] {
				remark += fmt.Sprintf(" Another goes %s.", other)
			}
		}
		remarks = slices.Insert(remarks, 0, remark)
	}
	return remarks
}

// waysFrom returns a release's label and, for each safe hop from it, the cheapest path that begins so. The cheapest is the first.
// The label is "" if no hop forward from the release was played. onward has the cheapest path from each later release.
func waysFrom(row, releases int, hops map[position]*hop, onward map[int]path) (label string, ways []path) {
	// The column after those of the releases has the cells that go through all of them in one run.
	history := hops[position{0, releases}]
	for column := row + 1; column < releases; column++ {
		h := hops[position{row, column}]
		if h == nil {
			continue
		}
		label = h.from
		rest, arrives := onward[column]
		way := slices.Concat(path{h}, rest)
		refuted := len(way) == releases-1 && history != nil && !history.safe
		hidesDebts := h.leavesDebts && len(rest) > 0
		if h.safe && arrives && !refuted && !hidesDebts {
			ways = append(ways, way)
		}
	}
	slices.SortStableFunc(ways, byCost)
	return label, ways
}
