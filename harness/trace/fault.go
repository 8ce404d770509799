package trace

import (
	"slices"
	"strconv"
	"strings"
)

// Fault marks a fault being injected or lifted.
type Fault struct {
	FaultSpec
	Lifted bool `json:"lifted,omitempty"`
}

// FaultSpec is a fault as a scenario gives it: one of the fields before Seconds. See docs/faults.md.
type FaultSpec struct {
	// Unready is a pod, as namespace/name. It fails its readiness probe, and so does its replacement.
	Unready string `json:"unready,omitempty"`
	// Killed is a pod that is removed at once, with no grace period.
	Killed string `json:"killed,omitempty"`
	// Held is a pod that, the next time it starts, takes Seconds to turn ready.
	Held string `json:"held,omitempty"`
	// NeverReady is an image. Every pod that runs it fails its readiness probe.
	NeverReady string `json:"neverReady,omitempty"`

	// Unreachable is "database". Every FE turns the operator away, though its pod stays ready.
	Unreachable string `json:"unreachable,omitempty"`
	// FailSQL and HangSQL are regular expressions that ignore case. The operator's statements that
	// match fail, or lose their connection after Seconds.
	FailSQL string `json:"failSQL,omitempty"`
	HangSQL string `json:"hangSQL,omitempty"`

	// KillAtWrite and KillAtSQL kill the operator, or a tool, when that many more writes or statements
	// have taken effect, before it sees the answer. It is then started again.
	KillAtWrite int `json:"killAtWrite,omitempty"`
	KillAtSQL   int `json:"killAtSQL,omitempty"`
	// StaleWatch is a resource, such as statefulsets, whose changes reach the operator only after it has acted on all others.
	StaleWatch string `json:"staleWatch,omitempty"`
	// FailAPI is a resource, for its writes, or a verb and a resource. The next Times (1) such requests get Code (500).
	FailAPI string `json:"failAPI,omitempty"`

	Seconds int `json:"seconds,omitempty"`
	Code    int `json:"code,omitempty"`
	Times   int `json:"times,omitempty"`
}

// Kinds returns the name and value of each kind that is set.
func (f FaultSpec) Kinds() [][2]string {
	return slices.DeleteFunc([][2]string{
		{"unready", f.Unready}, {"killed", f.Killed}, {"held", f.Held}, {"neverReady", f.NeverReady},
		{"unreachable", f.Unreachable}, {"failSQL", f.FailSQL}, {"hangSQL", f.HangSQL},
		{"killAtWrite", count(f.KillAtWrite)}, {"killAtSQL", count(f.KillAtSQL)}, {"staleWatch", f.StaleWatch}, {"failAPI", f.FailAPI},
	}, func(kind [2]string) bool { return kind[1] == "" })
}

func count(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// String reads like "unready default/sr-fe-0".
func (f FaultSpec) String() string {
	var words []string
	for _, kind := range f.Kinds() {
		words = append(words, kind[:]...)
	}
	return strings.Join(words, " ")
}

// NeedsDatabase reports whether the fault is one of SQL.
func (f FaultSpec) NeedsDatabase() bool {
	return f.Unreachable+f.FailSQL+f.HangSQL != "" || f.KillAtSQL != 0
}

// NeedsNodes reports whether the fault is one that only simulated nodes can play.
func (f FaultSpec) NeedsNodes() bool { return f.Unready+f.Held+f.NeverReady != "" }
