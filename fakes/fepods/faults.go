package fepods

import (
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/rolldrill/rolldrill/fakes/internal/fesim"
)

// Fault has the FEs fail each statement that matches or, with no pattern, refuse every client.
type Fault struct {
	Statement *regexp.Regexp
	// Hang, if not 0, has such a statement wait that long and then lose its connection.
	Hang time.Duration
	// Fired says that the fault has affected a client.
	Fired atomic.Bool
}

// SetFault injects or lifts a fault.
func (f *Fleet) SetFault(fault *Fault, active bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = slices.DeleteFunc(f.faults, func(other *Fault) bool { return other == fault })
	if active {
		f.faults = append(f.faults, fault)
	}
}

// A faultSet holds the active faults, in the order of their injection.
type faultSet []*Fault

// fire marks the first fault that applies to a statement as fired, and returns the error that it causes.
// The statement is "" for a new connection.
func (faults faultSet) fire(statement string) error {
	for _, fault := range faults {
		if fault.Statement == nil {
			fault.Fired.Store(true)
			return fesim.ErrDown
		}
		if statement == "" || !fault.Statement.MatchString(statement) {
			continue
		}
		fault.Fired.Store(true)
		if fault.Hang > 0 {
			return fesim.ErrDown
		}
		return mysql.NewError(mysql.ER_PARSE_ERROR, "injected fault")
	}
	return nil
}

// delay returns how long a statement must hang. If several faults match, the last one counts.
func (faults faultSet) delay(statement string) (length time.Duration) {
	for _, fault := range faults {
		if fault.Hang > 0 && fault.Statement.MatchString(statement) {
			length = fault.Hang
		}
	}
	return length
}
