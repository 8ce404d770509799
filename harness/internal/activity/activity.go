// Package activity holds the values in which the parts of a run say what they are doing. The parts
// produce them and package settle reads them, so that neither needs to import the other.
package activity

import (
	"cmp"
	"context"
	"slices"
)

// Reading is one look at something that does work.
type Reading struct {
	// Busy says what is at work, as in "operator v2 has a request in flight". It is "" if nothing is.
	Busy string
	// Work is a count that grows with all that is done. It shows work that began and ended between two readings.
	Work float64
	// Operator is set by the reading that looked at the work queues of the operator.
	Operator *Queues
}

// And joins two readings. Of two things that are busy, it names the first.
func (r Reading) And(other Reading) Reading {
	return Reading{Busy: cmp.Or(r.Busy, other.Busy), Work: r.Work + other.Work, Operator: cmp.Or(r.Operator, other.Operator)}
}

// Held is what a gate is keeping back.
type Held struct {
	// Transitions could happen now, and will not until they are applied.
	Transitions []Transition
	// Waiting describes something that will go on by itself, such as a pod on a real node. It is "" if there is nothing.
	Waiting string
	// OnPurpose says that the scenario asked for that wait, so that it is no lack of progress.
	OnPurpose bool
}

// And joins what two gates hold. Of two things that are waited for, it names the first.
func (h Held) And(other Held) Held {
	return Held{
		Transitions: slices.Concat(h.Transitions, other.Transitions),
		Waiting:     cmp.Or(h.Waiting, other.Waiting),
		OnPurpose:   h.OnPurpose || other.OnPurpose,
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
	// Busy names a queue that holds an item or is working on one.
	Busy string
	Counts
}

// Counts are totals over all of a program's queues.
type Counts struct {
	Adds float64
	// Retries counts the items that were put back with a delay, after an error or on purpose.
	Retries float64
	// These are the outcomes of reconciles, which only controller-runtime reports.
	Successes, Requeues, Errors float64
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
