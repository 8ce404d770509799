// Package reports writes the results of runs for people and programs.
package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Report is the content of result.json.
type Report struct {
	Runs []result.Run `json:"runs"`
	// Tallies are there if some scenario was played more than once.
	Tallies []Tally `json:"tallies,omitempty"`
	// Remarks are about the runs as a whole.
	Remarks []string `json:"remarks,omitempty"`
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

var files = map[string]func(io.Writer, Report) error{"result.json": writeJSON, "junit.xml": writeJUnit, "report.md": writeMarkdown, "report.html": writeHTML}

// New gathers runs.
func New(runs []result.Run, remarks ...string) Report {
	r := Report{Runs: append([]result.Run{}, runs...), Remarks: remarks}
	for _, same := range repeats(runs) {
		for _, name := range invariantNames(same) {
			t := Tally{Scenario: title(same[0]), Invariant: name}
			for _, run := range same {
				switch outcome(run, name).Verdict {
				case result.Pass:
					t.Pass++
				case result.Fail:
					t.Fail++
				default:
					t.Inconclusive++
				}
			}
			if len(same) > 1 {
				r.Tallies = append(r.Tallies, t)
			}
		}
	}
	return r
}

// Write writes each report into dir, which must exist. A reader never sees half a file.
func (r Report) Write(dir string) (err error) {
	for name, write := range files {
		var text bytes.Buffer
		file := filepath.Join(dir, name)
		if writeErr := errors.Join(write(&text, r), os.WriteFile(file+".partial", text.Bytes(), 0o644)); writeErr != nil {
			err = errors.Join(err, writeErr)
			_ = os.Remove(file + ".partial")
			continue
		}
		err = errors.Join(err, os.Rename(file+".partial", file))
	}
	return err
}

// Clear makes dir, proves that it can be written to, and removes earlier reports, which must not stand for a run that is killed.
func Clear(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name := range files {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			return err
		}
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(w io.Writer, r Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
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

// title names a run without its seed, so that it stays the same from night to night.
func title(run result.Run) string {
	if c := run.Cell; c != nil {
		return strings.TrimSuffix(fmt.Sprintf("%s, %s to %s, Kubernetes %s", run.Scenario, c.From, c.To, c.Kubernetes), ", Kubernetes ")
	}
	return run.Scenario
}

// repeats groups the runs that have one title.
func repeats(runs []result.Run) (groups [][]result.Run) {
	index := map[string]int{}
	for _, run := range runs {
		if _, seen := index[title(run)]; !seen {
			index[title(run)], groups = len(groups), append(groups, nil)
		}
		groups[index[title(run)]] = append(groups[index[title(run)]], run)
	}
	return groups
}

// unplayed stands for the invariants of a run that never started.
const unplayed = "run"

func invariantNames(runs []result.Run) (names []string) {
	for _, run := range runs {
		for _, inv := range run.Invariants {
			if !slices.Contains(names, inv.Title()) {
				names = append(names, inv.Title())
			}
		}
	}
	if names == nil {
		return []string{unplayed}
	}
	return names
}

// outcome is inconclusive if the run has none of that name.
func outcome(run result.Run, name string) result.Invariant {
	if i := slices.IndexFunc(run.Invariants, func(inv result.Invariant) bool { return inv.Title() == name }); i >= 0 {
		return run.Invariants[i]
	}
	return result.Invariant{Name: name, Verdict: result.Inconclusive}
}
