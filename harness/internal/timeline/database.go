package timeline

import (
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Database is what one cluster's database was told, and what it believed.
type Database struct {
	Name string
	// Cluster is the one whose pods are its voters.
	Cluster    Group
	Nodes      []*Node
	Statements []Statement
}

// Statement is SQL at a moment.
type Statement struct {
	*trace.SQL
	At int
}

// Node is the history of one host in a database's eyes.
type Node struct {
	Host string
	// Pods are those that have had its name, in order.
	Pods   []*Pod
	States []NodeState
}

// NodeState has all of a host's settings, and not only those that changed.
type NodeState struct {
	trace.Member
	At int
}

// Name is the pod's, or else the host.
func (n *Node) Name() string {
	if len(n.Pods) > 0 {
		return n.Pods[0].Name
	}
	return n.Host
}

// AsOf returns the state at a moment. Before the first, that is the zero value.
func (n *Node) AsOf(moment int) NodeState {
	for _, s := range slices.Backward(n.States) {
		if s.At <= moment {
			return s
		}
	}
	return NodeState{}
}

// PodAt returns the latest pod of the node's name to have been made by a moment, or nil.
func (n *Node) PodAt(moment int) *Pod {
	for _, pod := range slices.Backward(n.Pods) {
		if pod.Created() <= moment {
			return pod
		}
	}
	return nil
}

// Leader returns the leader at a moment, or nil.
func (d *Database) Leader(moment int) *Node {
	if i := slices.IndexFunc(d.Nodes, func(n *Node) bool { return n.AsOf(moment).Leader }); i >= 0 {
		return d.Nodes[i]
	}
	return nil
}

// Serves reports whether a cluster's pods are members. Those of several may be, as with warehouses.
func (d *Database) Serves(cluster Group) bool {
	return d.Cluster == cluster || slices.ContainsFunc(d.Nodes, func(n *Node) bool { return len(n.Pods) > 0 && n.Pods[0].Group.Whole() == cluster })
}

// DatabaseOf returns a cluster's database, or nil.
func (t *Timeline) DatabaseOf(cluster Group) *Database {
	if i := slices.IndexFunc(t.Databases, func(d *Database) bool { return d.Serves(cluster) }); i >= 0 {
		return t.Databases[i]
	}
	return nil
}

func (t *Timeline) findDatabases() {
	pods := map[string][]*Pod{}
	for _, pod := range t.Pods {
		pods[pod.Ref()] = append(pods[pod.Ref()], pod)
	}
	databases, nodes := map[string]*Database{}, map[[2]string]*Node{}
	database := func(name string) *Database {
		if databases[name] == nil {
			databases[name] = &Database{Name: name}
			t.Databases = append(t.Databases, databases[name])
		}
		return databases[name]
	}
	for at, e := range t.Events {
		if e.SQL != nil {
			d := database(e.SQL.Database)
			d.Statements = append(d.Statements, Statement{e.SQL, at})
		}
		if e.Member == nil {
			continue
		}
		d, key, state := database(e.Member.Database), [2]string{e.Member.Database, e.Member.Host}, NodeState{*e.Member, at}
		if nodes[key] == nil {
			nodes[key] = &Node{Host: state.Host}
			d.Nodes = append(d.Nodes, nodes[key])
		}
		n := nodes[key]
		if namespace, _, _ := strings.Cut(d.Name, "/"); state.Pod != "" {
			n.Pods = pods["Pod/"+namespace+"/"+state.Pod]
		}
		if state.Voter && len(n.Pods) > 0 {
			d.Cluster = n.Pods[0].Group.Whole()
		}
		if earlier := n.AsOf(at).Settings; earlier != nil {
			state.Settings = maps.Clone(earlier)
			maps.Copy(state.Settings, e.Member.Settings)
		}
		n.States = append(n.States, state)
	}
	// A single FE has no pod, and plays only one cluster.
	voter := slices.IndexFunc(t.Pods, func(p *Pod) bool { return t.Profile.Component(p.Group.Component).Quorum != "" })
	if t.Database == trace.SingleFE && len(t.Databases) > 0 && voter >= 0 {
		t.Databases[0].Cluster = t.Pods[voter].Group.Whole()
	}
}
