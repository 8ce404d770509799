package invariant

import (
	"cmp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// layout arranges a timeline for drawing. It gives each moment a position, and only what is drawn takes up room.
type layout struct {
	t         *timeline.Timeline
	positions []int
	length    int
	restarts  map[*timeline.Member][]*timeline.Restart
}

// layOut returns the drawing of the judged steps, or nil if none began.
func layOut(t *timeline.Timeline, run result.Run) *result.Timeline {
	if t.Start == timeline.Never {
		return nil
	}
	l := newLayout(t)
	drawing := &result.Timeline{Length: l.length}
	rolling := l.rollingComponents()
	clusterIndex := map[timeline.Group]int{}
	sorted := slices.SortedFunc(slices.Values(t.Members), compareLanes)
	for i, members := range groupBy(sorted, memberCluster) {
		name := members[0].Group.Whole()
		cluster := l.cluster(members)
		cluster.Overlaps = overlapSpans(rolling, name)
		drawing.Clusters = append(drawing.Clusters, cluster)
		clusterIndex[name] = i
	}
	l.addMarkers(drawing, clusterIndex)
	drawing.Witnesses = l.witnesses(run)
	return drawing
}

func newLayout(t *timeline.Timeline) layout {
	l := layout{t: t, positions: make([]int, len(t.Events)), restarts: map[*timeline.Member][]*timeline.Restart{}}
	for _, r := range t.Restarts {
		l.restarts[r.Pod.Member] = append(l.restarts[r.Pod.Member], r)
	}
	changesLane := map[int]bool{}
	for _, m := range t.Members {
		changesLane[m.Joined] = true
		for _, o := range m.Outages {
			changesLane[o.From] = true
			changesLane[o.To] = true
		}
	}
	for at := t.Start; at < len(t.Events); at++ {
		if changesLane[at] || markerKind(t.Events[at]) != "" {
			l.length++
		}
		l.positions[at] = l.length
	}
	// The last state needs room too.
	l.length += 1 + l.length/20
	return l
}

// position returns where a moment is drawn. Never is at the far end.
func (l layout) position(moment int) int {
	if moment >= len(l.positions) {
		return l.length
	}
	return l.positions[moment]
}

// compareLanes orders members by cluster, component and name. Shorter names come first, so that fe-2 is before fe-10.
func compareLanes(a, b *timeline.Member) int {
	nameA, nameB := a.Pods[0].Name, b.Pods[0].Name
	return cmp.Or(
		a.Group.Whole().Compare(b.Group.Whole()),
		cmp.Compare(a.Group.Component, b.Group.Component),
		cmp.Compare(len(nameA), len(nameB)),
		cmp.Compare(nameA, nameB),
	)
}

// cluster draws the lanes and the voters of one cluster's members.
func (l layout) cluster(members []*timeline.Member) result.Cluster {
	c := result.Cluster{Name: members[0].Group.Whole().String()}
	for _, m := range members {
		spans := l.spans(m)
		if spans != nil {
			c.Lanes = append(c.Lanes, result.Lane{Component: m.Group.Component, Member: m.Pods[0].Name, Spans: spans})
		}
	}
	for _, component := range groupBy(members, memberGroup) {
		group := component[0].Group
		if l.t.Votes(group) {
			c.Voters = append(c.Voters, result.Voters{Component: group.Component, Levels: l.voterLevels(component)})
		}
	}
	return c
}

// stateChanges returns the start of the judged steps, and each later moment at which one of the members came or went.
func (l layout) stateChanges(members ...*timeline.Member) []int {
	moments := []int{l.t.Start}
	for _, m := range members {
		moments = append(moments, m.Pods[0].Created(), m.Joined)
		for _, o := range m.Outages {
			moments = append(moments, o.From, o.To)
		}
	}
	slices.Sort(moments)
	return filter(slices.Compact(moments), func(at int) bool { return at >= l.t.Start && at != timeline.Never })
}

// spans divides a member's lane wherever its state changes or it restarts.
func (l layout) spans(m *timeline.Member) []result.Span {
	bounds := l.stateChanges(m)
	for _, r := range l.restarts[m] {
		bounds = append(bounds, r.Down)
	}
	bounds = append(bounds, timeline.Never)
	slices.Sort(bounds)

	var spans []result.Span
	for i, at := range bounds[:len(bounds)-1] {
		span := result.Span{From: l.position(at), To: l.position(bounds[i+1]), State: laneState(m, at)}
		for _, r := range l.restarts[m] {
			if r.Down <= at {
				span.Revision++
			}
		}
		if span.State != "" && span.From != span.To {
			spans = append(spans, span)
		}
	}
	return spans
}

// laneState returns how a member is drawn at a moment. It is "" before its first pod and after it was scaled in.
func laneState(m *timeline.Member, moment int) string {
	outage := m.OutageAt(moment)
	switch {
	case moment < m.Pods[0].Created():
		return ""
	case outage != nil && outage.Blame == timeline.ScaledIn:
		return ""
	case outage != nil && outage.Blame == timeline.Injected:
		return "fault"
	case outage != nil || moment < m.Joined:
		return "down"
	}
	return "up"
}

func (l layout) voterLevels(members []*timeline.Member) []result.Level {
	var levels []result.Level
	for _, at := range l.stateChanges(members...) {
		a := voterAvailability(l.t, availabilityAt(members, timeline.Outage{From: at}))
		levels = append(levels, result.Level{At: l.position(at), Up: a.up(), Needed: majority(a.size()), Of: a.size()})
	}
	return levels
}

// rollingByCluster names, for each cluster, the components that have a restart under way.
type rollingByCluster map[timeline.Group][]string

// rollingComponents returns what is rolling at each position.
func (l layout) rollingComponents() []rollingByCluster {
	rolling := make([]rollingByCluster, l.length)
	for _, r := range rolloutRestarts(l.t) {
		cluster, component := r.Pod.Group.Whole(), r.Pod.Group.Component
		for at := l.position(r.Begin); at < l.position(r.End); at++ {
			if rolling[at] == nil {
				rolling[at] = rollingByCluster{}
			}
			if !slices.Contains(rolling[at][cluster], component) {
				rolling[at][cluster] = append(rolling[at][cluster], component)
			}
		}
	}
	return rolling
}

// overlapState says whether a cluster has two components rolling, rolls together with another cluster, or neither.
func (r rollingByCluster) overlapState(cluster timeline.Group) string {
	switch {
	case len(r[cluster]) > 1:
		return "components"
	case len(r[cluster]) == 1 && len(r) > 1:
		return "clusters"
	}
	return ""
}

// overlapSpans joins the neighbouring positions at which a cluster has the same kind of overlap.
func overlapSpans(rolling []rollingByCluster, cluster timeline.Group) []result.Span {
	var spans []result.Span
	previous := ""
	for at := range rolling {
		state := rolling[at].overlapState(cluster)
		if state != "" && state == previous {
			spans[len(spans)-1].To++
		} else if state != "" {
			spans = append(spans, result.Span{From: at, To: at + 1, State: state})
		}
		previous = state
	}
	return spans
}
