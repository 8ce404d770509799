package podnet

import (
	"maps"

	clone "github.com/huandu/go-clone/generic"
)

// Snapshot returns a function that has a new network go on from where this one is now. Faults are not carried over.
// It calls saveProduct while the product is not in use. The new network's product must be restored first.
func (n *Network) Snapshot(saveProduct func()) (restore func(*Network)) {
	model, owners := n.model.snapshot(saveProduct), maps.Clone(n.owners)
	n.attempts.mu.Lock()
	defer n.attempts.mu.Unlock()
	answered, waiting := maps.Clone(n.attempts.answered), clone.Clone(n.attempts.waiting)
	return func(other *Network) {
		model(other.model)
		other.owners = maps.Clone(owners)
		other.attempts.answered, other.attempts.waiting = maps.Clone(answered), clone.Clone(waiting)
	}
}

func (m *model) snapshot(saveProduct func()) (restore func(*model)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	saveProduct()
	// Unlike Clone, Slowly keeps two pointers to one value the same.
	directory, ports, sends := clone.Slowly(m.directory), maps.Clone(m.ports), maps.Clone(m.sends)
	// A port leads to this network's product, so the other's is asked for its own.
	for _, p := range directory.pods {
		p.ports = nil
	}
	return func(other *model) {
		other.directory, other.ports, other.sends = clone.Slowly(directory), maps.Clone(ports), maps.Clone(sends)
		for _, c := range other.directory.clusters {
			other.refresh(c, 0, "")
		}
	}
}
