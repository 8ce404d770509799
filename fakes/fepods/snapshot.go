package fepods

import (
	"time"

	clone "github.com/huandu/go-clone/generic"
)

// Snapshot returns a function that has a new fleet go on from where f is now, on a copy of its control plane.
// Faults are not carried over.
func Snapshot(f *Fleet) (restore func(*Fleet)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved := f.copyOn(nil)
	return func(other *Fleet) { other.memory = saved.copyOn(other.Now) }
}

// copyOn returns a deep copy whose clusters count on another clock.
func (m memory) copyOn(now func() time.Time) memory {
	// Unlike Clone, Slowly keeps two pointers to one value the same.
	copied := clone.Slowly(m)
	for _, db := range copied.databases {
		db.Now = now
	}
	// A pod may still point to a cluster that has been forgotten.
	for _, p := range copied.pods {
		if p.database != nil {
			p.database.Now = now
		}
	}
	return copied
}
