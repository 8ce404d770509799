package fesim

// A shared-nothing cluster holds one table of this many tablets. Each has a replica on every BE, up to three.
const (
	tablets        = 12
	maxReplication = 3
)

// keeps reports whether a node can be given tablets.
func (n *node) keeps() bool { return n.role == BE && n.last != nil && !n.draining }

// spreadTablets balances at once. A draining BE keeps what it has until Drain.
func (c *Cluster) spreadTablets() {
	keepers := c.filter((*node).keeps)
	if c.sharedData || keepers == nil {
		return
	}
	c.replication = max(c.replication, min(len(keepers), maxReplication))
	replicas := tablets * c.replication
	for _, n := range c.filter(func(n *node) bool { return n.draining }) {
		replicas -= n.tablets
	}
	for i, n := range keepers {
		n.tablets = min(tablets, (replicas+i)/len(keepers))
	}
}

// Draining reports whether Drain would do anything.
func (c *Cluster) Draining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.drainable() != nil
}

// Drain finishes each decommissioning: the tablets move, and the BE's row goes.
func (c *Cluster) Drain() {
	c.change(func() {
		for _, n := range c.drainable() {
			c.remove(n)
		}
	})
}

func (c *Cluster) drainable() []*node {
	if c.leader == nil || len(c.filter(func(n *node) bool { return n.keeps() && n.alive() })) < c.replication {
		return nil
	}
	return c.filter(func(n *node) bool { return n.draining })
}
