package fesim

import "strconv"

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
	targets := c.filter(func(n *node) bool { return n.takesTablets() && n.answers() })
	if c.leader == nil || len(targets) < c.replication {
		return nil
	}
	return c.filter(func(n *node) bool { return n.draining })
}

// Draining reports whether Drain would do anything.
func (c *Cluster) Draining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.catalog != nil && len(c.catalog.drainable()) > 0
}

// Drain finishes each decommissioning: the BE's tablets move away, and its registration is removed.
func (c *Cluster) Drain() {
	c.change(func() {
		for _, cat := range c.catalogs() {
			for _, n := range cat.drainable() {
				cat.remove(n)
			}
		}
	})
}

// tabletsOn counts the tablets that have a replica on a node that matches.
func (c *catalog) tabletsOn(match func(*node) bool) int {
	replicas := 0
	for _, n := range c.filter(match) {
		replicas += n.tablets
	}
	return min(replicas, tablets)
}

// beingRepaired counts the tablets that are catching up. Those of a BE that is down wait for it to come back.
func (c *catalog) beingRepaired() int {
	return c.tabletsOn(func(n *node) bool { return n.behind && n.answers() })
}

func (e executor) showBalance(_ []string) (*Table, error) {
	repairing := strconv.Itoa(e.catalog.beingRepaired())
	backends := strconv.Itoa(len(e.catalog.filter((*node).takesTablets)))
	return &Table{Columns: []string{"Item", "Number"}, Rows: [][]string{
		{"cluster_load_stat", "1"}, {"working_slots", backends}, {"sched_stat", "1"}, {"priority_repair", "0"},
		{"pending_tablets", "0"}, {"running_tablets", repairing}, {"history_tablets", "0"}, {"all_tablets", repairing},
	}}, nil
}

// showStatistic has a row for the one database, and one with the totals.
func (e executor) showStatistic(_ []string) (*Table, error) {
	unhealthy := e.catalog.tabletsOn(func(n *node) bool { return n.behind || !n.seemsAlive(e.cluster.Now) })
	var counts []string
	for _, count := range []int{1, 1, 1, tablets, tablets * e.catalog.replication, unhealthy, 0, e.catalog.beingRepaired(), 0} {
		counts = append(counts, strconv.Itoa(count))
	}
	return &Table{
		Columns: []string{
			"DbId", "DbName", "TableNum", "PartitionNum", "IndexNum", "TabletNum", "ReplicaNum",
			"UnhealthyTabletNum", "InconsistentTabletNum", "CloningTabletNum", "ErrorStateTabletNum",
		},
		Rows: [][]string{append([]string{"10000", "db"}, counts...), append([]string{"Total", "1"}, counts...)},
	}, nil
}
