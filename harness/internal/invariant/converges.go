package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// converges needs the end of the run, which comes after faults are lifted and timers waited out.
func converges(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, o := range t.Objects.All {
		if owners := rivals(t, o); owners != nil {
			f.violate(result.Violation{Message: fmt.Sprintf("%s is fought over by %s", o.Ref(), strings.Join(owners, " and "))})
		}
	}
	if !t.Ended {
		return
	}
	for _, shortfall := range t.Shortfalls() {
		f.violate(result.Violation{Message: shortfall})
	}
	reportDebts(t.Owed(t.Now()), f)
}

// handOvers is how often an object must change hands to be fought over: there, back, and there again.
const handOvers = 3

func rivals(t *timeline.Timeline, o *timeline.Object) (names []string) {
	changes := 0
	for i, v := range o.Versions[1:] {
		if before := o.Versions[i].Owner; v.At >= t.Start && v.Owner != before && v.Owner != "" && before != "" {
			changes++
			if owner := t.Objects.Lineage(v.Owner, ""); len(owner) > 0 {
				names = append(names, owner[0].Ref())
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); changes < handOvers || changes <= len(names) {
		return nil
	}
	return names
}
