package finding

import (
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

func findAPI(s *survey) {
	for _, r := range s.Refusals {
		reportRefusal(s, r)
	}
	pruned := findRereads(s)
	for _, loss := range s.Losses {
		switch {
		case loss.Unreadable != "":
			// It is no stop, since the webhook may be a program that the run does not start.
			d := s.about("api", result.Caution, "CustomResourceDefinition/"+loss.CRD, timeline.Group{})
			d.say("has objects that cannot be read as %s: %s", loss.Version, oneLine(loss.Unreadable))
			d.harm, d.Events = "leave "+loss.CRD+" unreadable as "+loss.Version, []int{loss.Event}
			d.Next = "Migrate the stored objects first, or see to it that the conversion webhook answers."
		case !pruned[loss.Object]:
			// Each of its versions may show the same loss.
			pruned[loss.Object] = true
			reportLoss(s, loss.Object, loss.Fields, loss.Event).Details = []string{"as read in the API version " + loss.Version}
		}
	}
}

func reportRefusal(s *survey, r Refusal) {
	ref, g := path.Join(r.Resource, r.Namespace, r.Name), timeline.Group{}
	if o := targetOf(s, r.Write); o != nil {
		if o.Deleted != timeline.Never && s.askedToGo(o, s.groupOf(o, nil)) {
			return
		}
		ref, g = o.Ref(), s.groupOf(o, s.podsByUnit[o])
	}
	if g.Cluster == "" {
		g = clusterNamedIn(s, r.Namespace, r.Name)
	}
	var causes []timeline.Cause
	for _, field := range r.Invalid {
		change := explain.Change{Path: field.Path, Kind: explain.Changed, Old: field.Old, New: field.New}
		if field.Old == "" && field.New != "" {
			change.Kind = explain.Added
		} else if field.Old != "" && field.New == "" {
			change.Kind = explain.Removed
		}
		causes = append(causes, timeline.Cause{Change: change, Object: shortName(ref), By: r.By})
	}

	what := strings.TrimSpace(r.Verb + " " + r.Subresource)
	switch {
	case r.By == trace.ByControllers:
		what = "make its pods"
	case causes != nil && r.Verb != "create":
		what = "change " + fieldsOf(causes)
	case r.Subresource == "":
		what += " it"
	}
	// The server's message starts by repeating the name.
	_, reason, found := strings.Cut(r.Message, " is invalid: ")
	if !found {
		reason = cmp.Or(r.Message, fmt.Sprint("status ", r.Code))
	}
	d := s.about("api", result.Stop, ref, g)
	d.say("cannot be written: %s tries to %s, and is refused for good: %s", r.By, what, oneLine(reason))
	d.harm = fmt.Sprintf("stall on %s, because the API server refuses to %s", shortName(ref), what)
	d.Changes, d.Events = timeline.Describe(s.t.Attribute(g, s.t.Now(), causes)), r.Events
	d.Next = "Remove the reason that the server gives, and rehearse again. What would have followed this write is unknown."
	if r.Resource == "statefulsets" && strings.Contains(r.Message, "updates to statefulset spec") {
		d.Next = "Keep these fields as they are, or delete the StatefulSet with --cascade=orphan so that it is made again. Then rehearse that."
	}
}

// targetOf returns the object that a refused write was about, or nil if there is none.
func targetOf(s *survey, w *trace.Write) *timeline.Object {
	if o := s.t.Objects.Get(w.UID); o != nil {
		return o
	}
	for kind := range s.byKind {
		singular := strings.ToLower(kind)
		plurals := []string{singular, singular + "s", singular + "es", strings.TrimSuffix(singular, "y") + "ies"}
		if slices.Contains(plurals, w.Resource) {
			return s.t.Objects.Last(kind, w.Namespace, w.Name, s.t.Now())
		}
	}
	return nil
}

// clusterNamedIn returns the cluster of a namespace after which an object is named, or the zero value.
func clusterNamedIn(s *survey, namespace, name string) timeline.Group {
	var found timeline.Group
	for _, g := range s.groups {
		if g.Namespace == namespace && len(g.Cluster) > len(found.Cluster) && withoutName(name, g.Cluster) != name {
			found = g.Whole()
		}
	}
	return found
}

// findRereads reports what new CRDs did to resources. It returns those that lost fields.
func findRereads(s *survey) map[*timeline.Object]bool {
	pruned := map[*timeline.Object]bool{}
	for _, e := range s.t.Events[s.t.Start:] {
		if e.Reread == nil || s.t.Objects.Get(e.Reread.Of) == nil {
			continue
		}
		o := s.t.Objects.Get(e.Reread.Of)
		var lost, defaulted []timeline.Cause
		for _, change := range timeline.RereadChanges(e.Reread) {
			s.byCRD[crdChange{o, change.Path}] = true
			cause := timeline.CRDCause(o, change)
			if change.Kind == explain.Removed {
				lost = append(lost, cause)
			} else if change.Kind != explain.Empty {
				defaulted = append(defaulted, cause)
			}
		}
		if lost != nil {
			pruned[o] = true
			reportLoss(s, o, lost, e.Seq)
		}
		if defaulted != nil {
			reportDefaults(s, o, defaulted, e.Seq)
		}
	}
	return pruned
}

func reportLoss(s *survey, o *timeline.Object, fields []timeline.Cause, event int) *draft {
	d := s.about("api", result.Stop, o.Ref(), s.groupOf(o, nil))
	d.say("loses stored fields: %s", fieldsOf(fields))
	d.harm = fmt.Sprintf("lose %s of %s", fieldsOf(fields), shortName(o.Ref()))
	d.Changes, d.Events = timeline.Describe(fields), []int{event}
	d.Next = "Save the resource, and move these values to the fields that the new CRD has for them. The next write drops them for good."
	return d
}

func reportDefaults(s *survey, o *timeline.Object, fields []timeline.Cause, event int) {
	d := s.about("api", result.Caution, o.Ref(), s.groupOf(o, nil))
	d.say("gets new defaults from its CRD: %s", fieldsOf(fields))
	d.harm = fmt.Sprintf("give %s a new default for %s", shortName(o.Ref()), fieldsOf(fields))
	d.Changes, d.Events = timeline.Describe(fields), []int{event}
	d.Next = "Check the new values. To keep others, state them in the resource before the CRD is replaced."
}
