package matrix

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A finding is a failure that is known. A field that is left out matches any.
type finding struct {
	Scenario  string `json:"scenario"`
	From      string `json:"from"`
	To        string `json:"to"`
	Invariant string `json:"invariant"`
	Reason    string `json:"reason"`

	place string
}

func (m *Matrix) readAccepted(file string, problems *input.Problems) {
	d := read(file, m.document.Place("accepted"), "Accepted", problems)
	if d == nil {
		return
	}
	var content struct {
		Findings []finding `json:"findings"`
	}
	input.Decode(d, &content, problems)
	for i, f := range content.Findings {
		if f.place = d.Place(fmt.Sprintf("findings[%d]", i)); f.Invariant == "" || f.Reason == "" {
			problems.Add(f.place, "a finding needs an invariant and a reason")
		}
		m.accepted = append(m.accepted, f)
	}
}

func (f finding) covers(scenario string, c result.Cell) bool {
	return (f.Scenario == "" || f.Scenario == scenario) && (f.From == "" || f.From == c.From) && (f.To == "" || f.To == c.To)
}

// Accept marks the failures that are known, and returns a remark for each finding that no longer
// fails. That is said only once all of its cells are among the runs, and have a verdict.
func (m *Matrix) Accept(runs []result.Run, all []Cell) (remarks []string) {
	for _, f := range m.accepted {
		failed, judged := false, 0
		for _, run := range runs {
			if !f.covers(run.Scenario, *run.Cell) {
				continue
			}
			if len(run.Doubts) == 0 {
				judged++
			}
			for i, inv := range run.Invariants {
				if inv.Verdict == result.Fail && (inv.Name == f.Invariant || inv.Title() == f.Invariant) {
					run.Invariants[i].Accepted, failed = f.Reason, true
				}
			}
		}
		if cells := slices.DeleteFunc(slices.Clone(all), func(c Cell) bool { return !f.covers(c.Scenario.Name, c.Cell) }); !failed && judged == len(cells) {
			remarks = append(remarks, fmt.Sprintf("%s: the accepted finding on %s no longer fails; remove it", f.place, f.Invariant))
		}
	}
	return remarks
}
