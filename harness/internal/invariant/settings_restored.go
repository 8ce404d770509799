package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func settingsRestored(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !sqlWasRecorded(t, f) {
		return
	}
	if !t.Ended {
		return
	}
	for _, db := range t.Databases {
		reportWrongSettings(t, db, f)
		if t.Database == trace.SingleFE {
			doubtSettingsSurvived(t, db, f)
		}
	}
}

// wrongSetting is a setting that ends at another value than it should.
type wrongSetting struct{ key, message string }

func reportWrongSettings(t *timeline.Timeline, db *timeline.Database, f *findings) {
	nodes := map[wrongSetting][]string{}
	for _, n := range db.Nodes {
		end := n.AsOf(t.Now())
		if !end.Alive {
			continue
		}
		for key, value := range end.Settings {
			accepted := acceptedValues(t, db, n, key)
			if !slices.Contains(accepted, value) {
				wrong := wrongSetting{key, fmt.Sprintf("%s ends at %s, but was %s", key, value, accepted[0])}
				nodes[wrong] = append(nodes[wrong], n.Name())
			}
		}
	}
	byMessage := func(a, b wrongSetting) int { return cmp.Compare(a.message, b.message) }
	for _, wrong := range slices.SortedFunc(maps.Keys(nodes), byMessage) {
		v := result.Violation{
			Message: fmt.Sprintf("%s: %s", db.Cluster, wrong.message),
			Details: []string{"on " + strings.Join(nodes[wrong], ", ")},
		}
		s, wasSet := lastSet(db, wrong.key)
		if wasSet {
			v.Events = []int{t.Seq(s.At)}
			v.Details = append(v.Details, fmt.Sprintf("%s last set it to %s (event %d)", s.By, s.Value, t.Seq(s.At)))
		}
		f.violate(v)
	}
}

// acceptedValues returns those at which a setting of one FE may end. That is its earlier value,
// unless the scenario moved it in the config file or by SQL. The FE must have settings in the end.
func acceptedValues(t *timeline.Timeline, db *timeline.Database, n *timeline.Node, key string) []string {
	start := n.AsOf(t.Start)
	joinedLater := start.Settings == nil
	if joinedLater {
		first := slices.IndexFunc(n.States, func(s timeline.NodeState) bool { return s.Settings != nil })
		start = n.States[first]
	}
	if n.AsOf(t.Now()).Configured[key] != start.Configured[key] {
		for _, s := range slices.Backward(n.States) {
			reconfigured := s.Configured[key] != n.AsOf(s.At - 1).Configured[key]
			if reconfigured && s.At > start.At {
				return []string{s.Settings[key]}
			}
		}
	}
	values, since := []string{start.Settings[key]}, start.At
	// An FE that came later may keep what it started with, or be given what the cluster had.
	leader := db.Leader(t.Start)
	if joinedLater && leader != nil {
		values = append(values, leader.AsOf(t.Start).Settings[key])
	}
	for _, s := range db.Statements {
		switch {
		case s.Key != key || !s.TookEffect() || s.By != trace.ByScenario || s.At < t.Start:
		case n.AsOf(s.At).Alive:
			values, since = []string{s.Value}, s.At
		default:
			// An FE that was not alive never heard of the statement.
			values = append(values, s.Value)
		}
	}
	// A setting that was at its default may follow that of a new version.
	if values[0] == bootValue(n, key, since) {
		values = append(values, bootValue(n, key, t.Now()))
	}
	return values
}

// bootValue returns the last value up to a moment that a setting took before its FE was alive, and so from no statement.
func bootValue(n *timeline.Node, key string, moment int) string {
	for _, s := range slices.Backward(n.States) {
		if s.At <= moment && !s.Alive && s.Settings[key] != n.AsOf(s.At - 1).Settings[key] {
			return s.Settings[key]
		}
	}
	return ""
}

// lastSet returns the last statement that set a key.
func lastSet(db *timeline.Database, key string) (timeline.Statement, bool) {
	for _, s := range slices.Backward(db.Statements) {
		if s.Key == key && s.TookEffect() {
			return s, true
		}
	}
	return timeline.Statement{}, false
}

// doubtSettingsSurvived adds a doubt for each setting that real FEs might have forgotten in a restart.
func doubtSettingsSurvived(t *timeline.Timeline, db *timeline.Database, f *findings) {
	for _, s := range db.Statements {
		if s.Key == "" {
			continue
		}
		last, wasSet := lastSet(db, s.Key)
		if wasSet {
			doubtIfVotersRestarted(t, db, s.Key, last.At, timeline.Never, f)
		}
	}
}
