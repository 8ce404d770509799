// Package reports writes the results of runs for people and programs.
package reports

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

var (
	lineBreaks    = strings.NewReplacer("\n", " ", "\u2028", " ", "\u2029", " ")
	endsInCommand = regexp.MustCompile(`^(.*?:) (rolldrill (?:run|preflight|matrix|check) .*)\n?$`)
)

// Report is the content of result.json.
type Report struct {
	Runs []result.Run `json:"runs"`
	// Tallies has entries only for the scenarios that were played more than once.
	Tallies []Tally `json:"tallies,omitempty"`
	// Remarks are about the runs as a whole.
	Remarks []string `json:"remarks,omitempty"`
	// Bisect is set only by the command bisect.
	Bisect *Bisect `json:"bisect,omitempty"`
}

// Tally counts the verdicts of one invariant over the repeats and seeds of a scenario.
type Tally struct {
	Scenario     string `json:"scenario"`
	Invariant    string `json:"invariant"`
	Pass         int    `json:"pass"`
	Fail         int    `json:"fail"`
	Inconclusive int    `json:"inconclusive"`
}

func (t Tally) String() string {
	text := fmt.Sprintf("%s: %s failed %d of %d", t.Scenario, t.Invariant, t.Fail, t.Pass+t.Fail+t.Inconclusive)
	if t.Inconclusive > 0 {
		text += fmt.Sprintf(", and was inconclusive in %d", t.Inconclusive)
	}
	return text
}

// New returns the report of some runs, with their tallies.
func New(runs []result.Run, remarks ...string) Report {
	// Runs is never nil, so that result.json always has a list.
	r := Report{Runs: append([]result.Run{}, runs...), Remarks: remarks}
	for _, repeats := range groupByTitle(runs) {
		if len(repeats) == 1 {
			continue
		}
		for _, name := range invariantTitles(repeats) {
			r.Tallies = append(r.Tallies, tally(repeats, name))
		}
	}
	return r
}

func tally(repeats []result.Run, invariant string) Tally {
	t := Tally{Scenario: repeats[0].Title(), Invariant: invariant}
	for _, run := range repeats {
		switch findInvariant(run, invariant).Verdict {
		case result.Pass:
			t.Pass++
		case result.Fail:
			t.Fail++
		default:
			t.Inconclusive++
		}
	}
	return t
}

// Summary reads like "3 runs: 2 pass, 1 fail, 0 inconclusive".
func (r Report) Summary() string {
	count := map[result.Verdict]int{}
	for _, run := range r.Runs {
		count[run.Verdict]++
	}
	return fmt.Sprintf("%s: %d pass, %d fail, %d inconclusive", plural(len(r.Runs), "run"), count[result.Pass], count[result.Fail], count[result.Inconclusive])
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// restartCount reads like "8 restarts". Where clusters stand for others, it counts those too.
func restartCount(run result.Run) string {
	if run.Coverage == nil || run.Coverage.Restarts == len(run.Restarts) {
		return plural(len(run.Restarts), "restart")
	}
	return fmt.Sprintf("%s (%d played)", plural(run.Coverage.Restarts, "restart"), len(run.Restarts))
}

// oneLine returns a text without its line breaks and control characters. Other spaces stay, since it may be a command.
func oneLine(text string) string { return strings.TrimSpace(lineBreaks.Replace(result.Plain(text))) }

// splitCommand separates a rolldrill command at the end of a sentence from the words before it. The command is "" if there is none.
func splitCommand(text string) (words, command string) {
	match := endsInCommand.FindStringSubmatch(text)
	if match == nil {
		return text, ""
	}
	return match[1], match[2]
}

// groupByTitle puts the repeats and seeds of each scenario together, in order of first appearance.
func groupByTitle(runs []result.Run) [][]result.Run {
	var groups [][]result.Run
	index := map[string]int{}
	for _, run := range runs {
		name := run.Title()
		i, seen := index[name]
		if !seen {
			i = len(groups)
			index[name] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], run)
	}
	return groups
}

// placeholderInvariant is reported for runs that never started, which have no invariants of their own.
const placeholderInvariant = "run"

// invariantTitles returns each invariant of the runs once. It never returns an empty list.
func invariantTitles(runs []result.Run) []string {
	var titles []string
	for _, run := range runs {
		for _, inv := range run.Invariants {
			if !slices.Contains(titles, inv.Title()) {
				titles = append(titles, inv.Title())
			}
		}
	}
	if titles == nil {
		return []string{placeholderInvariant}
	}
	return titles
}

// findInvariant returns the run's invariant with this title, or an inconclusive one if the run has none.
func findInvariant(run result.Run, title string) result.Invariant {
	for _, inv := range run.Invariants {
		if inv.Title() == title {
			return inv
		}
	}
	return result.Invariant{Name: title, Verdict: result.Inconclusive}
}
