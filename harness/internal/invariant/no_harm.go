package invariant

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/result"
)

// noHarm has one violation for each finding that says stop.
func noHarm(report finding.Report, f *findings) {
	for _, found := range report.Findings() {
		if found.Severity != result.Stop {
			continue
		}
		message := found.Object + " " + found.Message
		if len(found.Objects) > 1 {
			message += fmt.Sprintf(" (and %d more like it)", len(found.Objects)-1)
		}
		f.violate(result.Violation{Message: message, Details: found.Details, Events: found.Events, Changes: found.Changes})
	}
	for _, reason := range report.Unseen {
		f.doubt(reason)
	}
}
