package finding

import (
	"cmp"
	"slices"
)

// StandFor counts each finding also for the clusters for which its own stands. Its objects stay those that were played.
func (r *Report) StandFor(others map[string][]string) {
	for _, g := range r.groups {
		for _, d := range g.drafts {
			played := len(d.Clusters)
			for _, cluster := range d.Clusters {
				d.Clusters = append(slices.Clip(d.Clusters), others[cluster]...)
			}
			d.pods *= 1 + len(others[d.group.Whole().String()])
			if d.finder == foundElsewhere && len(d.Clusters) > played {
				d.Details = append(slices.Clip(d.Details), "its numbers count only the clusters that were played")
			}
		}
	}
}

// Merge groups the findings of several shards as if one run had made them.
// A finding about something that every shard has counts once.
func Merge(shards []Report) Report {
	type key struct{ kind, severity, object, group, gist string }
	var merged Report
	var drafts []*draft
	foundIn := map[key]int{}
	for i, shard := range shards {
		for _, g := range shard.groups {
			for _, d := range g.drafts {
				k := key{d.Kind, string(d.Severity), d.Object, d.group.String(), d.gist}
				foundIn[k] = cmp.Or(foundIn[k], i+1)
				if foundIn[k] == i+1 {
					drafts = append(drafts, d)
				}
			}
		}
		merged.Unseen = append(merged.Unseen, shard.Unseen...)
	}
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Compare(a.finder, b.finder) })
	merged.groups, merged.Unseen = groupEqual(drafts), distinct(merged.Unseen)
	return merged
}
