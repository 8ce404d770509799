// Package fesim simulates the frontends of one StarRocks cluster: who is registered, who leads, and
// what each FE answers over MySQL and HTTP. Nothing in it happens with the passing of time.
package fesim

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Cluster holds the running processes and the metadata that they share. It is safe for concurrent use.
// The zero value has no process yet.
type Cluster struct {
	mu        sync.Mutex
	processes []*Process
	catalog   catalog
}

// Start adds a process that is not up yet. A BE or CN registers as soon as there is a leader, an FE once it is also up.
func (c *Cluster) Start(p *Process) {
	c.change(func() {
		p.started = time.Now()
		if p.Role == FE {
			p.settings = bootSettings(p)
		}
		c.processes = append(c.processes, p)
	})
}

// SetUp makes a process answer, or stop answering.
func (c *Cluster) SetUp(p *Process, up bool) { c.change(func() { p.up = up }) }

// Stop ends a process. Its registration stays.
func (c *Cluster) Stop(p *Process) {
	c.change(func() {
		p.up = false
		c.processes = slices.DeleteFunc(c.processes, func(other *Process) bool { return other == p })
	})
}

// Serves reports whether an FE has its ports open.
func (c *Cluster) Serves(p *Process) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.serves(p)
}

func (c *Cluster) serves(p *Process) bool {
	return p.Role == FE && p.up && p.registered && c.catalog.find(FE, p.address()) != nil
}

// SeedPassword sets root's password, unless one has been set.
func (c *Cluster) SeedPassword(password string) {
	c.change(func() {
		if c.catalog.password == nil {
			c.catalog.password = &password
		}
	})
}

// Password returns root's password.
func (c *Cluster) Password() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catalog.password == nil {
		return ""
	}
	return *c.catalog.password
}

// Draining reports whether Drain would do anything.
func (c *Cluster) Draining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.catalog.drainable()) > 0
}

// Drain finishes each decommissioning: the BE's tablets move away, and its registration is removed.
func (c *Cluster) Drain() {
	c.change(func() {
		for _, n := range c.catalog.drainable() {
			c.catalog.remove(n)
		}
	})
}

func (c *Cluster) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.converge()
}

// converge does at once what heartbeats, elections and entrypoints would do over time.
func (c *Cluster) converge() {
	c.bootstrap()
	c.recordHeartbeats()
	c.catalog.elect()
	if c.catalog.leader != nil {
		c.registerProcesses()
	}
	c.recordHeartbeats()
	c.catalog.spreadTablets()
}

// bootstrap lets the first founder that is up found the cluster.
func (c *Cluster) bootstrap() {
	if c.catalog.lastID != 0 {
		return
	}
	for _, p := range c.processes {
		if p.Role == FE && p.Founder && p.up {
			c.catalog.sharedData = p.Conf["run_mode"] == "shared_data"
			c.catalog.add(FE, p.address())
			return
		}
	}
}

// registerProcesses does what the entrypoint of each new process does.
func (c *Cluster) registerProcesses() {
	for _, p := range c.processes {
		if p.registered || (p.Role == FE && !p.up) {
			continue
		}
		p.registered = true
		if c.catalog.find(p.Role, p.address()) != nil {
			continue
		}
		n := c.catalog.add(p.Role, p.address())
		if p.Warehouse != "" {
			n.warehouse = p.Warehouse
			c.catalog.addWarehouse(p.Warehouse)
		}
	}
}

func (c *Cluster) recordHeartbeats() {
	for _, p := range c.processes {
		n := c.catalog.find(p.Role, p.address())
		if n != nil && p.up {
			n.process = p
		}
	}
}

// Member is the state of one host, as the cluster sees it.
type Member struct {
	Registered, Voter, Leader, Alive bool
	Tablets                          int
	// Settings holds the mutable settings of a running FE, and Configured those of them that its fe.conf sets.
	Settings, Configured map[string]string
}

// Members returns the state of each host that is registered or running.
func (c *Cluster) Members() map[string]Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	members := map[string]Member{}
	for _, p := range c.processes {
		members[p.Host] = Member{Settings: maps.Clone(p.settings), Configured: configured(p)}
	}
	for _, n := range c.catalog.nodes {
		m := members[n.host()]
		m.Registered = true
		m.Voter = n.votes()
		m.Leader = n == c.catalog.leader
		m.Alive = n.alive()
		m.Tablets = n.tablets
		members[n.host()] = m
	}
	return members
}
