// Package fesim simulates the frontends of one StarRocks cluster: who is registered, who leads, and
// what each FE answers over MySQL and HTTP. It has no timer of its own. docs/starrocks.md names the
// upstream file that each behaviour follows.
package fesim

import (
	"slices"
	"sync"
	"time"
)

// Cluster holds the processes that name one FE Service. It is safe for concurrent use.
// The zero value has no process yet. Set the exported fields before use.
type Cluster struct {
	// Now is the clock on which heartbeats and CatchUp count. Without one, a missed heartbeat shows at once.
	Now func() time.Time
	// CatchUp is how long the replicas of a BE that was down stay behind once it is back. It needs Now.
	CatchUp time.Duration
	// Supervised says that the caller restarts what has exited, and takes each Pending step.
	// Without it no process exits, and those steps happen at once.
	Supervised bool
	// Real says that real FEs answer. The simulator is not told what they have done, so it takes each that is up to serve.
	Real bool

	mu        sync.Mutex
	processes []*Process
	// catalog is the one that new processes join, or nil. An FE may hold another on its volume.
	catalog *catalog
	// password is nil until root's password has been set.
	password *string
}

// Start adds a process that is not up yet. A BE or CN registers as soon as there is a leader, an FE once it is also up.
func (c *Cluster) Start(p *Process) {
	c.change(func() {
		p.address = p.ownAddress()
		p.started = time.Now()
		if p.Role == FE {
			p.settings = bootSettings(p)
		}
		if p.Meta == nil {
			p.Meta = &Volume{}
		}
		if c.catalog == nil {
			c.catalog = p.Meta.catalog
		}
		c.processes = append(c.processes, p)
	})
}

// SetUp says whether a process is in working order. An FE that is may still be waiting for a leader.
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
	return p.serves() || (c.Real && p.Role == FE && p.up)
}

// SeedPassword sets root's password, unless one has been set.
func (c *Cluster) SeedPassword(password string) {
	c.change(func() {
		if c.password == nil {
			c.password = &password
		}
	})
}

// Password returns root's password.
func (c *Cluster) Password() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.password == nil {
		return ""
	}
	return *c.password
}

func (c *Cluster) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.converge()
}

// converge does at once what entrypoints, failovers and heartbeats would do within seconds.
func (c *Cluster) converge() {
	for _, p := range c.processes {
		p.leaveIfDropped(c.Supervised)
	}
	for _, cat := range c.catalogs() {
		c.failOver(cat)
	}
	// Nobody can miss the very first leader, so there is no reason to hold its founding back.
	if !c.Supervised || c.catalog == nil {
		for step := c.pending(); step.take != nil; step = c.pending() {
			step.take()
		}
	}
	c.admit()
	for _, cat := range c.catalogs() {
		c.recordHeartbeats(cat)
		cat.spreadTablets()
	}
}

// catalogs returns the one that new processes join, and then any other that a running FE holds.
func (c *Cluster) catalogs() []*catalog {
	if c.catalog == nil {
		return nil
	}
	all := []*catalog{c.catalog}
	for _, p := range c.processes {
		if p.Meta.catalog != nil && !slices.Contains(all, p.Meta.catalog) {
			all = append(all, p.Meta.catalog)
		}
	}
	return all
}
