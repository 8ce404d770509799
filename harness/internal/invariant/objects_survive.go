package invariant

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func objectsSurvive(t *timeline.Timeline, spec trace.Invariant, f *findings) {
	for _, ref := range spec.Objects {
		existed := slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool { return o.Ref() == ref && o.Deleted > t.Start })
		if !existed {
			f.doubt(ref + " did not exist during the judged steps")
		}
	}
	for _, o := range t.Objects.All {
		mustSurvive := t.Objects.IsWorkload(o) || o.Kind == "PersistentVolumeClaim" || slices.Contains(spec.Objects, o.Ref())
		deleted := o.Deleted >= t.Start && o.Deleted != timeline.Never
		if !mustSurvive || !deleted || t.DeletedByScenario(o) {
			continue
		}
		message := fmt.Sprintf("%s was deleted by %s", o.Ref(), cmp.Or(o.DeletedBy, "a controller"))
		if wasRecreated(t, o) {
			message += ", and recreated under a new UID"
		}
		f.violate(result.Violation{Message: message, Events: []int{t.Seq(o.Deleted)}})
	}
}

func wasRecreated(t *timeline.Timeline, o *timeline.Object) bool {
	return slices.ContainsFunc(t.Objects.All, func(next *timeline.Object) bool {
		return next.Created() > o.Deleted && next.Ref() == o.Ref()
	})
}
