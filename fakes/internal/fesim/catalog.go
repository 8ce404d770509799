package fesim

import (
	"math"
	"math/rand/v2"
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
	// process is the latest process that answered a heartbeat at this address, or nil. lost is nil until it has stopped.
	process *Process
	lost    *loss
	// behind says that its replicas have missed writes. caughtUp is when that ends, or zero if it has not begun to catch up.
	behind   bool
	caughtUp time.Time
}

func (n *node) host() string {
	host, _, _ := net.SplitHostPort(n.address)
	return host
}

func (n *node) answers() bool { return n.process != nil && n.lost == nil }

func (n *node) votes() bool { return n.role == FE && !n.observer }

// A catalog is the metadata that the FEs replicate among themselves. The lock of its Cluster guards it.
type catalog struct {
	// id is the cluster id. It is drawn at the founding.
	id         int
	nodes      []*node
	leader     *node
	lastID     int
	journal    int
	sharedData bool
	warehouses []string
	// replication is the number of replicas that each tablet should have.
	replication int
}

func newCatalog(sharedData bool) *catalog {
	return &catalog{id: 1 + rand.IntN(math.MaxInt32), lastID: 10000, sharedData: sharedData}
}

func (c *catalog) add(role, address string) *node {
	c.lastID++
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

// hasLeader is false for nil, which stands for a cluster that has not been founded.
func (c *catalog) hasLeader() bool { return c != nil && c.leader != nil }

func (c *catalog) voters() int { return len(c.filter((*node).votes)) }

// majority is how many of the registered followers a leader needs.
func (c *catalog) majority() int { return c.voters()/2 + 1 }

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
