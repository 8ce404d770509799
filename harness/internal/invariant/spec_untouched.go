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

// specUntouched covers the clusters, and any other custom resource that the scenario or a chart created.
func specUntouched(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, o := range t.Objects.All {
		belongsToUser := timeline.StatesIntent(o.Versions[0].By) || t.Objects.IsCluster(o)
		if o.Custom && belongsToUser {
			judgeEdits(t, o, f)
		}
	}
}

// judgeEdits adds one violation for all edits of a resource by others than the scenario or a chart.
// Its message names the last editor.
func judgeEdits(t *timeline.Timeline, o *timeline.Object, f *findings) {
	var v result.Violation
	var causes []timeline.Cause
	for i, after := range o.Versions[1:] {
		if after.At < t.Start || timeline.StatesIntent(after.By) {
			continue
		}
		// If a trace was cut short, the record of the scenario's own write may be what is missing.
		if after.By == "" && !t.Ended {
			continue
		}
		changes := edits(o.Versions[i], after)
		if changes == nil {
			continue
		}
		by := cmp.Or(after.By, unknownWriter)
		v.Message = fmt.Sprintf("%s was edited by %s", o.Ref(), by)
		v.Events = append(v.Events, t.Seq(after.At))
		for _, change := range changes {
			causes = append(causes, timeline.Cause{Change: change, Object: o.Kind + " " + o.Name, By: by})
		}
	}
	if causes != nil {
		v.Changes = describeChanges(causes)
		f.violate(v)
	}
}

// edits returns the changes of annotations and spec from one version to the next.
func edits(before, after timeline.Version) []explain.Change {
	changes := explain.Diff(rootedAnnotations(before), rootedAnnotations(after))
	// At one generation, a spec differs only by what a new CRD defaults or prunes.
	if before.Generation != after.Generation {
		changes = append(changes, explain.Diff(before.Rooted(), after.Rooted())...)
	}
	return changes
}

// rootedAnnotations returns the annotations as JSON in which their paths start with "metadata.annotations".
func rootedAnnotations(v timeline.Version) json.RawMessage {
	// A map of strings always marshals.
	annotations, _ := json.Marshal(v.Annotations)
	return slices.Concat([]byte(`{"metadata":{"annotations":`), annotations, []byte(`}}`))
}
