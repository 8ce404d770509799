package fesim

import (
	"cmp"
	"errors"
	"slices"
)

// A step is something that the cluster would do next by itself. The zero value is none.
type step struct {
	verb string
	take func()
}

// Pending returns what a cluster with no leader would do next, such as "electing a leader of", and the function that does it.
// It returns nil if there is nothing. These steps take a real cluster longer than it takes all its pods to start,
// so their outcome must not depend on which pod started first.
func (c *Cluster) Pending() (verb string, take func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.pending()
	if next.take == nil {
		return "", nil
	}
	return next.verb, func() { c.change(next.take) }
}

// pending puts an election before a founding, since the entrypoint of ordinal 0 waits for as long as one may take.
func (c *Cluster) pending() step {
	for _, cat := range c.catalogs() {
		if cat.leader == nil && cat.hasMajority(c.processes) {
			// An FE that comes up while the election is held is too late to stand.
			standing := slices.DeleteFunc(slices.Clone(c.processes), func(p *Process) bool { return !p.works() })
			return step{"electing a leader of", func() {
				if cat.leader == nil {
					cat.elect(standing)
				}
			}}
		}
	}
	if c.catalog.hasLeader() {
		return step{}
	}
	for _, p := range c.processes {
		if p.mayFound() && p.up {
			return step{"founding an empty cluster as", func() { c.found(p) }}
		}
	}
	return step{}
}

// found makes a new cluster, of which an FE is the only member. It does nothing if that FE has stopped or joined since.
func (c *Cluster) found(p *Process) {
	if !p.mayFound() || !p.up {
		return
	}
	c.catalog = newCatalog(p.Conf["run_mode"] == "shared_data")
	p.Meta.catalog = c.catalog
	p.Meta.node = c.catalog.add(FE, p.address)
	c.catalog.elect(c.processes)
}

// runningVoters returns the followers for which one of some processes is up with their metadata, be it ready or not.
func (c *catalog) runningVoters(running []*Process) []*node {
	return c.filter(func(n *node) bool {
		return n.votes() && slices.ContainsFunc(running, func(p *Process) bool { return p.works() && p.registration() == n })
	})
}

func (c *catalog) hasMajority(running []*Process) bool {
	return len(c.runningVoters(running)) >= c.majority()
}

// elect gives the lead to the first running follower by name, if a majority is running.
func (c *catalog) elect(running []*Process) {
	c.leader = nil
	if c.hasMajority(running) {
		c.leader = slices.MinFunc(c.runningVoters(running), func(a, b *node) int { return cmp.Compare(a.address, b.address) })
	}
}

// failOver replaces a leader that is down, and has one exit that has lost its majority.
// If the catalog that new processes join has no leader, they go to one that has.
func (c *Cluster) failOver(cat *catalog) {
	switch {
	case cat.leader == nil:
	case !slices.Contains(cat.runningVoters(c.processes), cat.leader):
		cat.elect(c.processes)
	case !cat.hasMajority(c.processes):
		if c.Supervised {
			cat.leader.process.exit = "it led, and lost its majority"
		}
		cat.leader = nil
	}
	if cat.leader != nil && c.catalog.leader == nil {
		c.catalog = cat
	}
}

// Lead hands the lead to an FE. Nothing restarts for that.
func (c *Cluster) Lead(p *Process) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !p.serves():
		return errors.New("it is not up")
	case !p.Meta.node.votes():
		return errors.New("it is an observer")
	case !p.Meta.catalog.hasMajority(c.processes):
		return errors.New("no majority of the followers is up")
	}
	p.Meta.catalog.leader = p.Meta.node
	c.converge()
	return nil
}
