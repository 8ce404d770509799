// Package profile describes a product to rolldrill: which pods form which cluster and component,
// and the rules that hold for them. See docs/profiles.md for the file format.
package profile

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Profile is a product's description. A trace carries a copy, so it can be judged without the file.
type Profile struct {
	Name string `json:"name"`
	// Resources are custom kinds. Each object of such a kind is one cluster of the product.
	Resources []string `json:"resources"`
	// Group is the API group of those kinds. If it is set, a built-in profile is not detected from kinds of any other.
	Group string `json:"group,omitempty"`
	// ClusterLabel is a pod label that holds the cluster's name. Without it, owner references are followed.
	ClusterLabel string `json:"clusterLabel,omitempty"`
	// Components may be left out. Each workload is then a component, named after the workload without its cluster's name.
	Components []Component `json:"components,omitempty"`
	// Order lists the stages of an upgrade, each a list of components.
	Order [][]string `json:"order,omitempty"`
	// StartOrder lists the stages in which a new cluster comes up.
	StartOrder [][]string `json:"startOrder,omitempty"`
	// Database names the simulator that answers the operator's SQL. There is one: "starrocks".
	Database string `json:"database,omitempty"`
	// CatchUp is how long the database's replicas on a member stay behind once it is ready again. If it is set,
	// the invariant quorum also judges them.
	CatchUp  *metav1.Duration `json:"catchUp,omitempty"`
	Hooks    []Hook           `json:"hooks,omitempty"`
	Versions *Versions        `json:"versions,omitempty"`
	// Healthy is the field and value by which a resource reports that it is healthy.
	Healthy *Signal      `json:"healthy,omitempty"`
	Pause   *Switch      `json:"pause,omitempty"`
	Config  []ConfigRule `json:"config,omitempty"`
	// Companions are builtin: releases that run beside the operator, unless its release brings one that defines the same kinds.
	Companions []string `json:"companions,omitempty"`
	// ReadyFor is how long the operator wants a pod to have been ready. The kubelet backdates Ready by that much.
	ReadyFor *metav1.Duration `json:"readyFor,omitempty"`
	// TimerHorizon is the real time that the operator is given to act of its own accord, where its clock
	// cannot be moved or it may be waiting for the wall clock.
	TimerHorizon *metav1.Duration `json:"timerHorizon,omitempty"`
	// AlwaysWrites says that the operator, when it starts, makes a request about every resource that it manages.
	// Only such a request then counts as proof that it has reconciled the resource.
	AlwaysWrites bool `json:"alwaysWrites,omitempty"`
	// Harmless lists the attempts that may go unanswered without putting a run in doubt.
	Harmless []Harmless `json:"harmless,omitempty"`

	// SafeSettings name the variables, annotations, flags, fields and config keys whose values are never secret,
	// so that import keeps them and a trace shows them. In a name, * stands for any text.
	SafeSettings []string `json:"safeSettings,omitempty"`

	// Answers say how pods reply to HTTP and exec. The first that matches a call is given.
	Answers []Answer `json:"answers,omitempty"`
	// Variables are what each cluster remembers between calls, with their first values in CEL.
	Variables map[string]string `json:"variables,omitempty"`
	// Certificate is, in CEL, the name of the Secret with which a pod serves HTTPS. By default it uses a self-signed one.
	Certificate string  `json:"certificate,omitempty"`
	Leader      *Leader `json:"leader,omitempty"`
	Writes      []Write `json:"writes,omitempty"`
}

// Harmless describes attempts without whose answer a program still does all its work. One of Port, Name,
// Exec and Request is set. In a pattern, * stands for any text, with slashes and spaces too.
type Harmless struct {
	// Port covers the dials to that port, and the HTTP requests on it that have no answer.
	Port int `json:"port,omitempty"`
	// Name is a pattern for names that do not resolve, and for dialled addresses outside the cluster.
	Name string `json:"name,omitempty"`
	// Exec is a pattern for the command of an exec.
	Exec string `json:"exec,omitempty"`
	// Request covers requests that are forbidden or not served. It reads like "list nodes", or "nodes" for every verb.
	Request string `json:"request,omitempty"`
	// Reason is for those who read the profile.
	Reason string `json:"reason,omitempty"`
}

