package reports

import "fmt"

// Bisect is what the command bisect found.
type Bisect struct {
	// Commit is the full hash of the first commit that fails. It is "" if none was singled out.
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Fields are those behind its violations.
	Fields []string `json:"fields,omitempty"`
	// Skipped did not build, or were inconclusive.
	Skipped []Commit `json:"skipped,omitempty"`
	// Candidates take the place of Commit if any of them may be the first that fails.
	Candidates []Commit `json:"candidates,omitempty"`
}

// Commit is one commit of a bisection.
type Commit struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Reason says why it was skipped.
	Reason string `json:"reason,omitempty"`
}

func (c Commit) String() string { return fmt.Sprintf("%.8s (%s)", c.Commit, c.Subject) }
