package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Database is what one cluster's database was told, and what it believed.
type Database struct {
	Name string
	// Cluster is the one whose pods are its voters, or were called.
	Cluster    Group
	Nodes      []*Node
	Statements []Statement
}

// Statement is SQL, or a call to a pod, at a moment.
type Statement struct {
	*trace.SQL
	At int
}

// TookEffect reports whether a statement succeeded, or failed only after the leader had applied it.
func (s Statement) TookEffect() bool { return s.Code == 0 || s.Partial }

// failedCall is the code of a statement that stands for a call which failed.
const failedCall = -1

// Node is the history of one host, as the database saw it.
type Node struct {
	Host string
	// Pods are those that have had its name, in order.
	Pods   []*Pod
	States []NodeState
}

// NodeState is a node's state from a moment on. It has all of the host's settings, and not only those that changed.
type NodeState struct {
	trace.Member
	At int
}

// Name returns the name of the node's pods or, if it has none, its host.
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
	for _, n := range d.Nodes {
		if n.AsOf(moment).Leader {
			return n
		}
	}
	return nil
}

// Serves reports whether a cluster's pods are members. Those of several may be, as with warehouses.
func (d *Database) Serves(cluster Group) bool {
	if d.Cluster == cluster {
		return true
	}
	return slices.ContainsFunc(d.Nodes, func(n *Node) bool { return len(n.Pods) > 0 && n.Pods[0].Group.Whole() == cluster })
}

// DatabaseOf returns a cluster's database, or nil.
func (t *Timeline) DatabaseOf(cluster Group) *Database {
	for _, d := range t.Databases {
		if d.Serves(cluster) {
			return d
		}
	}
	return nil
}

// databaseFinder sorts statements and changes of membership by database and host.
type databaseFinder struct {
	podsByRef map[string][]*Pod
	databases []*Database
	byName    map[string]*Database
	nodes     map[nodeKey]*Node
}

type nodeKey struct{ database, host string }

func findDatabases(t *Timeline) []*Database {
	f := &databaseFinder{podsByRef: map[string][]*Pod{}, byName: map[string]*Database{}, nodes: map[nodeKey]*Node{}}
	for _, pod := range t.Pods {
		f.podsByRef[pod.Ref()] = append(f.podsByRef[pod.Ref()], pod)
	}
	for at, e := range t.Events {
		if e.SQL != nil {
			d := f.database(e.SQL.Database)
			d.Statements = append(d.Statements, Statement{SQL: e.SQL, At: at})
		}
		if e.Member != nil {
			f.addState(NodeState{Member: *e.Member, At: at})
		}
	}
	// A single FE has no pod by which to find its cluster. It plays only one, that of the first voting pod.
	if t.Database == trace.SingleFE && len(f.databases) > 0 {
		voter := slices.IndexFunc(t.Pods, func(p *Pod) bool { return t.Votes(p.Group) })
		if voter >= 0 {
			f.databases[0].Cluster = t.Pods[voter].Group.Whole()
		}
	}
	if t.Calls {
		f.addCalls(t)
	}
	return f.databases
}

// addCalls makes statements of the calls to pods. It gives every cluster a database, even one that was told nothing.
func (f *databaseFinder) addCalls(t *Timeline) {
	byCluster := map[Group]*Database{}
	for _, pod := range t.Pods {
		cluster := pod.Group.Whole()
		if byCluster[cluster] != nil {
			continue
		}
		i := slices.IndexFunc(f.databases, func(d *Database) bool { return d.Serves(cluster) })
		if i < 0 {
			i = len(f.databases)
			f.databases = append(f.databases, &Database{Name: cluster.String()})
		}
		byCluster[cluster] = f.databases[i]
		f.databases[i].Cluster = cmp.Or(f.databases[i].Cluster, cluster)
	}
	for at, e := range t.Events {
		if e.Call == nil || f.podsByRef["Pod/"+e.Call.Pod] == nil {
			continue
		}
		d := byCluster[f.podsByRef["Pod/"+e.Call.Pod][0].Group.Whole()]
		statement := &trace.SQL{Database: d.Name, By: e.Call.By, Text: e.Call.Text, Message: e.Call.Failure, Unmasked: e.Call.Unmasked}
		if e.Call.Failure != "" {
			statement.Code = failedCall
		}
		d.Statements = append(d.Statements, Statement{SQL: statement, At: at})
	}
	for _, d := range f.databases {
		slices.SortStableFunc(d.Statements, func(a, b Statement) int { return cmp.Compare(a.At, b.At) })
	}
}

// Votes reports whether the profile gives a group's component a quorum to keep.
func (t *Timeline) Votes(g Group) bool { return t.Profile.Component(g.Component).Quorum != "" }

// database returns the one with a name, which it adds if it is new.
func (f *databaseFinder) database(name string) *Database {
	if f.byName[name] == nil {
		f.byName[name] = &Database{Name: name}
		f.databases = append(f.databases, f.byName[name])
	}
	return f.byName[name]
}

// node returns a database's node for a host, which it adds if it is new.
func (f *databaseFinder) node(d *Database, host string) *Node {
	key := nodeKey{d.Name, host}
	if f.nodes[key] == nil {
		f.nodes[key] = &Node{Host: host}
		d.Nodes = append(d.Nodes, f.nodes[key])
	}
	return f.nodes[key]
}

func (f *databaseFinder) addState(state NodeState) {
	d := f.database(state.Database)
	n := f.node(d, state.Host)
	if state.Pod != "" {
		namespace, _, _ := strings.Cut(d.Name, "/")
		n.Pods = f.podsByRef["Pod/"+namespace+"/"+state.Pod]
	}
	if state.Voter && len(n.Pods) > 0 {
		d.Cluster = n.Pods[0].Group.Whole()
	}
	// An event has only the settings that changed.
	settings := maps.Clone(n.AsOf(state.At).Settings)
	if settings != nil {
		maps.Copy(settings, state.Settings)
		state.Settings = settings
	}
	n.States = append(n.States, state)
}
