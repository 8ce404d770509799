package fesim

// A shared-nothing cluster holds one table of this many tablets. Each has a replica on every BE, up to three.
const (
	tablets        = 12
	maxReplication = 3
)

// takesTablets reports whether a node can be given tablets.
func (n *node) takesTablets() bool { return n.role == BE && n.process != nil && !n.draining }

// spreadTablets balances the tablets at once. A draining BE keeps its tablets until Drain is called.
func (c *catalog) spreadTablets() {
	backends := c.filter((*node).takesTablets)
	if c.sharedData || len(backends) == 0 {
		return
	}
	c.replication = max(c.replication, min(len(backends), maxReplication))
	replicas := tablets * c.replication
	for _, n := range c.filter(func(n *node) bool { return n.draining }) {
		replicas -= n.tablets
	}
	for i, n := range backends {
		n.tablets = min(tablets, (replicas+i)/len(backends))
	}
}

// drainable returns the draining BEs, provided that there is a leader and enough other BEs to take their tablets.
func (c *catalog) drainable() []*node {
	targets := c.filter(func(n *node) bool { return n.takesTablets() && n.alive() })
	if c.leader == nil || len(targets) < c.replication {
		return nil
	}
	return c.filter(func(n *node) bool { return n.draining })
}
