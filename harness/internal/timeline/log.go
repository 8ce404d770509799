package timeline

import (
	"slices"

	"github.com/rolldrill/rolldrill/harness/trace"
)

// Log is a run's events in revision order, divided into steps.
type Log struct {
	Events []trace.Event
	// Start is the moment at which the judged steps begin, or Never.
	Start int
	// Ended says that the run reached its end, so that its last state is final.
	Ended bool

	// These hold the moments of the events of one kind, in order.
	steps, faults, scenarioWrites, ends []int
}

// push appends an event.
func (l *Log) push(e trace.Event) {
	at := len(l.Events)
	l.Events = append(l.Events, e)
	moments := l.momentsOfKind(e)
	if moments != nil {
		*moments = append(*moments, at)
	}
	if e.Step != nil && !e.Step.Setup {
		l.Start = min(l.Start, at)
	}
	l.Ended = len(l.ends) > 0
}

// pop takes back the last push, and returns its event.
func (l *Log) pop() trace.Event {
	at := l.Now()
	e := l.Events[at]
	l.Events = l.Events[:at]
	moments := l.momentsOfKind(e)
	if moments != nil {
		*moments = withoutLast(*moments)
	}
	if l.Start == at {
		l.Start = Never
	}
	l.Ended = len(l.ends) > 0
	return e
}

// momentsOfKind returns the list in which an event belongs, or nil if its kind has none.
func (l *Log) momentsOfKind(e trace.Event) *[]int {
	switch {
	case e.Step != nil:
		return &l.steps
	case e.Fault != nil:
		return &l.faults
	case e.Write != nil && e.Write.By == trace.ByScenario:
		return &l.scenarioWrites
	case e.End:
		return &l.ends
	}
	return nil
}

func withoutLast[T any](items []T) []T { return items[:len(items)-1] }

// Now is the last moment.
func (l *Log) Now() int { return len(l.Events) - 1 }

// Seq returns the number by which the trace knows a moment's event.
func (l *Log) Seq(moment int) int { return l.Events[moment].Seq }

// stepsBegun counts the steps that began at or before a moment, which may be Never.
func (l *Log) stepsBegun(moment int) int {
	count, beginsStep := slices.BinarySearch(l.steps, moment)
	if beginsStep {
		count++
	}
	return count
}

// StepStart returns the first moment of the step in which a moment lies. Before the first step, that is 0.
func (l *Log) StepStart(moment int) int {
	begun := l.stepsBegun(moment)
	if begun == 0 {
		return 0
	}
	return l.steps[begun-1]
}

// StepEnd returns the last moment of the step in which a moment lies.
func (l *Log) StepEnd(moment int) int {
	begun := l.stepsBegun(moment)
	if begun == len(l.steps) {
		return l.Now()
	}
	return l.steps[begun] - 1
}

// stepAt returns the step in which a moment lies. Before the first step, that is the zero value.
func (l *Log) stepAt(moment int) trace.Step {
	begun := l.stepsBegun(moment)
	if begun == 0 {
		return trace.Step{}
	}
	return *l.Events[l.steps[begun-1]].Step
}

// StepFinished reports whether the step in which a moment lies is over, so that the trace has all of it.
func (l *Log) StepFinished(moment int) bool { return l.Ended || l.StepEnd(moment) < l.Now() }

// ChangeStart returns the start of the latest step up to a moment that changed what is wanted.
// Injecting and lifting faults, and choosing a leader, only continue the change before them.
func (l *Log) ChangeStart(moment int) int {
	for _, at := range slices.Backward(l.steps[:l.stepsBegun(moment)]) {
		action := l.Events[at].Step.Action
		continuesChange := action == "fault" || action == "heal" || action == "leader"
		if at == l.Start || !continuesChange {
			return at
		}
	}
	return 0
}

// SettledMoments returns the last moment of each judged step that came to rest.
func (l *Log) SettledMoments() []int {
	var moments []int
	for _, at := range l.steps {
		if at >= l.Start && !l.Events[at].Step.Partial && l.StepFinished(at) {
			moments = append(moments, l.StepEnd(at))
		}
	}
	return moments
}

// HasFaults reports whether a fault is in force at a moment. One that only kills a pod is over at once.
func (l *Log) HasFaults(moment int) bool {
	for fault := range l.activeFaults(moment) {
		if fault.Kind() != trace.FaultKilled {
			return true
		}
	}
	return false
}

// activeFaults returns the faults that have been injected and not lifted at a moment.
func (l *Log) activeFaults(moment int) map[trace.FaultSpec]bool {
	active := map[trace.FaultSpec]bool{}
	for _, at := range l.faults {
		if at > moment {
			break
		}
		fault := l.Events[at].Fault
		if fault.Lifted {
			delete(active, fault.FaultSpec)
		} else {
			active[fault.FaultSpec] = true
		}
	}
	return active
}
