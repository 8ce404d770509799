package invariant

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// A layout gives each moment a position. Only what is drawn takes up room.
type layout struct {
	*timeline.Timeline
	positions []int
	length    int
}

func (l layout) at(moment int) int {
	if moment >= len(l.positions) {
		return l.length
	}
	return l.positions[moment]
}

func layOut(t *timeline.Timeline, run result.Run) *result.Timeline {
	if t.Start == timeline.Never {
		return nil
	}
	drawn := map[int]bool{}
	for _, m := range t.Members {
		drawn[m.Joined] = true
		for _, o := range m.Outages {
			drawn[o.From], drawn[o.To] = true, true
		}
	}
	l := layout{Timeline: t, positions: make([]int, len(t.Events))}
	for at := t.Start; at < len(t.Events); at++ {
		if drawn[at] || markerKind(t.Events[at]) != "" {
			l.length++
		}
		l.positions[at] = l.length
	}
	// The last state needs room too.
	l.length += 1 + l.length/20
	out, index := &result.Timeline{Length: l.length}, map[timeline.Group]int{}
	members := slices.SortedFunc(slices.Values(t.Members), func(a, b *timeline.Member) int {
		x, y := a.Pods[0].Name, b.Pods[0].Name
		return cmp.Or(strings.Compare(a.Group.Whole().String(), b.Group.Whole().String()), strings.Compare(a.Group.Component, b.Group.Component), len(x)-len(y), strings.Compare(x, y))
	})
	restarts := map[*timeline.Member][]*timeline.Restart{}
	for _, r := range t.Restarts {
		restarts[r.Pod.Member] = append(restarts[r.Pod.Member], r)
	}
	for _, cluster := range groupBy(members, func(m *timeline.Member) timeline.Group { return m.Group.Whole() }) {
		index[cluster[0].Group.Whole()] = len(out.Clusters)
		out.Clusters = append(out.Clusters, l.cluster(cluster, restarts))
	}
	l.shadeOverlaps(out, index)
	l.mark(out, index, run)
	return out
}

func (l layout) cluster(members []*timeline.Member, restarts map[*timeline.Member][]*timeline.Restart) result.Cluster {
	c := result.Cluster{Name: members[0].Group.Whole().String()}
	for _, m := range members {
		if spans := l.spans(m, restarts[m]); spans != nil {
			c.Lanes = append(c.Lanes, result.Lane{Component: m.Group.Component, Member: m.Pods[0].Name, Spans: spans})
		}
	}
	for _, component := range groupBy(members, func(m *timeline.Member) timeline.Group { return m.Group }) {
		if name := component[0].Group.Component; l.Profile.Component(name).Quorum != "" {
			c.Voters = append(c.Voters, result.Voters{Component: name, Levels: l.levels(component)})
		}
	}
	return c
}

// changes returns the start of the judged steps, and each later moment at which one of the members came or went.
func (l layout) changes(members ...*timeline.Member) []int {
	moments := []int{l.Start}
	for _, m := range members {
		moments = append(moments, m.Pods[0].Created(), m.Joined)
		for _, o := range m.Outages {
			moments = append(moments, o.From, o.To)
		}
	}
	slices.Sort(moments)
	return slices.DeleteFunc(slices.Compact(moments), func(at int) bool { return at < l.Start || at == timeline.Never })
}

func (l layout) spans(m *timeline.Member, restarts []*timeline.Restart) (spans []result.Span) {
	moments := l.changes(m)
	for _, r := range restarts {
		moments = append(moments, r.Down)
	}
	slices.Sort(moments)
	for i, at := range moments {
		span := result.Span{From: l.at(at), To: l.at(append(moments, timeline.Never)[i+1]), State: "up"}
		for _, r := range restarts {
			if r.Down <= at {
				span.Revision++
			}
		}
		switch outage := m.OutageAt(at); {
		case at < m.Pods[0].Created(), outage != nil && outage.Blame == timeline.ScaledIn, span.From == span.To:
			continue
		case outage != nil && outage.Blame == timeline.Injected:
			span.State = "fault"
		case outage != nil, at < m.Joined:
			span.State = "down"
		}
		spans = append(spans, span)
	}
	return spans
}

func (l layout) levels(members []*timeline.Member) (levels []result.Level) {
	db := l.DatabaseOf(members[0].Group.Whole())
	for _, at := range l.changes(members...) {
		d := dipAt(members, timeline.Outage{From: at})
		if db != nil && l.Database == trace.Simulated {
			d = registered(db, d)
		}
		voters := d.members - d.count(timeline.ScaledIn)
		levels = append(levels, result.Level{At: l.at(at), Up: d.members - len(d.down), Needed: majority(voters), Of: voters})
	}
	return levels
}

