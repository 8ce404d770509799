package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxProblems bounds the list, and with it the time that the search for a repeat takes.
	maxProblems = 1000
	// maxNameLength is how much of a name a message quotes. The names of Kubernetes objects have 253 characters at most.
	maxNameLength = 320
)

// Problems collects mistakes in the order in which they were found.
type Problems []string

// Add records a mistake at a place such as "file.yaml:12". Repeats are dropped, and a long list is cut short.
func (p *Problems) Add(place, message string) { p.addAll(Problems{place + ": " + message}) }

func (p *Problems) addAll(others Problems) {
	for _, line := range others {
		if p.isFull() || slices.Contains(*p, line) {
			continue
		}
		if len(*p) == maxProblems {
			line = fmt.Sprintf("there are more mistakes than these %d", maxProblems)
		}
		*p = append(*p, line)
	}
}

// isFull reports whether further mistakes would be dropped.
func (p *Problems) isFull() bool { return len(*p) > maxProblems }

// shortName cuts a name that is too long to be worth showing whole.
func shortName(name string) string {
	if len(name) <= maxNameLength {
		return name
	}
	return strings.ToValidUTF8(name[:maxNameLength], "") + "..."
}

// Unknown returns the message about a name that is not among the valid ones. It suggests the nearest of them.
func Unknown(what, name string, valid []string) string {
	name = shortName(name)
	message := fmt.Sprintf("unknown %s %q", what, name)
	if len(valid) == 0 {
		return message
	}
	distance := func(s string) int { return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(s)) }
	valid = slices.Compact(slices.Sorted(slices.Values(valid)))
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	switch {
	case distance(nearest) <= max(2, len(name)/3), len(valid) == 1:
		return fmt.Sprintf("%s; did you mean %q?", message, nearest)
	case len(valid) <= 20:
		return fmt.Sprintf("%s; the nearest is %q, of: %s", message, nearest, strings.Join(valid, ", "))
	}
	return fmt.Sprintf("%s; the nearest is %q", message, nearest)
}
