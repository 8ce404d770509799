// Package trace holds the record of a run, and its file format. See docs/traces.md.
package trace

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/rolldrill/rolldrill/harness/profile"
)

// Trace is everything that is needed to judge a run.
type Trace struct {
	Header
	// Events are in order of arrival, which means nothing: order comes from Event.Rev.
	Events []Event
}

// Header is the first line of the file.
type Header struct {
	Format     string            `json:"format"`
	Version    int               `json:"version"`
	Scenario   string            `json:"scenario"`
	Releases   map[string]string `json:"releases"`
	Seed       int64             `json:"seed"`
	Profile    profile.Profile   `json:"profile"`
	Invariants []Invariant       `json:"invariants"`
	// Loaded describes each of Releases, under the same name. Older traces lack it.
	Loaded map[string]Release `json:"loaded,omitempty"`
	// Database says what answered the operator's SQL: one of the constants below, or "" if nothing could.
	Database string `json:"database,omitempty"`
	// Calls says that pods answered HTTP and exec, and that those calls were recorded.
	Calls bool `json:"calls,omitempty"`
	// AllKinds says that every kind that anybody wrote was recorded, and that custom resources were read again
	// after their CRDs changed. Older traces have only pods, workloads, claims, Services, ConfigMaps, Secrets and custom resources.
	AllKinds bool `json:"allKinds,omitempty"`
	// RealNodes says that containers really ran.
	RealNodes bool `json:"realNodes,omitempty"`
	// Preflight is set if the result is to describe each tenant.
	Preflight *Preflight `json:"preflight,omitempty"`
	// Again is the command that repeats the run, if it came from a file.
	Again string `json:"again,omitempty"`
}

// Preflight holds what the user said of production.
type Preflight struct {
	// StartSeconds is how long a pod takes to restart, by component or under "" for all.
	StartSeconds map[string]int `json:"startSeconds,omitempty"`
	// Part is set if the fleet was divided into shards, or grouped by shape.
	Part *Part `json:"part,omitempty"`
}

// Value names a field that must keep its value.
type Value struct {
	// Object is Kind/namespace/name, and Field a path such as metadata.annotations[example.com/key].
	Object string `json:"object"`
	Field  string `json:"field"`
	// MovesTo is where the value must be in the end, if not in the same field.
	MovesTo string `json:"movesTo,omitempty"`
}

// What may stand for the product's database in a run.
const (
	// Simulated follows the pods.
	Simulated = "simulated"
	// SingleFE is one FE that knows nothing of the pods, and never restarts.
	SingleFE = "single-fe"
	// InPods are the pods' own FEs, of which only the statements are known.
	InPods = "pods"
)

// Invariant names a check, with its options. See docs/invariants.md.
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
	// Values are those of values-survive.
	Values []Value `json:"values,omitempty"`
	// Custom marks a Go function. Its outcome is an event.
	Custom bool `json:"custom,omitempty"`
}

