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

// String reads like "through v2 (restarts: 13, cautions: 2; more than once: be, cn)".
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
	// Any hop to the newest release has its label.
	var last *hop
	for row := 0; last == nil && row < newest; row++ {
		last = hops[position{row, newest}]
	}
	if releases < 3 || last == nil {
		return nil
	}
	// The column after those of the releases has the cells that go through all of them in one run.
	history := hops[position{0, releases}]
	refuted := func(p path) bool { return len(p) == newest && history != nil && !history.safe }
	var remarks []string
	onward := map[int][]path{newest: {{}}}
	for row := newest - 1; row >= 0; row-- {
		from, ways := waysFrom(row, releases, hops, onward)
		ways = slices.DeleteFunc(ways, refuted)
		// Only one path can be refuted, so two are enough to go on with.
		onward[row] = ways[:min(2, len(ways))]
		if from != "" {
			remarks = slices.Insert(remarks, 0, describeWays(from, last.to, ways))
		}
	}
	return remarks
}

// waysFrom returns a release's label and the safe paths from it, the cheapest first. onward has the paths from each later release.
// The label is "" if no hop forward from the release was played.
func waysFrom(row, releases int, hops map[position]*hop, onward map[int][]path) (label string, ways []path) {
	for column := row + 1; column < releases; column++ {
		h := hops[position{row, column}]
		if h == nil {
			continue
		}
		label = h.from
		for _, rest := range onward[column] {
			hidesDebts := h.leavesDebts && len(rest) > 0
			if h.safe && !hidesDebts {
				ways = append(ways, slices.Concat(path{h}, rest))
			}
		}
	}
	slices.SortStableFunc(ways, byCost)
	return label, ways
}

// describeWays words the first of some paths, and the cheapest that begins with each other hop.
func describeWays(from, to string, ways []path) string {
	if len(ways) == 0 {
		return fmt.Sprintf("No path from %s to %s was shown to be safe.", from, to)
	}
	text := fmt.Sprintf("The cheapest safe path from %s to %s goes %s.", from, to, ways[0])
	if len(ways[0]) > 1 {
		text += " Each hop was played on its own, from a fresh install."
	}
	begun := map[*hop]bool{ways[0][0]: true}
	for _, other := range ways {
		if !begun[other[0]] {
			text += fmt.Sprintf(" Another goes %s.", other)
		}
		begun[other[0]] = true
	}
	return text
}
