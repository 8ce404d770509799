package invariant

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// addMarkers puts each event of the judged steps that is worth drawing with its cluster, or else above all clusters.
func (l layout) addMarkers(drawing *result.Timeline, clusterIndex map[timeline.Group]int) {
	databaseClusters := map[string]timeline.Group{}
	for _, db := range l.t.Databases {
		databaseClusters[db.Name] = db.Cluster
	}
	podClusters := map[string]timeline.Group{}
	for _, pod := range l.t.Pods {
		podClusters[pod.Namespace+"/"+pod.Name] = pod.Group.Whole()
	}
	for at, e := range l.t.Events {
		kind := markerKind(e)
		if kind == "" || at < l.t.Start {
			continue
		}
		var cluster timeline.Group
		switch {
		case e.SQL != nil:
			cluster = databaseClusters[e.SQL.Database]
		case e.Call != nil:
			cluster = podClusters[e.Call.Pod]
		case e.Write != nil:
			cluster = l.t.Objects.ClusterOf(e.Write)
		}
		marker := result.Marker{At: l.position(at), Event: e.Seq, Kind: kind, Text: eventText(e)}
		i, drawn := clusterIndex[cluster]
		if drawn {
			drawing.Clusters[i].Markers = append(drawing.Clusters[i].Markers, marker)
		} else {
			drawing.Markers = append(drawing.Markers, marker)
		}
	}
}

// witnesses returns a marker for each event that a violation names.
func (l layout) witnesses(run result.Run) []result.Marker {
	named := map[int]bool{}
	for _, inv := range run.Invariants {
		for _, v := range inv.Violations {
			for _, seq := range v.Events {
				named[seq] = true
			}
		}
	}
	var markers []result.Marker
	for at, e := range l.t.Events {
		if named[e.Seq] {
			markers = append(markers, result.Marker{At: l.position(at), Event: e.Seq, Kind: "event", Text: eventText(e)})
		}
	}
	return markers
}

// markerKind returns how an event is marked, or "" if it is not.
func markerKind(e trace.Event) string {
	switch {
	case e.Step != nil:
		return stepMarkerKind(e.Step)
	case e.Write != nil && isWorthDrawing(e.Write):
		return "write"
	case e.SQL != nil && !isSuccessfulQuery(e.SQL), e.Call != nil && timeline.MayChangeSomething(e.Call):
		return "sql"
	}
	return ""
}

func stepMarkerKind(step *trace.Step) string {
	switch step.Action {
	case "operator":
		return "swap"
	case "fault", "heal":
		return "fault"
	}
	return "step"
}

// isWorthDrawing leaves out the writes that would crowd a drawing: status, Events, a companion's, and those that changed nothing.
func isWorthDrawing(w *trace.Write) bool {
	if w.Subresource == "status" || w.Resource == "events" || trace.RoleOf(w.By) == trace.RoleCompanion {
		return false
	}
	return w.Changed() || isRefusal(w)
}

func isSuccessfulQuery(s *trace.SQL) bool {
	return s.Code == 0 && strings.Contains(strings.ToUpper(s.Text), "SHOW ")
}

func eventText(e trace.Event) string {
	switch {
	case e.Step != nil:
		return e.Step.Action + " " + e.Step.Target
	case e.Write != nil:
		w := e.Write
		return strings.TrimSpace(fmt.Sprintf("%s: %s %s (%d) %s", w.By, w.Verb, path.Join(w.Resource, w.Name, w.Subresource), w.Code, w.Message))
	case e.SQL != nil:
		return strings.TrimSpace(fmt.Sprintf("%s: %.500s %s", e.SQL.By, e.SQL.Text, e.SQL.Message))
	case e.Call != nil:
		return strings.TrimSuffix(fmt.Sprintf("%s to %s: %s: %s", e.Call.By, e.Call.Pod, e.Call.Text, e.Call.Failure), ": ")
	case e.Member != nil:
		m := e.Member
		return fmt.Sprintf("%s: registered %t, alive %t, leader %t", cmp.Or(m.Pod, m.Host), m.Registered, m.Alive, m.Leader)
	case e.Expectation != nil:
		return strings.TrimSpace("expect " + e.Expectation.Object + " " + e.Expectation.Field)
	case e.Idle:
		return "the operator was idle, and pods were held back"
	case e.View != nil:
		return "read as " + e.View.Version
	case e.Object != nil:
		return objectText(e.Object)
	}
	// A violation names an event of any other kind only as the last of a step.
	return "the step came to rest"
}

func objectText(o *trace.Object) string {
	switch {
	case o.Gone:
		return o.Ref() + " is gone"
	case o.Deleting:
		return o.Ref() + " is being deleted"
	case o.Pod != nil && !o.Pod.Ready:
		return o.Ref() + " is not ready"
	}
	return o.Ref() + " changed"
}