// Event is one line of the file. Exactly one field after Time is set, except that DoubtKind goes with Doubt.
type Event struct {
	// Seq counts from 1.
	Seq int `json:"seq"`
	// Rev is an object's own revision, and for other events the highest revision seen so far.
	Rev int64 `json:"rev"`
	// Time is for people. No verdict reads it.
	Time time.Time `json:"time"`

	Step    *Step    `json:"step,omitempty"`
	Object  *Object  `json:"object,omitempty"`
	Write   *Write   `json:"write,omitempty"`
	Fault   *Fault   `json:"fault,omitempty"`
	SQL     *SQL     `json:"sql,omitempty"`
	Call    *Call    `json:"call,omitempty"`
	Member  *Member  `json:"member,omitempty"`
	Exit    *Exit    `json:"exit,omitempty"`
	View    *View    `json:"view,omitempty"`
	Reread  *Reread  `json:"reread,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	Attempt *Attempt `json:"attempt,omitempty"`
	Rest    *Rest    `json:"rest,omitempty"`
	Twin    *Twin    `json:"twin,omitempty"`
	// Expectation is what an expect step found.
	Expectation *Expectation `json:"expectation,omitempty"`
	// Idle says that all had settled and the operator had been given its time, just before held pods were let go.
	// It is recorded only for honest-status, and not where the nodes are real.
	Idle      bool       `json:"idle,omitempty"`
	Variation *Variation `json:"variation,omitempty"`
	// Gap names a resource whose watch had to start over, so that changes may be missing.
	Gap string `json:"gap,omitempty"`
	// Relisted is Gap for a custom resource. Its writes show whether anything is missing.
	Relisted string `json:"relisted,omitempty"`
	// Doubt says why the run cannot support a pass, and DoubtKind where the cause lies.
	Doubt     string    `json:"doubt,omitempty"`
	DoubtKind DoubtKind `json:"doubtKind,omitempty"`
	// Note is worth knowing, and affects no verdict.
	Note string `json:"note,omitempty"`
	// End says that every step ran and settled.
	End bool `json:"end,omitempty"`
}

// Step marks the start of a step.
type Step struct {
	// Action is the step's key in a scenario file, or "do" for a Go function.
	Action string `json:"action"`
	Target string `json:"target"`
	Setup  bool   `json:"setup,omitempty"`
	// Partial says that the step ends part-way, and not at rest.
	Partial bool `json:"partial,omitempty"`
	// Epilogue marks a step after the last, which is not judged.
	Epilogue bool `json:"epilogue,omitempty"`
	// For is one of the constants below, for a step that the harness adds.
	For string `json:"for,omitempty"`
	// Unmasked is set if masking changed the Target of an exec step.
	Unmasked *Unmasked `json:"unmasked,omitempty"`
}

// Unmasked is what is known of a text from before its secrets were masked.
type Unmasked struct {
	// Matches says of each pattern that the header has for such texts whether it matched.
	Matches map[string]bool `json:"matches"`
}

// What a step that the harness adds is to show.
const (
	// ForDebts resumes what is paused.
	ForDebts = "debts"
	// ForControl restarts the same release.
	ForControl = "control"
	// ForRollback goes back to the old release.
	ForRollback = "rollback"
)

// Rest says that a step came to rest, and how far ahead the harness looked before it ended the step.
type Rest struct {
	// Seconds passed on the operator's clock, in which nothing changed.
	Seconds int `json:"seconds"`
	// RealTime, if not "", says why that clock could not be moved, so that the seconds were waited.
	RealTime string `json:"realTime,omitempty"`
}

// Object is the state of a Kubernetes object after a change.
type Object struct {
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Generation int64  `json:"generation,omitempty"`
	// Owner is the UID of its controller, or else of its first owner.
	Owner       string            `json:"owner,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Deleting is set from the deletionTimestamp on, and Gone once the object has been removed.
	Deleting bool `json:"deleting,omitempty"`
	Gone     bool `json:"gone,omitempty"`
	// Spec has secret values masked. In the file, "same" stands for the object's previous spec.
	Spec json.RawMessage `json:"spec,omitempty"`
	// Body has the fields of a built-in kind that has no spec, such as the rules of a Role.
	Body json.RawMessage `json:"body,omitempty"`
	// Custom marks a custom resource. Status is kept for those alone.
	Custom bool            `json:"custom,omitempty"`
	Status json.RawMessage `json:"status,omitempty"`

	// Files are the data of a ConfigMap or Secret.
	Files map[string]File `json:"files,omitempty"`

	Pod      *Pod      `json:"pod,omitempty"`
	Workload *Workload `json:"workload,omitempty"`
	CRD      *CRD      `json:"crd,omitempty"`
}

// CRD is what matters of one. CRDs are recorded only for crd-safe.
type CRD struct {
	Group   string   `json:"group"`
	Kind    string   `json:"kind"`
	Served  []string `json:"served"`
	Storage string   `json:"storage"`
	Stored  []string `json:"stored"`
	// Webhook says that one converts it, and Trusted that that has a CA bundle.
	Webhook bool `json:"webhook,omitempty"`
	Trusted bool `json:"trusted,omitempty"`
}

// File is what is kept of one key of a ConfigMap or Secret.
type File struct {
	// Digest is equal for equal content, within a run.
	Digest string `json:"digest"`
	// Entries are a config's keys and masked values, in its own order. A Secret has none.
	Entries [][2]string `json:"entries,omitempty"`
	// Malformed says that it is not of the format that its name promises.
	Malformed bool `json:"malformed,omitempty"`
	// MaskedSuffixes has the digests at the end of the file's name that an annotation would show masked, by that masked form.
	MaskedSuffixes map[string]string `json:"maskedSuffixes,omitempty"`
}

