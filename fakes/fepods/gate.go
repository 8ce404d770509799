package fepods

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/fakes/kubelet"
)

// Probe tells a kubelet the health of the process in a running pod. It is for a fleet that is Probed.
func (f *Fleet) Probe(state *corev1.Pod) kubelet.Health {
	f.mu.Lock()
	defer f.mu.Unlock()
	container, status := runningContainer(state)
	if container == nil {
		return kubelet.Health{}
	}
	p := f.pods[client.ObjectKeyFromObject(state)]
	if p == nil || p.containerID != status.ContainerID {
		return kubelet.Health{Reason: "it is starting"}
	}
	found := p.database.Probe(p.process)
	health := kubelet.Health{Reason: found.Reason, CatchUp: found.CatchUp}
	if found.Exited {
		health.Exited = container.Name
	}
	return health
}

// Pending returns what the clusters would do next by themselves: elect a leader, found a cluster, or finish a drain.
// Call it whenever all has settled, since it also starts and finishes catch-ups. wait is how long it is until the clock alone changes something, or 0.
func (f *Fleet) Pending(ctx context.Context) (pending []kubelet.Transition, wait time.Duration, err error) {
	f.mu.Lock()
	databases := maps.Clone(f.databases)
	f.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		db := databases[name]
		if db.StartCatchUps() {
			err := f.changing(db, db.FinishCatchUps)(ctx)
			if err != nil {
				return nil, 0, err
			}
		}
		if next := db.NextDeadline(); next > 0 && (wait == 0 || next < wait) {
			wait = next
		}
		if verb, take := db.Pending(); take != nil {
			pending = append(pending, kubelet.Transition{Verb: verb, Name: name, Make: f.changing(db, take)})
		}
		if db.Draining() {
			pending = append(pending, kubelet.Transition{Verb: "draining BEs of", Name: name, Make: f.changing(db, db.Drain)})
		}
	}
	return pending, wait, nil
}

// Drains returns, by cluster, a function that finishes the decommissioning which is under way there. Pending has those too.
func (f *Fleet) Drains() map[string]func(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	drains := map[string]func(context.Context) error{}
	for name, db := range f.databases {
		if db.Draining() {
			drains[name] = f.changing(db, db.Drain)
		}
	}
	return drains
}

// changing returns a function that makes a change to a cluster, and reports it in order with the changes of its pods.
func (f *Fleet) changing(db *database, change func()) func(context.Context) error {
	return func(ctx context.Context) error {
		return f.atRevision(ctx, db, func(rev int64) {
			change()
			f.reportChanges(db, rev, "")
		})
	}
}

// Lead makes the FE in a pod the leader of its cluster.
func (f *Fleet) Lead(ctx context.Context, name types.NamespacedName) error {
	f.mu.Lock()
	p := f.pods[name]
	if p == nil || p.gone || !p.isFE() {
		f.mu.Unlock()
		return errors.New("no FE runs in a pod of that name")
	}
	at := p.endpoint()
	f.mu.Unlock()
	var refusal error
	err := f.changing(at.database, func() { refusal = at.database.Lead(at.process) })(ctx)
	return errors.Join(err, refusal)
}
