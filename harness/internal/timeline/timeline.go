// Package timeline turns a trace into what invariants speak of: objects, members, outages and restarts.
//
// A run follows its own progress with a Tracker, which it feeds as events arrive. Judging reads the
// Timeline of a whole trace, which Build makes by feeding a Tracker all at once.
//
// A moment is an index into Log.Events, which are in revision order.
package timeline

import (
	"math"
	"slices"

	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Never is the moment of what has not happened.
const Never = math.MaxInt

// Timeline is a run's history: its events, and all that follows from them.
type Timeline struct {
	*Log
	Profile *profile.Profile
	Objects *ObjectIndex
	Config  ConfigReader

	// Pods leaves out the pods of Jobs.
	Pods    []*Pod
	Members []*Member
	// Restarts are those of the judged steps, in the order in which their pods went down.
	Restarts []*Restart
	// UnclearLosses are the pods of which it cannot be told whether the scenario asked for them to go.
	UnclearLosses []UnclearLoss

	// Database is as in the trace's header. Databases has those that had a member or got a statement.
	Database  string
	Databases []*Database
	// Calls is as in the trace's header. If it is set, every cluster has a database.
	Calls bool

	// HeldBack are the restarts that only a pause was preventing when the last step ended.
	HeldBack []Debt

	specs *specCache
	// freshness is the result of CompareTwins, or nil before it is first needed.
	freshness []Freshness
	// decisions is nil until Attribute first needs it.
	decisions *decisions
}

// Build reads a trace, whole or cut short.
func Build(tr *trace.Trace) *Timeline {
	tracker := New(tr.Header)
	tracker.Add(tr.Events...)
	return tracker.complete()
}

// Judged is Build without the trace's epilogue, the steps after the last one that is judged.
// Of the epilogue it keeps only HeldBack.
func Judged(tr *trace.Trace) *Timeline {
	whole := Build(tr)
	epilogue := slices.IndexFunc(whole.Events, func(e trace.Event) bool { return e.Step != nil && e.Step.Epilogue })
	if epilogue < 0 {
		return whole
	}
	t := Build(&trace.Trace{Header: tr.Header, Events: whole.Events[:epilogue]})
	t.Ended = true
	t.HeldBack = heldBack(t.Pods, whole.RestartsFor(trace.ForDebts))
	return t
}

// Unjudged is Build with the steps that the harness added counted as judged, so that their restarts are found too.
func Unjudged(tr *trace.Trace) *Timeline {
	events := slices.Clone(tr.Events)
	for i, e := range events {
		if e.Step != nil && e.Step.For != "" {
			step := *e.Step
			step.Setup = false
			events[i].Step = &step
		}
	}
	return Build(&trace.Trace{Header: tr.Header, Events: events})
}

// RestartsFor returns the restarts of the steps that the harness added for a purpose, such as trace.ForControl.
func (t *Timeline) RestartsFor(purpose string) []*Restart {
	var found []*Restart
	for _, r := range t.Restarts {
		if t.stepAt(r.Down).For == purpose {
			found = append(found, r)
		}
	}
	return found
}

// DeletedByScenario reports whether the scenario deleted the object, or an owner with which it went.
func (t *Timeline) DeletedByScenario(o *Object) bool {
	if o.DeletedBy != "" {
		return o.DeletedBy == trace.ByScenario
	}
	// A trace may be cut between a deletion and the record of who asked for it.
	inUnfinishedStep := !t.Ended && o.Deleted > t.StepStart(t.Now())
	if inUnfinishedStep && mayDelete(t.stepAt(t.Now())) {
		return true
	}
	return slices.ContainsFunc(t.Objects.owners(o.AsOf(o.Deleted).Owner), func(owner *Object) bool {
		return owner.DeletedBy == trace.ByScenario && owner.Deleted <= o.Deleted
	})
}

// mayDelete reports whether a step is of a kind in which the scenario itself may delete objects.
func mayDelete(step trace.Step) bool {
	return step.Action == "delete" || step.Action == "do" || step.Action == "fault"
}
