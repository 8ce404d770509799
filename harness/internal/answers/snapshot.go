package answers

// Snapshot returns a function that has a new model of the same profile go on from where this one is now.
func (m *Model) Snapshot() (restore func(*Model)) {
	saved := map[string]memory{}
	// A call replaces the map of variables and never writes to it, so models can share one.
	for uid, remembered := range m.clusters {
		saved[uid] = *remembered
	}
	return func(other *Model) {
		for uid, remembered := range saved {
			other.clusters[uid] = &remembered
		}
	}
}

// Edits counts the calls that have changed a variable. The trace does not show which did. It is safe for concurrent use.
func (m *Model) Edits() int64 { return m.edits.Load() }
