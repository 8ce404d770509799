package result

// Rehearsal says how a run differed from production.
type Rehearsal struct {
	// Nodes is "" if the trace is too old to say.
	Nodes Nodes `json:"nodes,omitempty"`
	// StandIns are the releases that were started and are rolldrill's own imitations of an operator.
	StandIns []string `json:"standIns,omitempty"`
	// Database says what answered SQL, as the trace's header does.
	Database string `json:"database,omitempty"`
	// Answers says that a model of the product stood ready to answer HTTP and exec in place of the pods.
	Answers bool `json:"answers,omitempty"`
	// JobsNotRun are the Jobs whose containers never ran, as Kind/namespace/name.
	JobsNotRun []string `json:"jobsNotRun,omitempty"`
	// LookAheadSeconds is the least time for which a judged step was watched after its last change. It is 0 if none came to rest.
	LookAheadSeconds int `json:"lookAheadSeconds,omitempty"`
	// Rollback is "" if the old release was not seen to take over again.
	Rollback Rollback `json:"rollback,omitempty"`
}

// Nodes says what played the pods.
type Nodes string

// Simulated nodes belong to a local control plane, and run no container.
const (
	NodesSimulated Nodes = "simulated"
	NodesReal      Nodes = "real"
)

// Rollback says how going back to the old release was rehearsed.
type Rollback string

// A preflight goes back after the judged steps, and its tenants count what restarts then. A scenario may do so in a step of its own.
const (
	RollbackAfterwards Rollback = "afterwards"
	RollbackInSteps    Rollback = "steps"
)
