package invariant

import (
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
)

// groupBy splits items by key, keeping the order in which keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i = len(groups)
			index[k] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// filter returns the items that match, in a new slice. It returns nil if none does.
func filter[T any](items []T, match func(T) bool) []T {
	var matching []T
	for _, item := range items {
		if match(item) {
			matching = append(matching, item)
		}
	}
	return matching
}

// rolloutRestarts returns the restarts that the scenario did not inject.
func rolloutRestarts(t *timeline.Timeline) []*timeline.Restart {
	return filter(t.Restarts, func(r *timeline.Restart) bool { return !r.Injected })
}

// groupByChange splits restarts by the change during which they went down.
func groupByChange(t *timeline.Timeline, restarts []*timeline.Restart) [][]*timeline.Restart {
	return groupBy(restarts, func(r *timeline.Restart) int { return t.ChangeStart(r.Down) })
}

func restartGroup(r *timeline.Restart) timeline.Group   { return r.Pod.Group }
func restartCluster(r *timeline.Restart) timeline.Group { return r.Pod.Group.Whole() }
func memberGroup(m *timeline.Member) timeline.Group     { return m.Group }
func memberCluster(m *timeline.Member) timeline.Group   { return m.Group.Whole() }
