package fesim

import "maps"

// Member is the true state of one host. What SQL shows of it may lag.
type Member struct {
	Registered, Voter, Leader, Alive bool
	// ClusterID is that of the metadata from which an FE answers. It is 0 for any other host.
	ClusterID int
	// Ephemeral says that the metadata of a running FE will not outlive its pod.
	Ephemeral bool
	Tablets   int
	// Behind says that the host's replicas have missed writes.
	Behind bool
	// Settings holds the mutable settings of a running FE, and Configured those of them that its fe.conf sets.
	Settings, Configured map[string]string
}

// Members returns the state of each host that is registered or running.
func (c *Cluster) Members() map[string]Member {
	c.mu.Lock()
	defer c.mu.Unlock()
	members := map[string]Member{}
	if c.catalog != nil {
		for _, n := range c.catalog.nodes {
			members[n.host()] = c.catalog.member(n)
		}
	}
	for _, p := range c.processes {
		m := members[p.Host]
		if p.registration() != nil {
			m = p.Meta.catalog.member(p.Meta.node)
		}
		m.Ephemeral = p.Role == FE && !p.Meta.Lasting
		m.Settings = maps.Clone(p.settings)
		m.Configured = configured(p)
		members[p.Host] = m
	}
	return members
}

func (c *catalog) member(n *node) Member {
	m := Member{Registered: true, Voter: n.votes(), Leader: n == c.leader, Alive: n.answers(), Tablets: n.tablets, Behind: n.behind}
	if n.role == FE && m.Alive {
		m.ClusterID = c.id
	}
	return m
}
