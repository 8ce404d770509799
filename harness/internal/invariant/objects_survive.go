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
		if !slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool { return o.Ref() == ref && o.Deleted > t.Start }) {
			f.doubt(ref + " did not exist during the judged steps")
		}
	}
	for _, o := range t.Objects.All {
		covered := t.Objects.IsWorkload(o) || o.Kind == "PersistentVolumeClaim" || slices.Contains(spec.Objects, o.Ref())
		if !covered || o.Deleted == timeline.Never || o.Deleted < t.Start || t.DeletedByScenario(o) {
			continue
		}
		message := fmt.Sprintf("%s was deleted by %s", o.Ref(), cmp.Or(o.DeletedBy, "a controller"))
		if slices.ContainsFunc(t.Objects.All, func(next *timeline.Object) bool { return next.Created() > o.Deleted && next.Ref() == o.Ref() }) {
			message += ", and recreated under a new UID"
		}
		f.violate(result.Violation{Message: message, Events: []int{t.Seq(o.Deleted)}})
	}
}
