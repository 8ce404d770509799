package result

// Advice answers the question whether an upgrade may be shipped.
type Advice string

// The advice is the worst severity among a run's findings. It is unknown if the run is inconclusive and nothing says stop.
const (
	AdviceStop    Advice = "stop"
	AdviceCaution Advice = "caution"
	AdviceGo      Advice = "go"
	AdviceUnknown Advice = "unknown"
)

// Severity ranks a finding by harm.
type Severity string

// The severities, worst first.
const (
	Stop    Severity = "stop"
	Caution Severity = "caution"
	Info    Severity = "info"
)

// Author is the party whose decision a change was. That need not be the one who wrote it:
// an operator also writes what a chart or a user has asked for.
type Author string

// The authors of changes.
const (
	AuthorOperator Author = "operator"
	AuthorChart    Author = "chart"
	AuthorCRD      Author = "crd"
	AuthorUser     Author = "user"
)

// Finding is something that the judged steps did, or that they leave waiting. See docs/findings.md.
type Finding struct {
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	// Object is Kind/namespace/name. Message says what happens to it, and does not repeat its name.
	Object  string `json:"object"`
	Message string `json:"message"`
	// Objects is set if equal findings were grouped. It lists the object of each, and begins with Object.
	Objects []string `json:"objects,omitempty"`
	// Clusters are those that it concerns, as namespace/name. Component is set if it concerns only that one of each.
	Clusters  []string `json:"clusters,omitempty"`
	Component string   `json:"component,omitempty"`
	// Details are further facts, a line each.
	Details []string `json:"details,omitempty"`
	// Changes are its causes. In a group they are those of Object.
	Changes []Change `json:"changes,omitempty"`
	// Next says what to do about it.
	Next string `json:"next,omitempty"`
	// Events are the Seq numbers of the trace events that witness it.
	Events []int `json:"events,omitempty"`
}
