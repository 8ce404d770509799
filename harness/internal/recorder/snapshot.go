package recorder

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Snapshot returns a function that has a new journal go on from where this one is now. It gives that journal the events
// after the first few, with the times at which they happened. There must be no twins yet.
func (j *Journal) Snapshot(skipped int) (restore func(*Journal)) {
	events, secrets := j.Trace().Events[skipped:], j.Secrets.Snapshot()
	j.Programs.mu.Lock()
	defer j.Programs.mu.Unlock()
	hidden := maps.Clone(j.Programs.hidden)
	return func(other *Journal) {
		secrets(other.Secrets)
		other.Programs.hidden = maps.Clone(hidden)
		other.mu.Lock()
		defer other.mu.Unlock()
		for _, e := range events {
			other.enter(e)
		}
	}
}

// Snapshot returns a function that starts another watcher, in place of Start, on a copy of this one's control plane.
// That watcher records only what differs from now. It follows each custom resource once Follow is called for it.
func (w *Watcher) Snapshot() (restore func(context.Context, *Watcher) error) {
	var saved []*feed
	for _, f := range w.feeds {
		saved = append(saved, f.copyFor(nil))
	}
	considered := maps.Clone(w.considered)
	return func(ctx context.Context, other *Watcher) error {
		other.feeds, other.considered = map[schema.GroupResource]*feed{}, maps.Clone(considered)
		for _, original := range saved {
			f := original.copyFor(other)
			other.feeds[f.resource.GroupResource()] = f
			if f.custom {
				continue
			}
			if err := f.start(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// copyFor returns a feed that remembers the same, and does not run.
func (f *feed) copyFor(w *Watcher) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return &feed{
		watcher: w, resource: f.resource, selector: f.selector, custom: f.custom, stop: func() {},
		specs: f.specs.clone(), states: maps.Clone(f.states), seen: maps.Clone(f.seen),
	}
}

func (m *specMemory) clone() *specMemory {
	if m == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return &specMemory{resource: m.resource, last: maps.Clone(m.last)}
}
