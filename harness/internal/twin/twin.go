// Package twin has the operator make clusters anew, from copies of their resources, and records what it makes of them.
// Package timeline compares the two. See docs/twins.md.
package twin

import (
	"context"
	"fmt"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/history"
	"github.com/rolldrill/rolldrill/harness/internal/kube"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Config is all that Make knows of a run.
type Config struct {
	Clients *kube.Clients
	Journal *recorder.Journal
	History *history.History
	// Kinds are the custom kinds that are served.
	Kinds    []kube.Kind
	Operator Operator
	// PausePath leads to the profile's pause switch in a resource.
	PausePath []string

	// All asks for a twin of every cluster, and for every difference to be confirmed. Otherwise only the clusters
	// that the operator has not been seen to render get one.
	All bool

	// Settle returns when the twins have come to rest.
	Settle   func(context.Context) error
	Progress func(string)
}

// Operator is the one that is running.
type Operator struct {
	// Name is how the trace knows it. Namespace and ServiceAccount say whose rights it has.
	Name, Namespace, ServiceAccount string
	Watches                         []*request.RequestInfo
}

// A maker makes the twins of one run.
type maker struct {
	Config
	// beside has the UIDs of the clusters whose twins must be in the cluster's own namespace.
	beside map[string]bool
	made   []*twin
	inputs inputReader
	// rights has the answers to the questions about the operator's rights.
	rights map[authorizationv1.ResourceAttributes]bool
	// marks and ports count those that have been tried.
	marks, ports int
}

// Make makes the twins that can change a verdict, and records them. It leaves them running.
func Make(ctx context.Context, config Config) error {
	m := &maker{
		Config: config, beside: map[string]bool{}, rights: map[authorizationv1.ResourceAttributes]bool{},
		inputs: inputReader{clients: config.Clients, kinds: config.Kinds},
	}
	defer m.retire()

	clusters := timeline.Unrendered(m.History.Timeline())
	if m.All {
		clusters = timeline.FinalClusters(m.History.Timeline())
	}
	if err := m.round(ctx, clusters, false); err != nil {
		return err
	}
	// Neither its watches nor its rights show that an operator polls one namespace, or filters them by name.
	clusters = m.clustersWhere(m.failedInNewNamespace)
	for _, c := range clusters {
		m.beside[c.UID] = true
	}
	if err := m.round(ctx, clusters, false); err != nil {
		return err
	}
	return m.round(ctx, m.clustersWhere(m.needsSecond), true)
}

func (m *maker) clustersWhere(holds func(timeline.Freshness) bool) []*timeline.Cluster {
	var clusters []*timeline.Cluster
	for _, f := range timeline.CompareTwins(m.History.Timeline()) {
		if holds(f) {
			clusters = append(clusters, f.Cluster)
		}
	}
	return clusters
}

// failedInNewNamespace reports whether a twin may have failed only because it was in a new namespace.
func (m *maker) failedInNewNamespace(f timeline.Freshness) bool {
	return (f.Ignored || f.Problem != "") && f.Cluster.Namespace != "" && !m.beside[f.Cluster.UID]
}

// needsSecond reports whether a verdict or the advice depends on differences that may be noise.
func (m *maker) needsSecond(f timeline.Freshness) bool {
	return (m.All && f.Differences != nil) || f.Debts() != nil || (f.NotUp == "" && f.Unmatched() != nil)
}

// round makes one twin for each shape among some clusters, lets them come to rest, and records them.
func (m *maker) round(ctx context.Context, clusters []*timeline.Cluster, second bool) error {
	if len(clusters) == 0 {
		return nil
	}
	twins, err := m.plan(ctx, clusters)
	if err != nil {
		// A release may have made its own kinds unreadable. The run goes on, so that the invariants can say so.
		record := &trace.Twin{By: m.Operator.Name, Problem: "what it needs could not be read: " + err.Error()}
		for _, c := range clusters {
			record.Pairs = append(record.Pairs, trace.TwinPair{Cluster: c.UID})
		}
		m.Journal.Add(trace.Event{Twin: record})
		return context.Cause(ctx)
	}
	if second {
		m.Progress("making a second twin of " + nameClusters(clusters) + ", to tell noise from differences")
		if err := awaitNextSecond(ctx); err != nil {
			return err
		}
	} else {
		m.Progress("making a fresh twin of " + nameClusters(clusters))
	}
	for _, w := range twins {
		m.create(ctx, w)
	}

	m.History.AlsoAwait(func() bool { return !slices.ContainsFunc(twins, m.isComingUp) })
	defer m.History.AlsoAwait(nil)
	if err := m.Settle(ctx); err != nil {
		return fmt.Errorf("the fresh twin of %s: %w", nameClusters(clusters), err)
	}
	for _, w := range twins {
		if err := m.record(ctx, w, second); err != nil {
			return err
		}
	}
	return nil
}

// awaitNextSecond lets the time of day move on, so that no time in a second twin is that in the first.
func awaitNextSecond(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(time.Now().Truncate(time.Second).Add(time.Second))):
		return nil
	}
}

func (m *maker) isComingUp(w *twin) bool {
	record := w.record
	record.Objects = m.objectsOf(w)
	return record.Problem == "" && !timeline.TwinIsUp(&record, w.clusters)
}

func (m *maker) objectsOf(w *twin) []*trace.Object {
	return m.Journal.Live(func(o *trace.Object) bool { return m.Journal.Twins.MarkOf(o.UID) == w.mark })
}

func (m *maker) retire() {
	for _, w := range m.made {
		m.Journal.Twins.Retire(w.mark)
	}
}

func nameClusters(clusters []*timeline.Cluster) string {
	var names []string
	for _, c := range clusters {
		names = append(names, c.String())
	}
	return doubt.NameSome(names)
}
