package result

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// minAlike is how many must be alike to be told as one. Two are as quickly read in full.
	minAlike = 3
	// maxChanges is how many changes a violation lists before those of the same field are told as one.
	maxChanges = 12
)

// Condensed returns the run for reading, so that a fleet reads like one cluster. Of violations, doubts, notes and tenants
// that differ only in their cluster, the first stands for the rest and names them. The run itself is left as it is.
func (r Run) Condensed() Run {
	fleet := fleetOf(r)
	r.Doubts = fleet.condenseTexts(r.Doubts)
	r.Notes = fleet.condenseTexts(r.Notes)
	r.Invariants = slices.Clone(r.Invariants)
	for i, inv := range r.Invariants {
		r.Invariants[i].Violations = fleet.condenseViolations(inv.Violations)
		r.Invariants[i].Doubts = fleet.condenseTexts(inv.Doubts)
	}
	r.Findings = slices.Clone(r.Findings)
	for i, f := range r.Findings {
		r.Findings[i].Message = fleet.shortenLists(f.Message)
		r.Findings[i].Changes = condenseChanges(f.Changes)
	}
	r.Tenants = condenseTenants(r.Tenants, r.Coverage)
	r.Timeline = markAlikeClusters(r.Timeline)
	return r
}

// condense keeps the order of some items. Where enough have the same key, the first is replaced by
// what merge makes of it and the others, and those are dropped. The key "" is like no other.
func condense[T any](items []T, key func(T) string, merge func(first T, others []T) T) []T {
	keys := make([]string, len(items))
	groups := map[string][]T{}
	for i, item := range items {
		keys[i] = key(item)
		groups[keys[i]] = append(groups[keys[i]], item)
	}
	var kept []T
	merged := map[string]bool{}
	for i, item := range items {
		group := groups[keys[i]]
		switch {
		case keys[i] == "" || len(group) < minAlike:
			kept = append(kept, item)
		case !merged[keys[i]]:
			merged[keys[i]] = true
			kept = append(kept, merge(item, group[1:]))
		}
	}
	return kept
}

// condenseTexts keeps each text of several lines, since it may hold something to paste.
func (f fleet) condenseTexts(texts []string) []string {
	key := func(text string) string {
		if strings.Contains(text, "\n") {
			return ""
		}
		return f.clusterIn(text).blank(text)
	}
	return condense(texts, key, func(first string, others []string) string { return first + "\n" + f.likewise(others) })
}

// condenseViolations looks at which fields changed, and not at their values, which often hold a name or a digest.
func (f fleet) condenseViolations(violations []Violation) []Violation {
	key := func(v Violation) string {
		// Which two pods of a cluster met in a race does not make it another case.
		lines := []string{v.Message, ordinal.ReplaceAllString(strings.Join(v.Details, "\n"), "")}
		for _, c := range v.Changes {
			lines = append(lines, changeKey(c))
		}
		return f.clusterIn(v.Message).blank(strings.Join(lines, "\n"))
	}
	kept := condense(violations, key, func(first Violation, others []Violation) Violation {
		for _, other := range others {
			first.Alike = append(first.Alike, other.Message)
		}
		first.Details = append(slices.Clip(first.Details), f.likewise(first.Alike))
		return first
	})
	for i, v := range kept {
		kept[i].Message = f.shortenLists(v.Message)
		kept[i].Details = f.condenseTexts(v.Details)
		kept[i].Changes = condenseChanges(v.Changes)
	}
	return kept
}

func changeKey(c Change) string {
	kind, _, _ := strings.Cut(c.Object, " ")
	return strings.Join([]string{kind, c.Path, c.Kind, c.By, string(c.Author)}, " ")
}

func condenseChanges(changes []Change) []Change {
	if len(changes) <= maxChanges {
		return changes
	}
	return condense(changes, changeKey, func(first Change, others []Change) Change {
		first.Object += fmt.Sprintf(" and %d more", len(others))
		return first
	})
}

// condenseTenants also has each tenant name those of its shape that were not played.
func condenseTenants(tenants []Tenant, coverage *Coverage) []Tenant {
	if coverage.Partial() {
		tenants = slices.Clone(tenants)
		for i, t := range tenants {
			tenants[i].Alike, tenants[i].Partial = coverage.StandsFor(t.Name()), true
		}
	}
	key := func(t Tenant) string {
		text := fmt.Sprint(t.Overlaps, t.RollsWith != nil, t.WindowSeconds)
		for _, c := range t.Components {
			text += fmt.Sprintln(c.Name, c.Members, c.InPlace, c.Recreated, c.Owing, c.PeakDown, c.Quorum, c.Rollback, c.Unstable != nil)
		}
		return text
	}
	return condense(tenants, key, func(first Tenant, others []Tenant) Tenant {
		for _, other := range others {
			first.Alike = append(append(first.Alike, other.Name()), other.Alike...)
		}
		return first
	})
}

// markAlikeClusters drops no cluster, since a drawing may show the others on request.
func markAlikeClusters(timeline *Timeline) *Timeline {
	if timeline == nil {
		return nil
	}
	like := map[string]string{}
	condense(timeline.Clusters, clusterStory, func(first Cluster, others []Cluster) Cluster {
		for _, other := range others {
			like[other.Name] = first.Name
		}
		return first
	})
	marked := *timeline
	marked.Clusters = slices.Clone(timeline.Clusters)
	for i, c := range marked.Clusters {
		marked.Clusters[i].Like = like[c.Name]
	}
	return &marked
}

// clusterStory is equal for clusters whose members go through the same states, and whose voters fall equally low.
func clusterStory(c Cluster) string {
	var story strings.Builder
	for _, lane := range c.Lanes {
		fmt.Fprintln(&story, lane.Component)
		for _, span := range lane.Spans {
			fmt.Fprintln(&story, span.State, span.Revision)
		}
	}
	for _, voters := range c.Voters {
		worst := 0
		for _, level := range voters.Levels {
			worst = max(worst, level.Of-level.Up)
		}
		fmt.Fprintln(&story, voters.Component, worst)
	}
	return story.String()
}
