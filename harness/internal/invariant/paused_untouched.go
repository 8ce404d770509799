package invariant

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func pausedUntouched(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool { return pausedInJudgedSteps(t, o) }) {
		f.doubt("no resource was paused in the judged steps")
	}
	for _, writes := range groupBy(writesWhilePaused(t), func(w pausedWrite) *timeline.Object { return w.paused }) {
		v := result.Violation{Message: fmt.Sprintf("%s was paused, but %s wrote to it or its objects", writes[0].paused.Ref(), writes[0].By)}
		for _, repeats := range groupBy(writes, func(w pausedWrite) string { return w.Verb + w.Resource + w.Name }) {
			first := repeats[0]
			v.Details = append(v.Details, fmt.Sprintf("%s %s %s (event %d)", first.Verb, first.Resource, first.Name, t.Seq(first.at)))
			v.Events = append(v.Events, t.Seq(first.at))
		}
		f.violate(v)
	}
}

func pausedInJudgedSteps(t *timeline.Timeline, o *timeline.Object) bool {
	if t.Objects.Paused(o, t.Start) {
		return true
	}
	return slices.ContainsFunc(o.Versions, func(v timeline.Version) bool { return v.At >= t.Start && t.Objects.Paused(o, v.At) })
}

// pausedWrite is an operator's write to a paused resource, or to one of its objects.
type pausedWrite struct {
	*trace.Write
	paused *timeline.Object
	at     int
}

func writesWhilePaused(t *timeline.Timeline) []pausedWrite {
	var found []pausedWrite
	// owners holds the last owner that a write showed for each UID. It covers the kinds whose objects are not recorded.
	owners := map[string]string{}
	for at, e := range t.Events {
		w := e.Write
		if w == nil || w.Code >= http.StatusMultipleChoices {
			continue
		}
		if w.Owner != "" {
			owners[w.UID] = w.Owner
		}
		if at < t.Start || exemptFromPause(t, w, at) {
			continue
		}
		for _, o := range t.Objects.Lineage(w.UID, owners[w.UID]) {
			if !t.Objects.Paused(o, at) {
				continue
			}
			// In the step that pauses, a reconcile that began just before may repeat what is there already.
			if w.Changed() || t.Objects.Paused(o, t.StepStart(at)) {
				found = append(found, pausedWrite{Write: w, paused: o, at: at})
				break
			}
		}
	}
	return found
}

// exemptFromPause reports whether a write is not the operator's, is of status or Events, or is to an object that an unpaused cluster shares.
func exemptFromPause(t *timeline.Timeline, w *trace.Write, moment int) bool {
	if trace.RoleOf(w.By) != trace.RoleOperator || w.Subresource == "status" || w.Resource == "events" {
		return true
	}
	return slices.ContainsFunc(w.Sharers, func(uid string) bool { return inUnpausedCluster(t, uid, moment) })
}

// inUnpausedCluster reports whether an object is part of a cluster, and of no resource that is paused at a moment.
func inUnpausedCluster(t *timeline.Timeline, uid string, moment int) bool {
	lineage := t.Objects.Lineage(uid, "")
	paused := slices.ContainsFunc(lineage, func(o *timeline.Object) bool { return t.Objects.Paused(o, moment) })
	return !paused && slices.ContainsFunc(lineage, t.Objects.IsCluster)
}
