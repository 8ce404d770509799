package invariant

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func settingsRestored(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !witnessed(t, false, f) || !t.Ended {
		return
	}
	for _, db := range t.Databases {
		// wrong holds, by setting and then by what is wrong with it, the FEs that it is wrong on.
		wrong := map[[2]string][]string{}
		for _, n := range db.Nodes {
			end := n.AsOf(t.Now())
			for key, value := range end.Settings {
				if wanted := earlierValues(t, db, n, key); end.Alive && !slices.Contains(wanted, value) {
					fault := [2]string{key, fmt.Sprintf("%s ends at %s, but was %s", key, value, wanted[0])}
					wrong[fault] = append(wrong[fault], n.Name())
				}
			}
		}
		for _, fault := range slices.SortedFunc(maps.Keys(wrong), func(a, b [2]string) int { return strings.Compare(a[1], b[1]) }) {
			v := result.Violation{Message: fmt.Sprintf("%s: %s", db.Cluster, fault[1]), Details: []string{"on " + strings.Join(wrong[fault], ", ")}}
			if s, ok := lastSet(db, fault[0]); ok {
				v.Events = []int{t.Seq(s.At)}
				v.Details = append(v.Details, fmt.Sprintf("%s last set it to %s (event %d)", s.By, s.Value, t.Seq(s.At)))
			}
			f.violate(v)
		}
		if t.Database == trace.SingleFE {
			doubtForgotten(t, db, f)
		}
	}
}

// earlierValues returns those that a setting of one FE may end at. The scenario can move them, by SQL or in the config file.
func earlierValues(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, key string) []string {
	start, end := n.AsOf(t.Start), n.AsOf(t.Now())
	values := []string{start.Settings[key]}
	if start.Settings == nil {
		// An FE that came later may keep what it started with, or be given what the cluster had.
		start = n.States[slices.IndexFunc(n.States, func(s timeline.NodeState) bool { return s.Settings != nil })]
		if values[0] = start.Settings[key]; db.Leader(t.Start) != nil {
			values = append(values, db.Leader(t.Start).AsOf(t.Start).Settings[key])
		}
	}
	for _, s := range db.Statements {
		if s.At >= t.Start && s.By == trace.ByScenario && s.Code == 0 && s.Key == key {
			values = []string{s.Value}
		}
	}
	for _, s := range slices.Backward(n.States) {
		if s.At > start.At && s.Configured[key] != n.AsOf(s.At - 1).Configured[key] && end.Configured[key] != start.Configured[key] {
			return []string{s.Settings[key]}
		}
	}
	return values
}

func lastSet(db *timeline.Database, key string) (timeline.Statement, bool) {
	for _, s := range slices.Backward(db.Statements) {
		if s.Key == key && s.Code == 0 {
			return s, true
		}
	}
	return timeline.Statement{}, false
}

func doubtForgotten(t *timeline.Timeline, db *timeline.Database, f *findings) {
	for _, s := range db.Statements {
		if last, ok := lastSet(db, s.Key); s.Key != "" && ok && votersRestarted(t, db, last.At, timeline.Never) {
			f.doubt(fmt.Sprintf(neverRestarts, db.Cluster, s.Key))
		}
	}
}
