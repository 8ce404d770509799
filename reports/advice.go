package reports

import (
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/result"
)

// worstFirst puts unknown before caution, since a run that shows nothing may hide a stop.
var worstFirst = []result.Advice{result.AdviceStop, result.AdviceUnknown, result.AdviceCaution, result.AdviceGo}

// A conclusion is the sentence with which a report opens.
type conclusion struct {
	Advice   result.Advice
	Headline string
}

func (c conclusion) String() string { return c.Advice.Word() + "  " + c.Headline }

func concludeRun(run result.Run) conclusion {
	advice, headline := run.Conclusion()
	return conclusion{advice, headline}
}

// conclude returns the conclusion of the first of the worst runs. If there are several runs, it names that one.
func conclude(runs []result.Run) conclusion {
	if len(runs) == 0 {
		return conclusion{result.AdviceUnknown, "Nothing was played."}
	}
	worst := slices.MinFunc(runs, byHarm)
	c := concludeRun(worst)
	switch {
	case len(runs) == 1:
	case c.Advice == result.AdviceGo:
		c.Headline += fmt.Sprintf(" All %d runs say go.", len(runs))
	default:
		c.Headline += fmt.Sprintf(" That is the worst of %d runs: %s.", len(runs), oneLine(worst.Title()))
	}
	return c
}

func byHarm(a, b result.Run) int {
	return slices.Index(worstFirst, concludeRun(a).Advice) - slices.Index(worstFirst, concludeRun(b).Advice)
}

// splitFindings returns the findings that call for a decision, and those that are only information.
func splitFindings(run result.Run) (harmful, harmless []result.Finding) {
	for _, f := range run.Findings {
		if f.Severity == result.Info {
			harmless = append(harmless, f)
		} else {
			harmful = append(harmful, f)
		}
	}
	return harmful, harmless
}

// A cause is changes in a row that have one writer, one object and one reason.
type cause struct {
	Attribution, Origin string
	Changes             []result.Change
}

func causesOf(changes []result.Change) []cause {
	var causes []cause
	for _, c := range changes {
		last := len(causes) - 1
		if last < 0 || causes[last].Attribution != c.Attribution() || causes[last].Origin != c.Origin {
			causes = append(causes, cause{Attribution: c.Attribution(), Origin: c.Origin})
			last++
		}
		causes[last].Changes = append(causes[last].Changes, c)
	}
	return causes
}
