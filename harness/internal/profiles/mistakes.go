package profiles

import (
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

// Mistakes checks a profile that comes from no file of its own, as that of a trace. Each mistake begins with its field.
func Mistakes(p *profile.Profile) []string {
	var problems input.Problems
	check(p, reporter{problems: &problems})
	var mistakes []string
	for _, problem := range problems {
		// With no document, the place only repeats the field.
		_, mistake, _ := strings.Cut(problem, ": ")
		mistakes = append(mistakes, mistake)
	}
	return mistakes
}
