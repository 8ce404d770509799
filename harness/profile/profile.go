// Package profile describes a product to rolldrill: which pods form which cluster and component,
// and the rules that hold for them. See docs/profiles.md for the file format.
package profile

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Profile is a product's description. A trace carries a copy, so it can be judged without the file.
type Profile struct {
	Name string `json:"name"`
	// Resources are the custom kinds of which each object is one cluster.
	Resources []string `json:"resources"`
	// ClusterLabel is a pod label that holds the cluster's name. Without it, owner references are followed.
	ClusterLabel string `json:"clusterLabel,omitempty"`
	// Components may be left out. Then each workload is one, named without its cluster.
	Components []Component `json:"components,omitempty"`
	// Order lists the stages of an upgrade, each a list of components.
	Order [][]string `json:"order,omitempty"`
	// StartOrder lists the stages in which a new cluster comes up.
	StartOrder [][]string `json:"startOrder,omitempty"`
	// Database names the simulator that answers the operator's SQL. There is one: "starrocks".
	Database string    `json:"database,omitempty"`
	Hooks    []Hook    `json:"hooks,omitempty"`
	Versions *Versions `json:"versions,omitempty"`
	// Healthy is how a resource says that all is well.
	Healthy *Signal      `json:"healthy,omitempty"`
	Pause   *Switch      `json:"pause,omitempty"`
	Config  []ConfigRule `json:"config,omitempty"`
	// Companions are builtin: releases that run beside the operator, unless its release brings one that defines the same kinds.
	Companions []string `json:"companions,omitempty"`
	// ReadyFor is how long the operator wants a pod to have been ready. The kubelet backdates Ready by that much.
	ReadyFor *metav1.Duration `json:"readyFor,omitempty"`
	// TimerHorizon is the longest delay after which the operator may act of its own accord.
	TimerHorizon *metav1.Duration `json:"timerHorizon,omitempty"`
	// AlwaysWrites says that a starting operator makes a request about every resource that it manages,
	// so that nothing less counts as proof that it looked.
	AlwaysWrites bool `json:"alwaysWrites,omitempty"`
}

// Component is one role within a cluster.
type Component struct {
	Name string `json:"name"`
	// Selector holds labels that each of its pods has. A pod belongs to the first component that matches.
	Selector map[string]string `json:"selector"`
	// Quorum is "majority" if its members vote.
	Quorum string `json:"quorum,omitempty"`
	// MaxUnavailable is a count or a percentage. It defaults to 1.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Container runs the product. It defaults to the pod's first.
	Container string `json:"container,omitempty"`
	// Replicas and Image are dotted paths to the fields of the resource that ask for them.
	Replicas string `json:"replicas,omitempty"`
	Image    string `json:"image,omitempty"`
}

// Hook is something that an operator must tell the database around a change of the product's version.
// It is either a setting, which is set beforehand and set back afterwards, or statements.
type Hook struct {
	Setting string `json:"setting,omitempty"`
	Value   string `json:"value,omitempty"`
	// During names the components whose restarts the leader must have the setting in force for.
	During []string `json:"during,omitempty"`
	// Pre and Post are regular expressions for statements. Case is ignored.
	Pre  string `json:"pre,omitempty"`
	Post string `json:"post,omitempty"`
	// When is "minor" for a hook that patch releases do without, or "downgrade" for one that only a
	// step down to another minor release needs. By default any new version calls for it.
	When string `json:"when,omitempty"`
	// Components are those whose new version calls for it. The default is all.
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
	// Value pauses. By default "true" is written, and anything but "false" counts.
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

// Stale is a field that an entry must not have when its field When is one of some values.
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
	return p.first(func(c Component) bool { return c.Name == name })
}

// Match returns the component of a pod with these labels, or the zero value.
func (p *Profile) Match(podLabels map[string]string) Component {
	return p.first(func(c Component) bool {
		return labels.ValidatedSetSelector(c.Selector).Matches(labels.Set(podLabels))
	})
}

func (p *Profile) first(match func(Component) bool) Component {
	if i := slices.IndexFunc(p.Components, match); i >= 0 {
		return p.Components[i]
	}
	return Component{}
}
