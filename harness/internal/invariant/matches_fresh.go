package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// matchesFresh is about the end of the judged steps, which is when twins are made.
func matchesFresh(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !t.Ended {
		return
	}
	compared := timeline.CompareTwins(t)
	clusters := timeline.FinalClusters(t)
	if len(clusters) == 0 {
		f.doubt("no cluster was left to compare with a fresh twin")
	}
	owed := t.Owed(t.Now())
	for _, c := range clusters {
		i := slices.IndexFunc(compared, func(fresh timeline.Freshness) bool { return fresh.Cluster.UID == c.UID })
		if i < 0 {
			f.doubt(fmt.Sprintf("the trace has no fresh twin of %s", c))
			continue
		}
		judgeFreshness(compared[i], f)
		// The pods may lag behind a workload that is itself like the twin's.
		if compared[i].Differences == nil {
			reportDebts(filter(owed, func(d timeline.Debt) bool { return slices.Contains(c.Parts, d.Pod.Object) }), f)
		}
	}
}

func judgeFreshness(fresh timeline.Freshness, f *findings) {
	events := []int{fresh.Event}
	switch {
	case fresh.Problem != "":
		f.doubt(noTwin(fresh))
	case fresh.NotUp != "" && fresh.ShouldBeUp:
		f.violate(result.Violation{Message: neverCameUp(fresh), Events: events})
	case fresh.NotUp != "":
		f.doubt(neverCameUp(fresh))
	case fresh.Differences != nil && !fresh.Confirmed:
		f.doubt(unconfirmed(fresh))
	default:
		doubtUnloaded(fresh, f)
		for _, d := range fresh.Differences {
			f.violate(result.Violation{Message: describeDifference(fresh.Cluster, d), Changes: describeChanges(d.Causes), Events: events})
		}
	}
}

// doubtUnloaded adds a doubt if the next rendering of a cluster may restart it for config that has already changed.
func doubtUnloaded(fresh timeline.Freshness, f *findings) {
	if fresh.Unloaded == nil {
		return
	}
	first := fresh.Unloaded[0]
	f.doubt(fmt.Sprintf("%s: %s changed %s, and left %s as it was. That field differs between any two clusters, "+
		"so it cannot be told whether it covers this config. Add a step that edits the resource, to see whether its pods then restart",
		fresh.Cluster, first.By, first.Object, first.DigestField))
}

func describeDifference(c *timeline.Cluster, d timeline.Difference) string {
	switch {
	case d.OnlyInCluster:
		return fmt.Sprintf("%s: has %s, and a fresh twin does not", c, d.Object)
	case d.OnlyInTwin:
		return fmt.Sprintf("%s: lacks %s, which a fresh twin has", c, d.Object)
	}
	return fmt.Sprintf("%s: %s differs from that of a fresh twin", c, d.Object)
}

func noTwin(fresh timeline.Freshness) string {
	return fmt.Sprintf("%s has no fresh twin that could show what the operator makes of it: %s", fresh.Cluster, fresh.Problem)
}

func neverCameUp(fresh timeline.Freshness) string {
	return fmt.Sprintf("the fresh twin of %s never came up: %s", fresh.Cluster, fresh.NotUp)
}

func unconfirmed(fresh timeline.Freshness) string {
	return fmt.Sprintf("%s differs from its fresh twin, but no second twin came up to tell whether that is noise", fresh.Cluster)
}

// doubtTwins adds a doubt for each cluster whose twin does not show that the operator works.
func doubtTwins(t *timeline.Timeline, f *findings) {
	compared := timeline.CompareTwins(t)
	if len(compared) == 0 {
		return
	}
	unrendered := timeline.Unrendered(t)
	for _, fresh := range compared {
		needsTwin := slices.ContainsFunc(unrendered, func(c *timeline.Cluster) bool { return c.UID == fresh.Cluster.UID })
		unmatched := fresh.Unmatched()
		switch {
		case fresh.Problem != "" && needsTwin:
			f.doubt(noTwin(fresh))
		// A twin that is stuck as its cluster is has been rendered all the same.
		case fresh.NotUp != "" && (fresh.Ignored || fresh.ClusterIsUp || unmatched != nil):
			f.doubt(neverCameUp(fresh))
		case unmatched != nil && needsTwin:
			f.doubt(fmt.Sprintf("the fresh twin of %s has no %s, so what the operator makes of that is unknown", fresh.Cluster, strings.Join(unmatched, ", no ")))
		}
	}
}

// twinDebts returns the restarts that the confirmed differences from twins stand for. A twin that
// is stuck where its cluster is up may not have its last template yet, and shows none.
func twinDebts(t *timeline.Timeline) []timeline.Debt {
	var debts []timeline.Debt
	for _, fresh := range timeline.CompareTwins(t) {
		if fresh.Confirmed && (fresh.NotUp == "" || !fresh.ClusterIsUp) {
			debts = append(debts, fresh.Debts()...)
		}
	}
	return debts
}