// Pod is what matters of a pod's status.
type Pod struct {
	// Ready means that the Ready condition and every readiness gate are true, and that no container
	// is about to restart for a new image.
	Ready bool `json:"ready,omitempty"`
	// Reason says why a pod that cannot start is waiting.
	Reason string `json:"reason,omitempty"`
	// Restarts counts the restarts of its containers.
	Restarts int `json:"restarts,omitempty"`
	// Exited says that the last of those has just happened because the model of the product had its process exit, for Reason.
	Exited bool `json:"exited,omitempty"`
	// Task marks the pod of a Job or of a Helm hook, which is no member.
	Task bool `json:"task,omitempty"`
}

// Workload is what matters of an object that makes pods from a template.
type Workload struct {
	// Replicas is the wanted number of pods, and FirstOrdinal the number of a StatefulSet's first.
	Replicas     int `json:"replicas"`
	FirstOrdinal int `json:"firstOrdinal,omitempty"`
	// Reserved are ordinals that it skips.
	Reserved           []int  `json:"reserved,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	UpdateRevision     string `json:"updateRevision,omitempty"`
}

// Exit is the end of a tool.
type Exit struct {
	By        string `json:"by"`
	Succeeded bool   `json:"succeeded,omitempty"`
	// SawCluster says that it was shown a cluster's resource, or something that one owns.
	SawCluster bool `json:"sawCluster,omitempty"`
}

// View is a custom resource as one API version shows it, at the end of a step.
type View struct {
	// Of is the object's UID or, with an Error, the name of the CRD that cannot be listed.
	Of         string          `json:"of"`
	Version    string          `json:"version"`
	Generation int64           `json:"generation,omitempty"`
	Spec       json.RawMessage `json:"spec,omitempty"`
	Error      string          `json:"error,omitempty"`
}

// Reread is a custom resource whose spec reads differently though nobody has written it, because its CRD
// now prunes or defaults other fields.
type Reread struct {
	// Of is the object's UID.
	Of     string          `json:"of"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// SQL is a statement and its outcome. With no Text, it is a connection that was turned away.
type SQL struct {
	// Database is the FE Service, as namespace/name, and Pod the FE that answered.
	Database string `json:"database"`
	Pod      string `json:"pod,omitempty"`
	By       string `json:"by"`
	Text     string `json:"text,omitempty"`
	// Code is MySQL's, or 0 for success.
	Code    int    `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
	// Unsupported says that the simulator does not know the statement, which a real FE might.
	Unsupported bool `json:"unsupported,omitempty"`
	// Partial says that it failed after it had taken effect on the leader.
	Partial bool `json:"partial,omitempty"`
	// Key and Value are what the statement sets, by the setting's own name and not an alias.
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
	// Unmasked is set if masking changed Text.
	Unmasked *Unmasked `json:"unmasked,omitempty"`
}

// Member is the state of one host in the database, after a change. What the database shows of it may lag.
type Member struct {
	Database string `json:"database"`
	Host     string `json:"host"`
	// Pod is "" for a host that is no pod's name. Its namespace is the database's.
	Pod string `json:"pod,omitempty"`
	// By is the sender of the statement that brought the change, if one did.
	By         string `json:"by,omitempty"`
	Registered bool   `json:"registered,omitempty"`
	Voter      bool   `json:"voter,omitempty"`
	Leader     bool   `json:"leader,omitempty"`
	Alive      bool   `json:"alive,omitempty"`
	// ClusterID tells apart the clusters that have been founded. A host has it while it answers from their metadata.
	ClusterID int `json:"clusterID,omitempty"`
	// Ephemeral says that the metadata of a running host will not outlive its pod.
	Ephemeral bool `json:"ephemeral,omitempty"`
	// Replicas counts the pieces of data that it holds. Behind says that they have missed writes.
	Replicas int  `json:"replicas,omitempty"`
	Behind   bool `json:"behind,omitempty"`
	// Settings are those that differ from the host's earlier events. Configured are all that its config file sets.
	Settings   map[string]string `json:"settings,omitempty"`
	Configured map[string]string `json:"configured,omitempty"`
}

// Outcome is what a user's own invariant returned.
type Outcome struct {
	Invariant    string   `json:"invariant"`
	Violations   []string `json:"violations,omitempty"`
	Inconclusive string   `json:"inconclusive,omitempty"`
}

// Ref names the object as Kind/namespace/name, or Kind/name if it has no namespace.
func (o *Object) Ref() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// Ended reports whether the run reached its end.
func (t *Trace) Ended() bool {
	return slices.ContainsFunc(t.Events, func(e Event) bool { return e.End })
}
