// Package mutate gives the packages under harness the functions of the module's internal/mutate.
package mutate

import "github.com/rolldrill/rolldrill/internal/mutate"

// These are documented there.
var (
	AddBytes   = mutate.AddBytes
	AddStrings = mutate.AddStrings
	Inputs     = mutate.Inputs
)
