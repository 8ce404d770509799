package invariant

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

func describe(t *timeline.Timeline, r *timeline.Restart) result.Restart {
	out := result.Restart{
		Namespace: r.Pod.Namespace, Pod: r.Pod.Name, Cluster: r.Pod.Group.Cluster, Component: r.Pod.Group.Component,
		InPlace: r.InPlace, Injected: r.Injected, Event: t.Seq(r.Down), Changes: changes(r.Causes),
	}
	for _, cause := range r.Causes {
		out.Causes = append(out.Causes, cause.Cause())
	}
	if out.Causes == nil {
		out.Causes = []string{unexplained(r)}
	}
	return out
}

// unexplained stands in for the causes of a restart that no field accounts for.
func unexplained(r *timeline.Restart) string {
	if r.InPlace {
		return "a container restarted with no template change"
	}
	if r.Next == nil && r.Pod.DeletedBy == "" {
		return "removed and not replaced"
	}
	if r.Pod.DeletedBy == "" {
		return "its workload was recreated, or scaled down and up, with no template change"
	}
	return "deleted by " + r.Pod.DeletedBy + " with no template change"
}

func changes(causes []timeline.Cause) []result.Change {
	var out []result.Change
	for _, c := range causes {
		change := result.Change{Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New, Object: c.Object, By: cmp.Or(c.By, "an unknown writer")}
		if !slices.Contains(out, change) {
			out = append(out, change)
		}
	}
	return out
}

// witness builds a violation whose events and causes are those of some restarts.
func witness(t *timeline.Timeline, message string, details []string, restarts ...*timeline.Restart) result.Violation {
	v := result.Violation{Message: message, Details: details}
	var causes []timeline.Cause
	for _, r := range restarts {
		v.Events = append(v.Events, t.Seq(r.Down))
		causes = append(causes, r.Causes...)
		if r.Causes == nil {
			v.Details = append(v.Details, r.Pod.Name+": "+unexplained(r))
		}
	}
	v.Changes = changes(causes)
	return v
}

// groupBy splits items by key, keeping the order in which keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			index[key(item)] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func list[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}

// rollouts returns the restarts that the scenario did not inject.
func rollouts(t *timeline.Timeline) []*timeline.Restart {
	return slices.DeleteFunc(slices.Clone(t.Restarts), func(r *timeline.Restart) bool { return r.Injected })
}
