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
	for _, c := range viewChanges(t) {
		if c.Error != "" {
			f.violate(result.Violation{Message: fmt.Sprintf("%s cannot be read as %s: %s", c.Of, c.Version, c.Error), Events: []int{c.event}})
			continue
		}
		// A version that came in the judged steps may show the old shape until its webhook is there.
		if !servedAtStart(t, crds, c.object.Kind, c.Version) || c.editedBy(timeline.StatesIntent) {
			continue
		}
		var lost []string
		for _, change := range c.lost {
			lost = append(lost, fmt.Sprintf("%s was %s", change.Path, change.Old))
		}
		message := fmt.Sprintf("%s lost fields as %s, by pruning or conversion", c.object.Ref(), c.Version)
		f.violate(result.Violation{Message: message, Details: lost, Events: []int{c.event}})
	}
}

// A viewChange is a view of the judged steps that has an error, or that lacks fields of the view before it.
type viewChange struct {
	*trace.View
	at, event int
	before    *trace.View
	object    *timeline.Object
	lost      []explain.Change
	// sinceSetup says that setup had a view of the object in this version too.
	sinceSetup bool
}

func viewChanges(t *timeline.Timeline) []viewChange {
	type viewKey struct{ uid, version string }
	latest, inSetup := map[viewKey]*trace.View{}, map[viewKey]bool{}
	var changes []viewChange
	for at, e := range t.Events {
		if e.View == nil {
			continue
		}
		key := viewKey{e.View.Of, e.View.Version}
		c := viewChange{View: e.View, at: at, event: e.Seq, before: latest[key], object: t.Objects.Get(e.View.Of), sinceSetup: inSetup[key]}
		latest[key] = e.View
		if at < t.Start {
			inSetup[key] = true
			continue
		}
		if c.before != nil && c.object != nil {
			c.lost = lostFields(c.before, c.View)
		}
		if c.Error != "" || c.lost != nil {
			changes = append(changes, c)
		}
	}
	return changes
}

func lostFields(before, after *trace.View) []explain.Change {
	var lost []explain.Change
	for _, change := range explain.Diff(before.Spec, after.Spec) {
		if change.Kind == explain.Removed || change.Kind == explain.Changed {
			change.Path = "spec." + change.Path
			lost = append(lost, change)
		}
	}
	return lost
}

func servedAtStart(t *timeline.Timeline, crds []*timeline.Object, kind, version string) bool {
	return slices.ContainsFunc(crds, func(crd *timeline.Object) bool {
		return crd.CRD.Kind == kind && slices.Contains(crd.AsOf(t.Start).CRD.Served, version)
	})
}

// editedBy reports whether one of some writers changed the spec between the two views.
// For crd-safe only the scenario or a chart excuses a lost field: a migration's own writes must keep every one.
func (c viewChange) editedBy(isExcused func(writer string) bool) bool {
	return slices.ContainsFunc(c.object.Versions, func(v timeline.Version) bool {
		return isExcused(v.By) && v.Generation > c.before.Generation && v.Generation <= c.Generation
	})
}
