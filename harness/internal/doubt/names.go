package doubt

import (
	"fmt"
	"strings"
)

// MaxNamed is how many things of one sort a doubt names. It counts the rest.
const MaxNamed = 3

// NameSome reads like "a, b, c and 97 more".
func NameSome(names []string) string {
	if len(names) <= MaxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:MaxNamed], ", "), len(names)-MaxNamed)
}
