package invariant

import (
	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/variation"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// addVariations adds to a run's report what the other ways of playing a chart's upgrade have shown.
func addVariations(report *finding.Report, tr *trace.Trace, run result.Run) {
	run.Findings = report.Findings()
	added, doubts := variation.Weigh(tr, run)
	for _, f := range added {
		report.Include(f.Finding, f.Harm)
	}
	report.Unseen = append(report.Unseen, doubts...)
}
