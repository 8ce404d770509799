package invariant

import (
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// converges needs the end of the run, which comes after faults are lifted and timers waited out.
func converges(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !t.Ended {
		return
	}
	for _, shortfall := range t.Shortfalls() {
		f.violate(result.Violation{Message: shortfall})
	}
	reportDebts(t.Owed(t.Now()), f)
}
