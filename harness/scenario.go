package harness

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rolldrill/rolldrill/harness/internal/plan"
	"github.com/rolldrill/rolldrill/harness/pods"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Scenario is an upgrade to rehearse. Its fields are those of a scenario file; see docs/scenarios.md.
// Paths are relative to the file that it was loaded from, or else to the working directory.
type Scenario struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	// Profile is the name of a built-in profile, or a file.
	Profile string `json:"profile,omitempty"`
	// Releases binds the names that Operator steps use to folders or references such as builtin:starrocks@1.
	Releases map[string]string `json:"releases,omitempty"`
	// Seed is the default of Options.Seed.
	Seed int64 `json:"seed,omitempty"`
	// CatchUp takes the place of the profile's.
	CatchUp *metav1.Duration `json:"catchUp,omitempty"`
	// KeepValues name settings whose values are no secret, besides those that the profile lists. See docs/secrets.md.
	KeepValues []string `json:"keepValues,omitempty"`
	// Setup reaches a steady state and is not judged. Steps are.
	Setup      []Step      `json:"setup,omitempty"`
	Steps      []Step      `json:"steps,omitempty"`
	Invariants []Invariant `json:"invariants,omitempty"`
	// Product is a model of the pods in Go. It is asked before the profile's answers are. See docs/answers.md.
	Product pods.Product `json:"-"`

	origin plan.Origin
	// notes are set for a scenario that was made of a Fleet.
	notes []string
}

// Step is one action: set exactly one of the fields before Copies. The system settles before the next.
type Step struct {
	// Operator names the release to swap in.
	Operator string `json:"operator,omitempty"`
	// Helm names a chart that Helm upgrades to, while the old operator goes on running. Operator then starts the new one.
	Helm string `json:"helm,omitempty"`
	// Install names a release whose CRDs are installed, so that objects can be applied before it starts.
	Install string `json:"install,omitempty"`
	// Apply is a file or folder of manifests.
	Apply string `json:"apply,omitempty"`
	Patch *Patch `json:"patch,omitempty"`
	// Delete is an object, as Kind/namespace/name.
	Delete string `json:"delete,omitempty"`
	// Pause and Resume throw the profile's switch on a cluster, given as namespace/name or Kind/namespace/name.
	Pause  string `json:"pause,omitempty"`
	Resume string `json:"resume,omitempty"`
	Exec   *Exec  `json:"exec,omitempty"`
	SQL    *SQL   `json:"sql,omitempty"`
	Fault  *Fault `json:"fault,omitempty"`
	// Heal is "all", or the value of the fault that is lifted, such as its pod.
	Heal string `json:"heal,omitempty"`
	// Leader is a pod, as namespace/name. It leads its cluster from now on, until it goes down.
	Leader string `json:"leader,omitempty"`
	// Expect changes nothing. It is judged as the invariant expect, which the scenario need not list.
	Expect *Expectation `json:"expect,omitempty"`
	// Do is a step of your own. Its writes count as the user's. The client knows the types in
	// client-go's global scheme. An error makes the run inconclusive.
	Do func(context.Context, client.Client) error `json:"-"`

	// Copies has Apply make that many copies, each in a namespace of its own: default-1, default-2 and so on.
	Copies int `json:"copies,omitempty"`
	// Until ends the step part-way.
	Until *Until `json:"until,omitempty"`
}

// Patch is a JSON merge patch.
type Patch struct {
	// Object is Kind/namespace/name.
	Object string          `json:"object"`
	Merge  json.RawMessage `json:"merge"`
}

// Expectation is what must be true of an object once the step before has settled. Set either Equals or Absent.
type Expectation struct {
	// Object is Kind/namespace/name, or Kind/name.
	Object string `json:"object"`
	// Field is a path such as spec.containers[db].args[0]. With Absent it may be "", for the object itself.
	Field string `json:"field,omitempty"`
	// Equals is JSON, so a string has its quotes.
	Equals json.RawMessage `json:"equals,omitempty"`
	Absent bool            `json:"absent,omitempty"`
}

// SQL is a statement that is sent to a cluster's database, as root. An error makes the run inconclusive.
type SQL struct {
	// Cluster is namespace/name. It may be left out if there is only one.
	Cluster   string `json:"cluster,omitempty"`
	Statement string `json:"statement"`
}

// Fault lasts until it is healed, or until after the last step.
type Fault = trace.FaultSpec

// Exec is a tool that runs to its end, in the sandbox and with every right. A failure makes the run inconclusive.
type Exec struct {
	// Command starts with a program: a path, or a name on PATH.
	Command []string `json:"command,omitempty"`
	// Release, if set, names the release whose operator is the program. Command is then its arguments.
	Release string `json:"release,omitempty"`
}

// Until says when a step ends early.
type Until struct {
	// Restarts is the number of pods that must have gone down in the step.
	Restarts int `json:"restarts"`
}

// Invariant is a built-in check with its options, or with Check one of your own. See docs/invariants.md.
type Invariant struct {
	Name string `json:"name"`
	// Allow lists the components, pods and template fields that no-restart tolerates.
	Allow []string `json:"allow,omitempty"`
	// Across is "components" (the default) or "clusters", for no-overlap.
	Across string `json:"across,omitempty"`
	// Max is the budget of no-overlap or max-unavailable.
	Max *int `json:"max,omitempty"`
	// Component limits max-unavailable to one component.
	Component string `json:"component,omitempty"`
	// Objects are further objects for objects-survive, as Kind/namespace/name.
	Objects []string `json:"objects,omitempty"`
	// Of limits read-only and idempotent to the exec steps whose command contains it.
	Of string `json:"of,omitempty"`
	// Values are the fields that values-survive compares.
	Values []trace.Value `json:"values,omitempty"`

	// Check is called after a run that reached its end. An error is a violation, or with errors.Join
	// several, unless it wraps ErrInconclusive.
	Check func(*trace.Trace, []result.Restart) error `json:"-"`
}

// ErrInconclusive is for an Invariant's Check to say that it lacks the evidence to judge.
var ErrInconclusive = errors.New("inconclusive")
