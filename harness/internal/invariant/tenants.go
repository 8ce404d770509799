package invariant

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// tenants describes a preflight, cluster by cluster.
func tenants(tr *trace.Trace, t *timeline.Timeline) (found []result.Tenant) {
	all := timeline.Unjudged(tr)
	unstable, rollback := all.RestartsFor(trace.ForControl), all.RestartsFor(trace.ForRollback)
	byGroup := map[timeline.Group][]dip{}
	for _, component := range dips(t) {
		byGroup[component[0].group] = component
	}
	debts := append(t.Owed(t.Now()), t.HeldBack...)
	restarts := map[timeline.Group][]*timeline.Restart{}
	for _, r := range rollouts(t) {
		restarts[r.Pod.Group.Whole()] = append(restarts[r.Pod.Group.Whole()], r)
	}
	for _, cluster := range groupBy(t.Members, func(m *timeline.Member) timeline.Group { return m.Group.Whole() }) {
		whole := cluster[0].Group.Whole()
		tenant := result.Tenant{Namespace: whole.Namespace, Cluster: whole.Cluster}
		for _, members := range groupBy(cluster, func(m *timeline.Member) timeline.Group { return m.Group }) {
			group := members[0].Group
			c := result.Component{Name: group.Component, Members: len(members), Rollback: len(within(rollback, group))}
			if t.Profile.Component(c.Name).Quorum != "" {
				c.Quorum = majority(c.Members)
			}
			var causes []timeline.Cause
			for _, r := range within(restarts[whole], group) {
				if causes = append(causes, r.Causes...); r.InPlace {
					c.InPlace++
				} else {
					c.Recreated++
				}
			}
			for _, debt := range debts {
				if debt.Pod.Group == group {
					c.Owing, causes = c.Owing+1, append(causes, debt.Causes...)
				}
			}
			for _, d := range byGroup[group] {
				c.PeakDown = max(c.PeakDown, len(d.down)-d.spare)
			}
			for _, r := range within(unstable, group) {
				c.Unstable = append(c.Unstable, describe(all, r).Causes...)
			}
			slices.Sort(c.Unstable)
			c.Unstable, c.Changes = slices.Compact(c.Unstable), changes(causes)
			tenant.Components = append(tenant.Components, c)
		}
		tenant.Overlaps = overlaps(restarts[whole])
		for other, theirs := range restarts {
			if other != whole && slices.ContainsFunc(restarts[whole], func(r *timeline.Restart) bool { return slices.ContainsFunc(theirs, concurrent(r)) }) {
				tenant.RollsWith = append(tenant.RollsWith, other.String())
			}
		}
		slices.Sort(tenant.RollsWith)
		tenant.WindowSeconds = window(restarts[whole], tenant.Overlaps, tr.Preflight.StartSeconds)
		found = append(found, tenant)
	}
	slices.SortFunc(found, func(a, b result.Tenant) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Cluster, b.Cluster))
	})
	return found
}

func within(restarts []*timeline.Restart, group timeline.Group) []*timeline.Restart {
	return slices.DeleteFunc(slices.Clone(restarts), func(r *timeline.Restart) bool { return r.Pod.Group != group })
}

func concurrent(r *timeline.Restart) func(*timeline.Restart) bool {
	return func(other *timeline.Restart) bool { return r.Begin <= other.End && other.Begin <= r.End }
}

// overlaps returns each pair of components that had restarts under way at once.
func overlaps(restarts []*timeline.Restart) (pairs [][2]string) {
	for _, a := range restarts {
		for _, b := range restarts {
			if pair := [2]string{a.Pod.Group.Component, b.Pod.Group.Component}; pair[0] < pair[1] && concurrent(a)(b) && !slices.Contains(pairs, pair) {
				pairs = append(pairs, pair)
			}
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return pairs
}

// window is the longest chain of restarts that waited for one another, or 0 if a start time is missing.
// Components that overlap are taken to roll independently.
func window(restarts []*timeline.Restart, overlapping [][2]string, seconds map[string]int) (longest int) {
	ends := make([]int, len(restarts))
	for i, r := range restarts {
		own := r.Pod.Group.Component
		length := cmp.Or(seconds[own], seconds[""])
		if length == 0 {
			return 0
		}
		for j, earlier := range restarts[:i] {
			other := earlier.Pod.Group.Component
			if earlier.End < r.Down && !slices.Contains(overlapping, [2]string{min(own, other), max(own, other)}) {
				ends[i] = max(ends[i], ends[j])
			}
		}
		ends[i] += length
		longest = max(longest, ends[i])
	}
	return longest
}

// importNote says what the first operator made of the children that setup had applied, or is "" if it applied none.
func importNote(t *timeline.Timeline) string {
	imported, by := 0, ""
	var changed []string
	for _, o := range t.Objects.All {
		if o.Created() >= t.Start || o.Versions[0].By != trace.ByScenario || o.Versions[0].Owner == "" {
			continue
		}
		imported++
		first, last := o.Versions[0], o.AsOf(t.Start)
		var fields []string
		if !bytes.Equal(first.Spec, last.Spec) {
			for _, change := range explain.Diff(first.Rooted(), last.Rooted()) {
				fields = append(fields, change.Cause())
			}
		}
		for name, file := range last.Files {
			if first.Files[name].Digest != file.Digest {
				fields = append(fields, name)
			}
		}
		if slices.Sort(fields); o.Deleted < t.Start {
			fields = []string{"deleted"}
		}
		if fields != nil {
			changed = append(changed, fmt.Sprintf("%s (%s)", o.Ref(), strings.Join(fields[:min(len(fields), 3)], ", ")))
		}
	}
	for _, e := range t.Events[:min(t.Start, len(t.Events))] {
		if e.Write != nil && by == "" && strings.HasPrefix(e.Write.By, "operator ") {
			by = e.Write.By
		}
	}
	switch by = cmp.Or(by, "the old operator"); {
	case imported == 0 || t.Start == timeline.Never:
		return ""
	case changed == nil:
		return fmt.Sprintf("%s left the %d imported objects as they were", by, imported)
	}
	return fmt.Sprintf("%s changed %d of the %d imported objects, so the run did not start from the dump's state: %s",
		by, len(changed), imported, strings.Join(changed[:min(len(changed), 5)], "; "))
}
