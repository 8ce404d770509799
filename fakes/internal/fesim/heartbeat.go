package fesim

import (
	"slices"
	"strconv"
	"time"
)

// aliveLag is the time from a node's last heartbeat until it has missed one and all retries. By default that is four, 5 s apart.
func (c *catalog) aliveLag() time.Duration {
	number := func(key string) time.Duration {
		value := findSetting(key).value
		if c.leader != nil && c.leader.process != nil {
			value = c.leader.process.settings[key]
		}
		// A value in fe.conf that is no number counts as 0.
		n, _ := strconv.Atoi(value)
		return time.Duration(n)
	}
	return (1 + number("heartbeat_retry_times")) * number("heartbeat_timeout_second") * time.Second
}

// recordHeartbeats notes which process answers for each node, and when one has stopped.
func (c *Cluster) recordHeartbeats(cat *catalog) {
	for _, n := range cat.nodes {
		i := slices.IndexFunc(c.processes, func(p *Process) bool { return p.answersFor(n) })
		if i >= 0 {
			n.process = c.processes[i]
			n.lost = nil
			continue
		}
		if n.process == nil || n.lost != nil {
			continue
		}
		n.lost = &loss{wall: time.Now()}
		if c.Now != nil {
			n.lost.noticed = c.Now().Add(cat.aliveLag())
		}
		n.behind = c.CatchUp > 0 && n.tablets > 0
		n.caughtUp = time.Time{}
	}
}

// A loss is a node that has stopped answering.
type loss struct {
	// wall is the machine's time of its last heartbeat.
	wall time.Time
	// noticed is when the leader marks it dead, on the cluster's clock.
	noticed time.Time
}

// lag returns how much longer the leader will take a node that is down for alive. The clock may be nil.
func (n *node) lag(now func() time.Time) time.Duration {
	if n.lost == nil || now == nil {
		return 0
	}
	return max(n.lost.noticed.Sub(now()), 0)
}

// seemsAlive is the column Alive.
func (n *node) seemsAlive(now func() time.Time) bool { return n.answers() || n.lag(now) > 0 }

// StartCatchUps has the replicas of each BE that is back begin to catch up, and reports whether the time of any has come.
// Call it only when all has settled. What follows a BE's return at once then finds it behind on any machine.
func (c *Cluster) StartCatchUps() (due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.catalog.hasLeader() {
		return false
	}
	for _, n := range c.catalog.nodes {
		if n.behind && n.answers() && n.caughtUp.IsZero() {
			n.caughtUp = c.Now().Add(c.CatchUp)
		}
		due = due || n.isDue(c.Now)
	}
	return due
}

func (n *node) isDue(now func() time.Time) bool {
	return !n.caughtUp.IsZero() && !now().Before(n.caughtUp)
}

// FinishCatchUps makes current the replicas whose time has come. Nothing else does, so whatever
// the same jump of the clock has woken finds them still behind.
func (c *Cluster) FinishCatchUps() {
	c.change(func() {
		for _, n := range c.catalog.nodes {
			if n.isDue(c.Now) {
				n.behind = false
				n.caughtUp = time.Time{}
			}
		}
	})
}

// NextDeadline returns the time until a catch-up is due or a node is marked dead, or 0 if neither is to come.
func (c *Cluster) NextDeadline() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.catalog.hasLeader() {
		return 0
	}
	var waits []time.Duration
	for _, n := range c.catalog.nodes {
		if !n.caughtUp.IsZero() {
			// One that has just fallen due counts until it has been finished.
			waits = append(waits, max(n.caughtUp.Sub(c.Now()), 1))
		}
		if lag := n.lag(c.Now); lag > 0 {
			waits = append(waits, lag)
		}
	}
	if waits == nil {
		return 0
	}
	return slices.Min(waits)
}
