package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problems collects mistakes in the order in which they were found.
type Problems []string

// Add records a mistake at a place such as "file.yaml:12". Repeats are dropped.
func (p *Problems) Add(place, message string) { p.addAll(Problems{place + ": " + message}) }

func (p *Problems) addAll(others Problems) {
	for _, line := range others {
		if !slices.Contains(*p, line) {
			*p = append(*p, line)
		}
	}
}

// Unknown returns the message about a name that is not among the valid ones. It suggests the nearest of them.
func Unknown(what, name string, valid []string) string {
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
