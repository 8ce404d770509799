package fesim

import (
	"cmp"
	"net"
	"slices"
	"time"
)

const defaultWarehouse = "default_warehouse"

// A node is the registration of one FE, BE or CN. It stays when its process stops.
type node struct {
	id                       int
	role, address, warehouse string
	observer, draining       bool
	tablets                  int
	added                    time.Time
	// process is the latest process that sent a heartbeat from this address, or nil.
	process *Process
}

func (n *node) host() string {
	host, _, _ := net.SplitHostPort(n.address)
	return host
}

func (n *node) alive() bool { return n.process != nil && n.process.up }

func (n *node) votes() bool { return n.role == FE && !n.observer }

// A catalog is the metadata that the FEs replicate among themselves. The lock of its Cluster guards it.
type catalog struct {
	nodes  []*node
	leader *node
	// lastID is 0 until the cluster has been founded.
	lastID     int
	journal    int
	sharedData bool
	warehouses []string
	// replication is the number of replicas that each tablet should have.
	replication int
	// password is nil until root's password has been set.
	password *string
}

func (c *catalog) add(role, address string) *node {
	c.lastID = cmp.Or(c.lastID, 10000) + 1
	c.journal++
	n := &node{id: c.lastID, role: role, address: address, warehouse: defaultWarehouse, added: time.Now()}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *catalog) remove(n *node) {
	c.journal++
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
}

func (c *catalog) find(role, address string) *node {
	for _, n := range c.nodes {
		if n.role == role && n.address == address {
			return n
		}
	}
	return nil
}

func (c *catalog) filter(match func(*node) bool) (found []*node) {
	for _, n := range c.nodes {
		if match(n) {
			found = append(found, n)
		}
	}
	return found
}

// elect keeps a leader that is up, and otherwise picks the first live follower by name.
// There is no leader unless a majority of the followers is up.
func (c *catalog) elect() {
	voters := c.filter((*node).votes)
	live := c.filter(func(n *node) bool { return n.votes() && n.alive() })
	if 2*len(live) <= len(voters) {
		c.leader = nil
	} else if !slices.Contains(live, c.leader) {
		c.leader = slices.MinFunc(live, func(a, b *node) int { return cmp.Compare(a.address, b.address) })
	}
}

func (c *catalog) hasWarehouse(name string) bool {
	return name == defaultWarehouse || slices.Contains(c.warehouses, name)
}

func (c *catalog) addWarehouse(name string) {
	if !c.hasWarehouse(name) {
		c.warehouses = append(c.warehouses, name)
	}
}

// dropWarehouse removes a warehouse together with its nodes.
func (c *catalog) dropWarehouse(name string) {
	c.warehouses = slices.DeleteFunc(c.warehouses, func(other string) bool { return other == name })
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool { return n.warehouse == name })
}
