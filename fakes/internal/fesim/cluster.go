// Package fesim simulates the frontends of one StarRocks cluster: who is registered, who leads, and
// what each FE answers over MySQL and HTTP. Nothing in it happens with the passing of time.
package fesim

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
)

// The roles of a process.
const (
	FE = "fe"
	BE = "be"
	CN = "cn"
)

const defaultWarehouse = "default_warehouse"

// Process is one run of an FE, BE or CN.
type Process struct {
	Role, Host string
	Version    *semver.Version
	// Conf is its config file.
	Conf map[string]string
	// Warehouse is the one that a CN joins, if not the default.
	Warehouse string
	// Founder marks the FE that founds a cluster if there is none.
	Founder bool

	up bool
	// entered says that its entrypoint has registered it, which it does once. Only then does an FE open its ports.
	entered  bool
	started  time.Time
	settings map[string]string
}

var defaultPorts = map[string]string{
	"edit_log_port": "9010", "http_port": "8030", "query_port": "9030", "rpc_port": "9020",
	"heartbeat_service_port": "9050", "be_port": "9060", "be_http_port": "8040", "brpc_port": "8060", "starlet_port": "9070",
}

// Port returns the port that a key of the config file stands for.
func (p *Process) Port(key string) string { return cmp.Or(p.Conf[key], defaultPorts[key]) }

func (p *Process) address() string {
	if p.Role == FE {
		return net.JoinHostPort(p.Host, p.Port("edit_log_port"))
	}
	return net.JoinHostPort(p.Host, p.Port("heartbeat_service_port"))
}

func (p *Process) since(release string) bool {
	return !p.Version.LessThan(semver.MustParse(release))
}

// A node is a row of the cluster's metadata. It outlives its processes.
type node struct {
	id                       int
	role, address, warehouse string
	observer, draining       bool
	tablets                  int
	added                    time.Time
	// last is the latest process that the leader has heard from, or nil.
	last *Process
}

func (n *node) host() string {
	host, _, _ := net.SplitHostPort(n.address)
	return host
}

func (n *node) alive() bool { return n.last != nil && n.last.up }

func (n *node) votes() bool { return n.role == FE && !n.observer }

// Cluster is safe for concurrent use. The zero value has no process yet.
type Cluster struct {
	mu         sync.Mutex
	processes  []*Process
	nodes      []*node
	leader     *node
	lastID     int
	journal    int
	sharedData bool
	warehouses []string
	// replication is the number of replicas that each tablet should have.
	replication int
	password    *string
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
	return p.Role == FE && p.up && p.entered && c.find(FE, p.address()) != nil
}

// SeedPassword sets root's password, unless one has been set.
func (c *Cluster) SeedPassword(password string) {
	c.change(func() { c.password = cmp.Or(c.password, &password) })
}

// Password returns root's.
func (c *Cluster) Password() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *cmp.Or(c.password, new(""))
}

func (c *Cluster) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.converge()
}

// converge does all that heartbeats, elections and entrypoints would.
func (c *Cluster) converge() {
	for _, p := range c.processes {
		if p.Role == FE && p.Founder && p.up && c.lastID == 0 {
			c.sharedData = p.Conf["run_mode"] == "shared_data"
			c.add(FE, p.address())
		}
	}
	c.hear()
	c.elect()
	for _, p := range c.processes {
		if p.entered || c.leader == nil || p.Role == FE && !p.up {
			continue
		}
		if p.entered = true; c.find(p.Role, p.address()) == nil {
			n := c.add(p.Role, p.address())
			if p.Warehouse != "" {
				n.warehouse = p.Warehouse
				c.addWarehouse(p.Warehouse)
			}
		}
	}
	c.hear()
	c.spreadTablets()
}

func (c *Cluster) hear() {
	for _, p := range c.processes {
		if n := c.find(p.Role, p.address()); n != nil && p.up {
			n.last = p
		}
	}
}

// elect keeps a leader that is up. Otherwise the first live follower by name wins, if a majority is up.
func (c *Cluster) elect() {
	voters := c.filter((*node).votes)
	live := slices.DeleteFunc(slices.Clone(voters), func(n *node) bool { return !n.alive() })
	if 2*len(live) <= len(voters) {
		c.leader = nil
	} else if !slices.Contains(live, c.leader) {
		c.leader = slices.MinFunc(live, func(a, b *node) int { return cmp.Compare(a.address, b.address) })
	}
}

func (c *Cluster) add(role, address string) *node {
	c.lastID, c.journal = cmp.Or(c.lastID, 10000)+1, c.journal+1
	n := &node{id: c.lastID, role: role, address: address, warehouse: defaultWarehouse, added: time.Now()}
	c.nodes = append(c.nodes, n)
	return n
}

func (c *Cluster) remove(n *node) {
	c.journal++
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
}

func (c *Cluster) find(role, address string) *node {
	if found := c.filter(func(n *node) bool { return n.role == role && n.address == address }); found != nil {
		return found[0]
	}
	return nil
}

func (c *Cluster) filter(match func(*node) bool) (found []*node) {
	for _, n := range c.nodes {
		if match(n) {
			found = append(found, n)
		}
	}
	return found
}

// Member is what the cluster holds true of one host.
type Member struct {
	Registered, Voter, Leader, Alive bool
	Tablets                          int
	// Settings are a running FE's mutable ones, and Configured those of them that its fe.conf sets.
	Settings, Configured map[string]string
}

// Members returns, by host, each that is registered or running.
func (c *Cluster) Members() map[string]Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	members := map[string]Member{}
	for _, p := range c.processes {
		members[p.Host] = Member{Settings: maps.Clone(p.settings), Configured: configured(p)}
	}
	for _, n := range c.nodes {
		m := members[n.host()]
		m.Registered, m.Voter, m.Leader, m.Alive, m.Tablets = true, n.votes(), n == c.leader, n.alive(), n.tablets
		members[n.host()] = m
	}
	return members
}
