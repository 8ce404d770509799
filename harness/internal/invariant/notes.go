package invariant

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// accessDenied is MySQL's code for a wrong password.
const accessDenied = 1045

// The note on imported objects names at most this many objects, and this many fields of each.
const (
	maxNotedObjects = 5
	maxNotedFields  = 3
)

// notes returns what is worth knowing of a run and affects no verdict, without repeats.
func notes(t *timeline.Timeline) []string {
	var found []string
	for _, e := range t.Events {
		note := eventNote(e)
		if note != "" && !slices.Contains(found, note) {
			found = append(found, note)
		}
	}
	note := importNote(t)
	if note != "" {
		found = append(found, note)
	}
	return found
}

func eventNote(e trace.Event) string {
	switch {
	case e.Write != nil && e.Write.Resource == "events" && e.Write.Code == http.StatusForbidden:
		return e.Write.By + " may not write Events in namespace " + e.Write.Namespace
	case e.SQL != nil && e.SQL.Unsupported:
		return fmt.Sprintf("%s sent a statement that the simulator does not know: %.200s", e.SQL.By, e.SQL.Text)
	case e.SQL != nil && e.SQL.Code == accessDenied:
		return e.SQL.By + " was refused a login to " + e.SQL.Database
	}
	return e.Note
}

// importNote says what the first operator made of the owned objects that setup imported from a dump.
// It is "" if setup imported none. Where a change matters to the verdict, doubtImports says so.
func importNote(t *timeline.Timeline) string {
	imported := filter(t.Objects.All, func(o *timeline.Object) bool {
		first := o.Versions[0]
		return first.At < t.Start && first.By == trace.ByScenario && first.Owner != ""
	})
	if imported == nil || t.Start == timeline.Never {
		return ""
	}
	var changed []string
	for _, o := range imported {
		fields := changesDuringSetup(t, o)
		if fields != nil {
			changed = append(changed, fmt.Sprintf("%s (%s)", o.Ref(), strings.Join(fields[:min(len(fields), maxNotedFields)], ", ")))
		}
	}
	if changed == nil {
		return fmt.Sprintf("%s left the %d imported objects as they were", firstOperator(t), len(imported))
	}
	return fmt.Sprintf("%s changed %d of the %d imported objects: %s",
		firstOperator(t), len(changed), len(imported), strings.Join(changed[:min(len(changed), maxNotedObjects)], "; "))
}

// changesDuringSetup names, in order, the fields and files of an object that changed before the judged steps.
func changesDuringSetup(t *timeline.Timeline, o *timeline.Object) []string {
	if o.Deleted < t.Start {
		return []string{"deleted"}
	}
	first, last := o.Versions[0], o.AsOf(t.Start)
	var names []string
	for _, change := range explain.Diff(first.Rooted(), last.Rooted()) {
		names = append(names, change.Cause())
	}
	for name, file := range last.Files {
		if first.Files[name].Digest != file.Digest {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// firstOperator names the first operator to write during setup.
func firstOperator(t *timeline.Timeline) string {
	for _, e := range t.Events[:min(t.Start, len(t.Events))] {
		if e.Write != nil && trace.RoleOf(e.Write.By) == trace.RoleOperator {
			return e.Write.By
		}
	}
	return "the old operator"
}
