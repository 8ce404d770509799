package trace

// DoubtKind says where the cause of a doubt lies. Traces that were written before doubts had kinds have none.
type DoubtKind string

const (
	// DoubtUnfiredFault means that a fault was asked for and never took effect.
	DoubtUnfiredFault DoubtKind = "unfired-fault"
	// DoubtStep means that a step could not be carried out, as when the API server refuses a manifest.
	DoubtStep DoubtKind = "step"
	// DoubtProgram means that an operator, a companion or a tool exited, kept failing or never came to rest.
	DoubtProgram DoubtKind = "program"
	// DoubtAttempt means that a program asked something of the world and got no real answer. See Attempt.
	DoubtAttempt DoubtKind = "attempt"
	// DoubtHarness means that rolldrill or its backend could not do its part, or that the run was cut short.
	DoubtHarness DoubtKind = "harness"
)
