package invariant

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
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
		listed := slices.Contains(spec.Objects, o.Ref())
		mustSurvive := t.Objects.IsWorkload(o) || o.Kind == "PersistentVolumeClaim" || listed
		deleted := o.Deleted >= t.Start && o.Deleted != timeline.Never
		if !mustSurvive || !deleted || t.DeletedByScenario(o) || (!listed && wentAsAsked(t, o)) {
			continue
		}
		message := fmt.Sprintf("%s was deleted by %s", o.Ref(), cmp.Or(o.DeletedBy, "a controller"))
		if wasRecreated(t, o) {
			message += ", and recreated under a new UID"
		}
		f.violate(result.Violation{Message: message, Events: []int{t.Seq(o.Deleted)}})
	}
}

// wentAsAsked reports whether a workload or a claim went with pods that the scenario had asked to be rid of.
// For a claim, the resource must also ask for that.
func wentAsAsked(t *timeline.Timeline, o *timeline.Object) bool {
	last := filter(t.Pods, func(pod *timeline.Pod) bool {
		// The StatefulSet controller has a claim collected by making the pod its owner.
		belongs := pod.Workload() == o || pod.UID == o.AsOf(o.Deleted).Owner
		return belongs && pod.Deleted >= t.ChangeStart(o.Deleted)
	})
	if last == nil || slices.ContainsFunc(last, func(pod *timeline.Pod) bool { return !pod.ScaledIn }) {
		return false
	}
	return t.Objects.IsWorkload(o) || asksToDeleteClaims(t, last[0].Group, o.Deleted)
}

// asksToDeleteClaims reports whether a component's section of its resource has the retention policy for that.
// The section is the one with the profile's replicas field, or else the whole spec.
func asksToDeleteClaims(t *timeline.Timeline, g timeline.Group, moment int) bool {
	resource := t.Objects.Clusters(moment)[g.Whole()]
	if resource == nil {
		return false
	}
	replicas := cmp.Or(t.Profile.Component(g.Component).Replicas, "spec.replicas")
	section := explain.Field(resource.AsOf(moment).Rooted(), strings.TrimSuffix(replicas, path.Ext(replicas)))
	return bytes.Contains(section, []byte(`"whenScaled":"Delete"`))
}

func wasRecreated(t *timeline.Timeline, o *timeline.Object) bool {
	return slices.ContainsFunc(t.Objects.All, func(next *timeline.Object) bool {
		return next.Created() > o.Deleted && next.Ref() == o.Ref()
	})
}