// Component is one role within a cluster.
type Component struct {
	Name string `json:"name"`
	// Selector holds labels that each of its pods has. A pod belongs to the first component that matches.
	Selector map[string]string `json:"selector"`
	// Resource is the kind of cluster that has the component, if not all of the profile's kinds do.
	Resource string `json:"resource,omitempty"`
	// Quorum is "majority" if its members vote.
	Quorum string `json:"quorum,omitempty"`
	// MaxUnavailable is a count or a percentage. It defaults to 1.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Container runs the product. It defaults to the pod's first.
	Container string `json:"container,omitempty"`
	// Replicas and Image are dotted paths to the resource's fields that set the component's size and image.
	Replicas string `json:"replicas,omitempty"`
	Image    string `json:"image,omitempty"`
}

// Hook is something that an operator must tell the database around a change of the product's version.
// It is either a setting, which is set beforehand and set back afterwards, or statements.
type Hook struct {
	Setting string `json:"setting,omitempty"`
	Value   string `json:"value,omitempty"`
	// During names components. The leader must have the setting in force while their pods restart.
	// Post need follow only the last of their pods.
	During []string `json:"during,omitempty"`
	// Pre and Post are regular expressions for statements, and for calls to pods. Case is ignored.
	Pre  string `json:"pre,omitempty"`
	Post string `json:"post,omitempty"`
	// When is "minor" if patch releases do not need the hook, or "downgrade" if only a step down to
	// another minor release needs it. By default every change of version needs it.
	When string `json:"when,omitempty"`
	// Components limits the hook to version changes of these components. The default is all of them.
	Components []string `json:"components,omitempty"`
}

// Versions says which hops the product permits.
type Versions struct {
	// MinorsUp and MinorsDown are how many minor releases one hop may cross. 0 is any number.
	MinorsUp   int   `json:"minorsUp,omitempty"`
	MinorsDown int   `json:"minorsDown,omitempty"`
	Forbidden  []Hop `json:"forbidden,omitempty"`
	// Discouraged hops get a note.
	Discouraged []Hop `json:"discouraged,omitempty"`
}

// Hop is a set of version changes. From and To are constraints such as ">=3.3.9 <3.4"; one left out is any version.
type Hop struct {
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Reason string `json:"reason"`
}

// Switch is how a resource is paused. One of Field, Annotation and Label is set.
type Switch struct {
	Field      string `json:"field,omitempty"`
	Annotation string `json:"annotation,omitempty"`
	Label      string `json:"label,omitempty"`
	// Value is the value that pauses a resource. By default "true" is written, and anything but "false" is read as paused.
	Value string `json:"value,omitempty"`
}

// ConfigRule is about a list in the product's config files. Each entry must have a name, and no two the same, whatever the case.
type ConfigRule struct {
	// Files is a pattern such as *.toml.
	Files string `json:"files"`
	List  string `json:"list"`
	// Aliases are names that the product reads as others.
	Aliases map[string]string `json:"aliases,omitempty"`
	Stale   []Stale           `json:"stale,omitempty"`
}

// Stale says that an entry must not have Field if its field When has one of the values in Is.
type Stale struct {
	Field string   `json:"field"`
	When  string   `json:"when"`
	Is    []string `json:"is"`
}

// Signal is a field of a resource and a value of it.
type Signal struct {
	// Field is a path such as status.phase, or status.conditions[Ready].status.
	Field string `json:"field"`
	Value string `json:"value"`
}

// Component returns the component of this name, or the zero value.
func (p *Profile) Component(name string) Component {
	for _, c := range p.Components {
		if c.Name == name {
			return c
		}
	}
	return Component{}
}

// Match returns the first component that selects a pod with these labels, or the zero value.
func (p *Profile) Match(podLabels map[string]string) Component {
	for _, c := range p.Components {
		if labels.ValidatedSetSelector(c.Selector).Matches(labels.Set(podLabels)) {
			return c
		}
	}
	return Component{}
}
