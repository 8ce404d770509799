package fesim

import (
	"fmt"
	"time"
)

// Volume is the folder in which an FE keeps its metadata. The zero value is an empty one that goes with its pod.
// Give each process that mounts the same folder the same Volume.
type Volume struct {
	// Lasting says that it outlives its pod.
	Lasting bool
	// These are nil while it is empty. node is the registration under which it was filled.
	catalog *catalog
	node    *node
}

func (v *Volume) isEmpty() bool { return v.node == nil }

// registration returns the one that an FE's metadata was made under, if that still stands and has the FE's address.
// Otherwise it returns nil. One that was made again after a drop is another.
func (p *Process) registration() *node {
	if p.Meta.isEmpty() || p.Meta.catalog.find(FE, p.address) != p.Meta.node {
		return nil
	}
	return p.Meta.node
}

// admit does what the entrypoint of each new process does, and opens the ports of each FE that has a leader.
func (c *Cluster) admit() {
	for _, p := range c.processes {
		switch {
		case p.admitted, p.Role == FE && !p.works():
		case !p.Meta.isEmpty():
			p.admitted = p.registration() != nil && p.Meta.catalog.hasLeader()
		case c.catalog.hasLeader():
			p.admitted = true
			n := c.catalog.register(p)
			if p.Role == FE {
				p.Meta.catalog, p.Meta.node = c.catalog, n
			}
		}
	}
}

// register returns the registration of a process, which it adds unless there is an old one.
func (c *catalog) register(p *Process) *node {
	n := c.find(p.Role, p.address)
	if n != nil {
		return n
	}
	n = c.add(p.Role, p.address)
	if p.Warehouse != "" {
		n.warehouse = p.Warehouse
		c.addWarehouse(p.Warehouse)
	}
	return n
}

// leaveIfDropped closes the ports of an FE that has been dropped. If it may, it also exits.
func (p *Process) leaveIfDropped(mayExit bool) {
	if p.Role != FE || !p.admitted || p.registration() != nil {
		return
	}
	p.admitted = false
	if mayExit {
		p.exit = "it was dropped from the cluster"
	}
}

// Health is what a probe would find of a process that is in working order.
type Health struct {
	// Reason says why it has exited, or else why it is not ready. It is "" if it is ready.
	Reason string
	Exited bool
	// CatchUp is the cluster's, while the process has replicas that are behind.
	CatchUp time.Duration
}

// Probe returns the health that a process has, or would have if it were up.
func (c *Cluster) Probe(p *Process) Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case p.exit != "":
		return Health{Reason: p.exit, Exited: true}
	case p.Role == FE && !p.admitted:
		return Health{Reason: p.whyWaiting(c.catalog)}
	case p.Role == BE && c.catalog != nil:
		n := c.catalog.find(BE, p.address)
		if n != nil && n.behind {
			return Health{CatchUp: c.CatchUp}
		}
	}
	return Health{}
}

// whyWaiting says what keeps a new FE from opening its ports, or returns "". joinable is the catalog that an empty one would join.
func (p *Process) whyWaiting(joinable *catalog) string {
	meta := p.Meta
	switch {
	case joinable == nil && p.mayFound():
		return ""
	case meta.isEmpty() && !joinable.hasLeader():
		return "it has no metadata, and no leader answers"
	case meta.isEmpty():
		return ""
	case meta.node.address != p.address:
		return "its metadata is that of an FE with another address"
	case p.registration() == nil:
		return "it was dropped from the cluster and kept its metadata, so it does not register again"
	case meta.catalog.leader == nil:
		return fmt.Sprintf("it waits for a leader, which needs %d of the %d registered followers to be running", meta.catalog.majority(), meta.catalog.voters())
	}
	return ""
}
