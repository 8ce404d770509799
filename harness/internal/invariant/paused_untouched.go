package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// inService reports whether an object is part of a resource, and of none that is paused at a moment.
func inService(t *timeline.Timeline, uid string, at int) bool {
	chain := t.Objects.Lineage(uid, "")
	return slices.ContainsFunc(chain, t.Objects.IsCluster) && !slices.ContainsFunc(chain, func(o *timeline.Object) bool { return t.Objects.Paused(o, at) })
}

func pausedUntouched(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool {
		return t.Objects.Paused(o, t.Start) || slices.ContainsFunc(o.Versions, func(v timeline.Version) bool { return v.At >= t.Start && t.Objects.Paused(o, v.At) })
	}) {
		f.doubt("no resource was paused in the judged steps")
	}
	type breach struct {
		resource *timeline.Object
		at       int
		*trace.Write
	}
	var breaches []breach
	// owners covers the kinds whose objects are not recorded.
	owners := map[string]string{}
	for at, e := range t.Events {
		w := e.Write
		if w == nil || w.Code >= http.StatusMultipleChoices {
			continue
		}
		owners[w.UID] = cmp.Or(w.Owner, owners[w.UID])
		if at < t.Start || !strings.HasPrefix(w.By, "operator ") || w.Subresource == "status" || w.Resource == "events" {
			continue
		}
		if slices.ContainsFunc(w.Sharers, func(uid string) bool { return inService(t, uid, at) }) {
			continue
		}
		for _, o := range t.Objects.Lineage(w.UID, owners[w.UID]) {
			// A reconcile that began just before the pause may repeat what is there already.
			if t.Objects.Paused(o, at) && (w.Changed() || t.Objects.Paused(o, t.StepStart(at))) {
				breaches = append(breaches, breach{o, at, w})
				break
			}
		}
	}
	for _, same := range groupBy(breaches, func(b breach) *timeline.Object { return b.resource }) {
		v := result.Violation{Message: fmt.Sprintf("%s was paused, but %s wrote to it or its objects", same[0].resource.Ref(), same[0].By)}
		for _, repeats := range groupBy(same, func(b breach) string { return b.Verb + b.Resource + b.Name }) {
			b := repeats[0]
			v.Details, v.Events = append(v.Details, fmt.Sprintf("%s %s %s (event %d)", b.Verb, b.Resource, b.Name, t.Seq(b.at))), append(v.Events, t.Seq(b.at))
		}
		f.violate(v)
	}
}
