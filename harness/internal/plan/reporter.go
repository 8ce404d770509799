package plan

import "github.com/rolldrill/rolldrill/harness/internal/input"

// A reporter collects the mistakes in a scenario, each with the place at which it was made.
type reporter struct {
	// document is nil for a scenario written in Go.
	document *input.Document
	problems input.Problems
}

// place returns the file and line of a path or, for a scenario written in Go, the path itself.
func (r *reporter) place(at string) string { return r.document.Place(at) }

func (r *reporter) add(at, message string) { r.problems.Add(r.place(at), message) }

// addMissing reports that something is missing, unless a misspelt or mistyped field at that path already explains it.
func (r *reporter) addMissing(at, message string) {
	if !r.document.HasMistakeUnder(at) {
		r.add(at, message)
	}
}

// addOption reports a mistake in the options, which have no place in the scenario.
func (r *reporter) addOption(message string) { r.problems = append(r.problems, message) }
