package timeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Freshness is what the twins of one cluster show.
type Freshness struct {
	Cluster *Cluster
	// Event is the number of the event that holds the twin.
	Event int
	// Problem, if not "", says why the twin shows nothing. That is not the operator's fault.
	Problem string
	// NotUp, if not "", says what the twin lacks. Ignored says that the operator made no workload or pod of it.
	NotUp   string
	Ignored bool
	// ShouldBeUp says that the same resource has been up, and ClusterIsUp that the cluster is up in the end.
	ShouldBeUp, ClusterIsUp bool

	// Differences are those that are not known to be noise. They may yet be, unless Confirmed says that a second twin was compared.
	Differences []Difference
	Confirmed   bool
	// Unloaded are the changes that the operator made to config without a new digest in the template, where that digest
	// is noise. The twin cannot show whether the digest covers them, and so whether they are an owed restart.
	Unloaded []Cause
}

// Difference is how one workload or bare pod differs from its twin.
type Difference struct {
	// Object reads like "StatefulSet sr-fe".
	Object string
	// OnlyInCluster and OnlyInTwin say that the other side has no such object.
	OnlyInCluster, OnlyInTwin bool
	// Causes lead from the cluster to the twin.
	Causes []Cause
	// Debts are the restarts that it would take to remove them.
	Debts []Debt
}

// Debts returns the restarts that the differences stand for.
func (f Freshness) Debts() []Debt {
	var debts []Debt
	for _, d := range f.Differences {
		debts = append(debts, d.Debts...)
	}
	return debts
}

// Unmatched names the cluster's workloads and bare pods that the twin does not have.
func (f Freshness) Unmatched() []string {
	var names []string
	for _, d := range f.Differences {
		if d.OnlyInCluster {
			names = append(names, d.Object)
		}
	}
	return names
}

// A twin is the copy of one cluster.
type twin struct {
	record *trace.Twin
	pair   trace.TwinPair
	event  int
	// copied is nil if the copy does not exist.
	copied *Cluster
}

func (w twin) isRendered() bool { return w.copied != nil && len(w.copied.Units) > 0 }

// twinsIn returns the copies in a record, by the UID of the cluster for which each stands.
func twinsIn(t *Timeline, record *trace.Twin, event int) map[string]twin {
	copies := map[string]*Cluster{}
	for _, c := range FinalClusters(snapshot(t, record.Objects)) {
		copies[c.UID] = c
	}
	twins := map[string]twin{}
	for _, pair := range record.Pairs {
		twins[pair.Cluster] = twin{record: record, pair: pair, event: event, copied: copies[pair.Copy]}
	}
	return twins
}

// TwinIsUp reports whether each copy in a record has all its pods ready, and as many workloads and bare pods as its cluster.
func TwinIsUp(record *trace.Twin, clusters []*Cluster) bool {
	twins := twinsIn(clusters[0].t, record, 0)
	return !slices.ContainsFunc(clusters, func(c *Cluster) bool {
		copied := twins[c.UID].copied
		return copied == nil || len(copied.Units) < len(c.Units) || copied.shortfalls() != nil
	})
}

// CompareTwins returns what the twins show of each cluster that has one, oldest cluster first.
func CompareTwins(t *Timeline) []Freshness {
	if t.freshness != nil {
		return t.freshness
	}
	twins := map[string][]twin{}
	for _, e := range t.Events {
		if e.Twin == nil {
			continue
		}
		for uid, w := range twinsIn(t, e.Twin, e.Seq) {
			twins[uid] = append(twins[uid], w)
		}
	}
	t.freshness = []Freshness{}
	if len(twins) == 0 {
		return t.freshness
	}
	rendered, nodes := findRenderings(t), nodesOf(t)
	for _, c := range FinalClusters(t) {
		if twins[c.UID] != nil {
			t.freshness = append(t.freshness, judgeTwins(c, twins[c.UID], rendered, nodes))
		}
	}
	return t.freshness
}

// judgeTwins passes over the twins that were ignored or had a problem, unless all did. The operator may not serve their namespace.
func judgeTwins(c *Cluster, twins []twin, rendered renderings, nodes []string) Freshness {
	index := slices.IndexFunc(twins, func(w twin) bool { return w.isRendered() && w.record.Problem == "" })
	if index < 0 {
		index = len(twins) - 1
	}
	first := twins[index]
	f := Freshness{Cluster: c, Event: first.event, Problem: first.record.Problem, ClusterIsUp: c.shortfalls() == nil}
	f.ShouldBeUp = f.ClusterIsUp || c.keptItsSpec()
	if f.Problem != "" {
		return f
	}
	f.Ignored = !first.isRendered() && len(c.Units) > 0
	f.NotUp = whyNotUp(first, f.Ignored)
	if f.Ignored || first.copied == nil {
		return f
	}
	second := first
	for _, later := range twins[index+1:] {
		// All that a stuck twin lacks would be taken for noise.
		gotAsFar := later.copied != nil && len(later.copied.Units) == len(first.copied.Units) && (f.NotUp != "" || later.copied.shortfalls() == nil)
		if later.record.Problem == "" && gotAsFar {
			second, f.Confirmed = later, true
		}
	}
	compared := newComparison(c, first, second, rendered, nodes)
	f.Differences, f.Unloaded = compared.differences(), compared.unloadedConfig()
	return f
}

// whyNotUp returns "" for a twin that is up.
func whyNotUp(w twin, ignored bool) string {
	var reason string
	switch {
	case w.copied == nil:
		reason = "it was deleted"
	case ignored:
		reason = w.record.By + " made no workload or pod for it"
	default:
		reason = cmp.Or(w.copied.shortfalls()...)
	}
	if refused := w.record.Refused; refused != nil && reason != "" {
		reason += fmt.Sprintf("; %s was refused (%d) to %s %s: %s", refused.By, refused.Code, refused.Verb, refused.Resource, refused.Message)
	}
	return reason
}

// keptItsSpec reports whether the cluster dates from the setup, which ends with every cluster up, and neither the scenario nor a chart has changed its spec since.
func (c *Cluster) keptItsSpec() bool {
	for i, v := range c.Versions {
		if v.At >= c.t.Start && (i == 0 || StatesIntent(v.By) && !bytes.Equal(v.Spec, c.Versions[i-1].Spec)) {
			return false
		}
	}
	return true
}
