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
	crds := filter(t.Objects.All, func(o *timeline.Object) bool { return o.CRD != nil })
	if crds == nil {
		f.doubt("no CRD was recorded")
	}
	for _, crd := range crds {
		judgeCRDDeletion(t, crd, f)
		for i, now := range crd.Versions[1:] {
			if now.At >= t.Start {
				judgeCRDChange(t, crd, crd.Versions[i], now, f)
				judgeCRDGroup(t, crds, crd.Versions[i], now, f)
			}
		}
	}
	for at, e := range t.Events {
		if at >= t.Start && e.Write != nil && droppedStoredVersion(e.Write) {
			f.violateAt(t, at, fmt.Sprintf("%s tried to drop a version of %s that is still stored", e.Write.By, e.Write.Name))
		}
	}
	judgeViews(t, crds, f)
}

// droppedStoredVersion reports whether the API server refused a CRD for lacking a version that is still stored.
// The server's message is the only part of its answer in a trace that names the invalid field.
func droppedStoredVersion(w *trace.Write) bool {
	invalidCRD := w.Resource == "customresourcedefinitions" && w.Code == http.StatusUnprocessableEntity
	return invalidCRD && strings.Contains(w.Message, "storedVersions")
}

// customResources returns the objects of a kind that existed at a moment.
func customResources(t *timeline.Timeline, kind string, moment int) []*timeline.Object {
	return filter(t.Objects.All, func(o *timeline.Object) bool { return o.Custom && o.Kind == kind && o.ExistsAt(moment) })
}

func judgeCRDDeletion(t *timeline.Timeline, crd *timeline.Object, f *findings) {
	if crd.Deleted == timeline.Never || crd.Deleted < t.Start || t.DeletedByScenario(crd) {
		return
	}
	if customResources(t, crd.CRD.Kind, crd.Deleted) != nil {
		f.violateAt(t, crd.Deleted, fmt.Sprintf("%s was deleted, and its objects with it", crd.Name))
	}
}

func judgeCRDChange(t *timeline.Timeline, crd *timeline.Object, before, now timeline.Version, f *findings) {
	by := cmp.Or(now.By, unknownWriter)
	if before.CRD.Trusted && now.CRD.Webhook && !now.CRD.Trusted {
		f.violateAt(t, now.At, fmt.Sprintf("%s removed the CA bundle of the conversion webhook of %s", by, crd.Name))
	}
	for _, o := range customResources(t, now.CRD.Kind, now.At) {
		// An object is stored in the version that was the storage version when it was last written.
		lastWritten := o.AsOf(now.At).At
		storedAs := crd.AsOf(lastWritten).CRD.Storage
		if slices.Contains(before.CRD.Stored, storedAs) && !slices.Contains(now.CRD.Stored, storedAs) {
			f.violateAt(t, now.At, fmt.Sprintf("%s dropped %s from the stored versions of %s, but %s was not rewritten", by, storedAs, crd.Name, o.Ref()))
		}
	}
}

// judgeCRDGroup checks that a version which a tool adds to one CRD is added, by the end of the step, to each
// CRD of the API group that needs it. The next release shows which do. If none follows, all are taken to.
func judgeCRDGroup(t *timeline.Timeline, crds []*timeline.Object, before, now timeline.Version, f *findings) {
	if trace.RoleOf(now.By) != trace.RoleTool || !t.StepFinished(now.At) {
		return
	}
	end := t.StepEnd(now.At)
	releaseFollows := slices.ContainsFunc(t.Events[end:], func(e trace.Event) bool { return e.Step != nil && e.Step.Action == "operator" })
	neededByAll := t.Ended && !releaseFollows
	apiGroup := filter(crds, func(crd *timeline.Object) bool { return crd.CRD.Group == now.CRD.Group && crd.ExistsAt(end) })
	for _, version := range now.CRD.Served {
		if slices.Contains(before.CRD.Served, version) {
			continue
		}
		for _, other := range apiGroup {
			needed := neededByAll || slices.Contains(other.CRD.Served, version)
			if needed && !slices.Contains(other.AsOf(end).CRD.Served, version) {
				f.violateAt(t, now.At, fmt.Sprintf("%s left the CRDs half applied: %s serves %s, and %s does not", now.By, now.Name, version, other.Name))
			}
		}
	}
}

// judgeViews checks that each object stays readable in each API version, and loses no field from step to step.
func judgeViews(t *timeline.Timeline, crds []*timeline.Object, f *findings) {
	type viewKey struct{ uid, version string }
	latest := map[viewKey]*trace.View{}
	for at, e := range t.Events {
		view := e.View
		if view == nil {
			continue
		}
		key := viewKey{view.Of, view.Version}
		before := latest[key]
		latest[key] = view
		if at < t.Start {
			continue
		}
		if view.Error != "" {
			f.violate(result.Violation{Message: fmt.Sprintf("%s cannot be read as %s: %s", view.Of, view.Version, view.Error), Events: []int{e.Seq}})
		}
		o := t.Objects.Get(view.Of)
		if before == nil || o == nil {
			continue
		}
		// A version that came in the judged steps may show the old shape until its webhook is there.
		if !servedAtStart(t, crds, o.Kind, view.Version) || editedByScenario(o, before, view) {
			continue
		}
		lost := lostFields(before, view)
		if lost != nil {
			message := fmt.Sprintf("%s lost fields as %s, by pruning or conversion", o.Ref(), view.Version)
			f.violate(result.Violation{Message: message, Details: lost, Events: []int{e.Seq}})
		}
	}
}

func lostFields(before, after *trace.View) []string {
	var lost []string
	for _, change := range explain.Diff(before.Spec, after.Spec) {
		if change.Kind == explain.Removed || change.Kind == explain.Changed {
			lost = append(lost, fmt.Sprintf("spec.%s was %s", change.Path, change.Old))
		}
	}
	return lost
}

func servedAtStart(t *timeline.Timeline, crds []*timeline.Object, kind, version string) bool {
	return slices.ContainsFunc(crds, func(crd *timeline.Object) bool {
		return crd.CRD.Kind == kind && slices.Contains(crd.AsOf(t.Start).CRD.Served, version)
	})
}

// editedByScenario reports whether the scenario changed the spec between two views.
// Only that excuses a lost field: a migration's own writes must keep every one.
func editedByScenario(o *timeline.Object, before, after *trace.View) bool {
	return slices.ContainsFunc(o.Versions, func(v timeline.Version) bool {
		return v.By == trace.ByScenario && v.Generation > before.Generation && v.Generation <= after.Generation
	})
}
