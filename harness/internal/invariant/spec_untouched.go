package invariant

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func specUntouched(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, o := range t.Objects.All {
		if !o.Custom || o.Versions[0].By != trace.ByScenario && !t.Objects.IsCluster(o) {
			continue
		}
		v := result.Violation{}
		var causes []timeline.Cause
		for i, after := range o.Versions[1:] {
			found := edits(o.Versions[i], after)
			switch {
			case found == nil || after.At < t.Start || after.By == trace.ByScenario:
			case after.By == "" && !t.Ended:
				// The record of the write may have been cut off.
			default:
				by := cmp.Or(after.By, "an unknown writer")
				v.Message = fmt.Sprintf("%s was edited by %s", o.Ref(), by)
				v.Events = append(v.Events, t.Seq(after.At))
				for _, change := range found {
					causes = append(causes, timeline.Cause{Change: change, Object: o.Kind + " " + o.Name, By: by})
				}
			}
		}
		if v.Changes = changes(causes); causes != nil {
			f.violate(v)
		}
	}
}

func edits(before, after timeline.Version) []explain.Change {
	annotations := func(v timeline.Version) json.RawMessage {
		values, _ := json.Marshal(v.Annotations)
		return slices.Concat([]byte(`{"metadata":{"annotations":`), values, []byte(`}}`))
	}
	found := explain.Diff(annotations(before), annotations(after))
	// At one generation, a spec differs only by what a new CRD defaults or prunes.
	if before.Generation != after.Generation {
		found = append(found, explain.Diff(before.Rooted(), after.Rooted())...)
	}
	return found
}
