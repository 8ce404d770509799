// Package activity holds the values in which the parts of a run say what they are doing. The parts
// produce them and package settle reads them, so that neither needs to import the other.
package activity

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// Reading is one look at something that does work.
type Reading struct {
	// Busy says what is at work, as in "operator v2 has a request in flight". It is "" if nothing is.
	Busy string
	// Work is a count that grows with all that is done. It shows work that began and ended between two readings.
	Work float64
	// Distinct is a count that grows with each request that a program has not made lately. Polling does not move it.
	Distinct int
	// InProgress is a reconcile that a program is in the middle of. That is not Busy: with no thread
	// running and no request in flight, it is waiting for a timer or for a pod.
	InProgress Reconcile
	// Operator is set by the reading that looked at the work queues of the operator.
	Operator *Queues
}

// Reconcile is work in one of a program's queues. The zero value is none.
type Reconcile struct {
	Program, Queue string
	// Age is how long it has gone on, by the program's clock. It is Ageless if the program does not say.
	Age time.Duration
}

// Ageless is the age of a reconcile that may have gone on for any length of time.
const Ageless = time.Duration(math.MaxInt64)

// Older returns the one of two that has gone on for longer.
func (r Reconcile) Older(other Reconcile) Reconcile {
	if r.Queue == "" || other.Age > r.Age {
		return other
	}
	return r
}

// And joins two readings. Of two things that are busy, it names the first.
func (r Reading) And(other Reading) Reading {
	return Reading{
		Busy: cmp.Or(r.Busy, other.Busy), Work: r.Work + other.Work, Distinct: r.Distinct + other.Distinct,
		InProgress: r.InProgress.Older(other.InProgress), Operator: cmp.Or(r.Operator, other.Operator),
	}
}

// Held is what a gate is keeping back.
type Held struct {
	// Transitions could happen now, and will not until they are applied.
	Transitions []Transition
	// Waiting describes something that will go on by itself, such as a pod on a real node. It is "" if there is nothing.
	Waiting string
	// OnPurpose says that the scenario asked for that wait, so that it is no lack of progress.
	OnPurpose bool
	// Timed, if not 0, is how long it takes on the operator's clock until something that is held may go on.
	Timed time.Duration
}

// And joins what two gates hold. Of two things that are waited for, it takes the first, and of two times the shorter.
func (h Held) And(other Held) Held {
	timed := min(h.Timed, other.Timed)
	if timed == 0 {
		timed = max(h.Timed, other.Timed)
	}
	return Held{
		Transitions: slices.Concat(h.Transitions, other.Transitions),
		Waiting:     cmp.Or(h.Waiting, other.Waiting),
		OnPurpose:   h.OnPurpose || other.OnPurpose,
		Timed:       timed,
	}
}

// Transition is one thing that can happen next, such as a pod turning ready.
type Transition struct {
	// Verb reads like "starting", and Name is that of the object.
	Verb, Name string
	// Apply makes it happen. It may be called at the same time as that of other transitions.
	Apply func(context.Context) error
}

// Queues is what a program's metrics say of its work queues.
type Queues struct {
	// Done counts the finished items of each queue. It is empty if the program reports no queue.
	Done map[string]float64
	// PutOff counts, for each queue, the items that were put back with a delay.
	PutOff map[string]float64
	// Busy names a queue that holds an item or is working on one.
	Busy string
	// BusyFor is the Age of that work. If several queues are busy, the one with the oldest is named.
	BusyFor time.Duration
	// ReportsOutcomes says that the program counts the reconciles that succeed too.
	ReportsOutcomes bool
	Counts
}

// Counts are totals over all of a program's queues.
type Counts struct {
	Adds float64
	// Retries counts the items that were put back with a delay, after an error or on purpose.
	Retries float64
	// These are the outcomes of reconciles, which controller-runtime reports, and few others.
	Successes, Requeues, Errors float64
	// Abandoned counts the errors after which a reconcile is not tried again.
	Abandoned float64
}

// Tally counts what a run has recorded.
type Tally struct {
	Events int
	// Changes counts the events that show a change to an object or a member, however slight.
	Changes int
	// Progress counts the changes that bring a rollout on: a change to a member or to a pod's state,
	// a new generation, a creation or a removal.
	Progress    int
	PodsRemoved int
	// Rev is the highest revision that has been seen.
	Rev int64
	// EditedEndlessly names an object that was edited more often in one step than any rollout needs.
	EditedEndlessly string
}
