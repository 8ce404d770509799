package invariant

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func crdSafe(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	crds := slices.DeleteFunc(slices.Clone(t.Objects.All), func(o *timeline.Object) bool { return o.CRD == nil })
	if len(crds) == 0 {
		f.doubt("no CRD was recorded")
	}
	violate := func(moment int, message string) {
		f.violate(result.Violation{Message: fmt.Sprintf("%s (event %d)", message, t.Seq(moment)), Events: []int{t.Seq(moment)}})
	}
	for _, crd := range crds {
		if crd.Deleted != timeline.Never && crd.Deleted >= t.Start && !t.DeletedByScenario(crd) && slices.ContainsFunc(t.Objects.All, func(o *timeline.Object) bool {
			return o.Custom && o.Kind == crd.CRD.Kind && o.Created() < crd.Deleted && o.Deleted > crd.Deleted
		}) {
			violate(crd.Deleted, fmt.Sprintf("%s was deleted, and its objects with it", crd.Name))
		}
		for i, now := range crd.Versions[1:] {
			if before := crd.Versions[i]; now.At >= t.Start {
				judgeCRDChange(t, crd, before, now, violate)
				judgeSiblings(t, crds, before, now, violate)
			}
		}
	}
	for at, e := range t.Events {
		if w := e.Write; w != nil && at >= t.Start && w.Resource == "customresourcedefinitions" && w.Code == http.StatusUnprocessableEntity && strings.Contains(w.Message, "storedVersions") {
			violate(at, fmt.Sprintf("%s tried to drop a version of %s that is still stored", w.By, w.Name))
		}
	}
	judgeViews(t, crds, f)
}

func judgeCRDChange(t *timeline.Timeline, crd *timeline.Object, before, now timeline.Version, violate func(int, string)) {
	by := cmp.Or(now.By, "an unknown writer")
	if before.CRD.Trusted && now.CRD.Webhook && !now.CRD.Trusted {
		violate(now.At, fmt.Sprintf("%s removed the CA bundle of the conversion webhook of %s", by, crd.Name))
	}
	for _, o := range t.Objects.All {
		if !o.Custom || o.Kind != now.CRD.Kind || o.Created() > now.At || o.Deleted < now.At {
			continue
		}
		storedAs := crd.AsOf(o.AsOf(now.At).At).CRD.Storage
		if slices.Contains(before.CRD.Stored, storedAs) && !slices.Contains(now.CRD.Stored, storedAs) {
			violate(now.At, fmt.Sprintf("%s dropped %s from the stored versions of %s, but %s was not rewritten", by, storedAs, crd.Name, o.Ref()))
		}
	}
}

// judgeSiblings wants a version that a tool adds to be added, by the end of the step, to each CRD of the group that is to have it.
// Which are is shown by the next release or, if none follows, taken to be all.
func judgeSiblings(t *timeline.Timeline, crds []*timeline.Object, before, now timeline.Version, violate func(int, string)) {
	end := t.StepEnd(now.At)
	if !strings.HasPrefix(now.By, "tool ") || !t.Ended && end == t.Now() {
		return
	}
	released := slices.ContainsFunc(t.Events[end:], func(e trace.Event) bool { return e.Step != nil && e.Step.Action == "operator" })
	for _, version := range now.CRD.Served {
		for _, other := range crds {
			if !slices.Contains(before.CRD.Served, version) && other.CRD.Group == now.CRD.Group && other.Created() <= end && other.Deleted > end &&
				!slices.Contains(other.AsOf(end).CRD.Served, version) && (!released && t.Ended || slices.Contains(other.CRD.Served, version)) {
				violate(now.At, fmt.Sprintf("%s left the CRDs half applied: %s serves %s, and %s does not", now.By, now.Name, version, other.Name))
			}
		}
	}
}

// judgeViews compares what a version that was served from the start shows of an object, from step to step, while nobody edits it.
func judgeViews(t *timeline.Timeline, crds []*timeline.Object, f *findings) {
	last := map[[2]string]*trace.View{}
	for at, e := range t.Events {
		view := e.View
		if view == nil {
			continue
		}
		key := [2]string{view.Of, view.Version}
		before := last[key]
		last[key] = view
		if view.Error != "" && at >= t.Start {
			f.violate(result.Violation{Message: fmt.Sprintf("%s cannot be read as %s: %s", view.Of, view.Version, view.Error), Events: []int{e.Seq}})
		}
		objects := t.Objects.Lineage(view.Of, "")
		if at < t.Start || before == nil || len(objects) == 0 || added(t, crds, objects[0].Kind, view.Version) || edited(objects[0], before, view) {
			continue
		}
		var lost []string
		for _, change := range explain.Diff(before.Spec, view.Spec) {
			if change.Kind == explain.Removed || change.Kind == explain.Changed {
				lost = append(lost, fmt.Sprintf("spec.%s was %s", change.Path, change.Old))
			}
		}
		if lost != nil {
			f.violate(result.Violation{Message: fmt.Sprintf("%s lost fields as %s, by pruning or conversion", objects[0].Ref(), view.Version), Details: lost, Events: []int{e.Seq}})
		}
	}
}

// added reports whether a version came in the judged steps. Until its webhook does, it may show the old shape.
func added(t *timeline.Timeline, crds []*timeline.Object, kind, version string) bool {
	return !slices.ContainsFunc(crds, func(crd *timeline.Object) bool {
		return crd.CRD.Kind == kind && slices.Contains(crd.AsOf(t.Start).CRD.Served, version)
	})
}

// edited reports whether the scenario changed the spec between two views. A migration's own writes must keep every field.
func edited(o *timeline.Object, before, after *trace.View) bool {
	return slices.ContainsFunc(o.Versions, func(v timeline.Version) bool {
		return v.By == trace.ByScenario && v.Generation > before.Generation && v.Generation <= after.Generation
	})
}