func (l layout) shadeOverlaps(out *result.Timeline, index map[timeline.Group]int) {
	// rolling counts, for each cluster and position, the restarts under way in each component.
	rolling := map[timeline.Group]map[int][]string{}
	clusters := make([]int, l.length+1)
	for _, r := range rollouts(l.Timeline) {
		whole := r.Pod.Group.Whole()
		if rolling[whole] == nil {
			rolling[whole] = map[int][]string{}
		}
		for at := l.at(r.Begin); at < l.at(r.End); at++ {
			if rolling[whole][at] == nil {
				clusters[at]++
			}
			if !slices.Contains(rolling[whole][at], r.Pod.Group.Component) {
				rolling[whole][at] = append(rolling[whole][at], r.Pod.Group.Component)
			}
		}
	}
	for whole, components := range rolling {
		c := &out.Clusters[index[whole]]
		for at := range l.length {
			state := ""
			if len(components[at]) > 1 {
				state = "components"
			} else if components[at] != nil && clusters[at] > 1 {
				state = "clusters"
			}
			if last := len(c.Overlaps) - 1; last >= 0 && c.Overlaps[last].To == at && c.Overlaps[last].State == state {
				c.Overlaps[last].To++
			} else if state != "" {
				c.Overlaps = append(c.Overlaps, result.Span{From: at, To: at + 1, State: state})
			}
		}
	}
}

// markerKind leaves out what would crowd a drawing: status, Events, queries and writes that changed nothing.
func markerKind(e trace.Event) string {
	switch w := e.Write; {
	case e.Step != nil && e.Step.Action == "operator":
		return "swap"
	case e.Step != nil && (e.Step.Action == "fault" || e.Step.Action == "heal"):
		return "fault"
	case e.Step != nil:
		return "step"
	case w != nil && w.Subresource != "status" && w.Resource != "events" && !strings.HasPrefix(w.By, "companion ") && (w.Changed() || refused(w)):
		return "write"
	case e.SQL != nil && (e.SQL.Code != 0 || !strings.Contains(strings.ToUpper(e.SQL.Text), "SHOW ")):
		return "sql"
	}
	return ""
}

func (l layout) mark(out *result.Timeline, index map[timeline.Group]int, run result.Run) {
	named := map[int]bool{}
	for _, inv := range run.Invariants {
		for _, v := range inv.Violations {
			for _, seq := range v.Events {
				named[seq] = true
			}
		}
	}
	databases := map[string]timeline.Group{}
	for _, db := range l.Databases {
		databases[db.Name] = db.Cluster
	}
	for at, e := range l.Events {
		kind := markerKind(e)
		if named[e.Seq] {
			out.Witnesses = append(out.Witnesses, result.Marker{At: l.at(at), Event: e.Seq, Kind: "event", Text: eventText(e)})
		}
		if kind == "" || at < l.Start {
			continue
		}
		var cluster timeline.Group
		if e.SQL != nil {
			cluster = databases[e.SQL.Database]
		} else if e.Write != nil {
			cluster = l.Objects.ClusterOf(e.Write)
		}
		markers := &out.Markers
		if i, known := index[cluster]; known {
			markers = &out.Clusters[i].Markers
		}
		*markers = append(*markers, result.Marker{At: l.at(at), Event: e.Seq, Kind: kind, Text: eventText(e)})
	}
}

func eventText(e trace.Event) string {
	switch o, w := e.Object, e.Write; {
	case e.Step != nil:
		return e.Step.Action + " " + e.Step.Target
	case w != nil:
		return strings.TrimSpace(fmt.Sprintf("%s: %s %s (%d) %s", w.By, w.Verb, path.Join(w.Resource, w.Name, w.Subresource), w.Code, w.Message))
	case e.SQL != nil:
		return strings.TrimSpace(fmt.Sprintf("%s: %.500s %s", e.SQL.By, e.SQL.Text, e.SQL.Message))
	case e.Member != nil:
		return fmt.Sprintf("%s: registered %t, alive %t, leader %t", cmp.Or(e.Member.Pod, e.Member.Host), e.Member.Registered, e.Member.Alive, e.Member.Leader)
	case e.View != nil:
		return "read as " + e.View.Version
	case o == nil:
		return "the step came to rest"
	case o.Gone:
		return o.Ref() + " is gone"
	case o.Deleting:
		return o.Ref() + " is being deleted"
	case o.Pod != nil && !o.Pod.Ready:
		return o.Ref() + " is not ready"
	}
	return e.Object.Ref() + " changed"
}
