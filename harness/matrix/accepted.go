package matrix

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A finding is a known failure. Scenario, From and To may be left out, and then match every cell.
type finding struct {
	Scenario  string `json:"scenario"`
	From      string `json:"from"`
	To        string `json:"to"`
	Invariant string `json:"invariant"`
	Reason    string `json:"reason"`

	// place is the file and line of the finding.
	place string
}

func (m *Matrix) readAccepted(file string, problems *input.Problems) {
	d := readDocument(file, m.document.Place("accepted"), "Accepted", problems)
	if d == nil {
		return
	}
	var content struct {
		Findings []finding `json:"findings"`
	}
	input.Decode(d, &content, problems)
	for i, f := range content.Findings {
		f.place = d.Place(fmt.Sprintf("findings[%d]", i))
		if f.Invariant == "" || f.Reason == "" {
			problems.Add(f.place, "a finding needs an invariant and a reason")
		}
		m.accepted = append(m.accepted, f)
	}
}

func (f finding) covers(scenario string, c result.Cell) bool {
	matches := func(want, got string) bool { return want == "" || want == got }
	return matches(f.Scenario, scenario) && matches(f.From, c.From) && matches(f.To, c.To)
}

// Accept marks the known failures in runs, each of which must have a Cell. It returns a remark for each
// finding that no longer fails, but only if every cell of all that the finding covers has a run without doubts.
func (m *Matrix) Accept(runs []result.Run, all []Cell) (remarks []string) {
	for _, f := range m.accepted {
		stillFails := f.markFailures(runs)
		if !stillFails && f.fullyJudged(runs, all) {
			remarks = append(remarks, fmt.Sprintf("%s: the accepted finding on %s no longer fails; remove it", f.place, f.Invariant))
		}
	}
	return remarks
}

// markFailures gives the finding's reason to each failure that it covers, and reports whether there was one.
func (f finding) markFailures(runs []result.Run) bool {
	marked := false
	for _, run := range runs {
		if !f.covers(run.Scenario, *run.Cell) {
			continue
		}
		for i, inv := range run.Invariants {
			named := inv.Name == f.Invariant || inv.Title() == f.Invariant
			if named && inv.Verdict == result.Fail {
				run.Invariants[i].Accepted = f.Reason
				marked = true
			}
		}
	}
	return marked
}

// fullyJudged reports whether each cell that the finding covers has a run without doubts.
func (f finding) fullyJudged(runs []result.Run, all []Cell) bool {
	covered := 0
	for _, c := range all {
		if f.covers(c.Scenario.Name, c.Cell) {
			covered++
		}
	}
	judged := 0
	for _, run := range runs {
		if f.covers(run.Scenario, *run.Cell) && len(run.Doubts) == 0 {
			judged++
		}
	}
	return judged == covered
}
