package workload

// Snapshot returns a function that has a new Set go on from where this one is now, on a copy of its control plane.
func (s *Set) Snapshot() (restore func(*Set)) {
	// A definition is never written to, so sets can share one.
	var saved []workload
	for _, w := range s.all {
		saved = append(saved, workload{w.definition, w.release, w.pod.DeepCopy()})
	}
	lastAddress := s.lastAddress
	return func(other *Set) {
		for _, w := range saved {
			w.pod = w.pod.DeepCopy()
			other.all = append(other.all, &w)
		}
		other.lastAddress = lastAddress
	}
}
