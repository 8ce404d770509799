// Package fault keeps track of the faults that are in force. The parts of the run play them.
package fault

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Injected is a fault that some part of the run is playing.
type Injected struct {
	// Lift ends it.
	Lift func()
	// Fired reports whether it has had an effect.
	Fired func() bool
}

// Set holds the faults that are in force, and records each as it comes and goes. Its methods are for one goroutine.
type Set struct {
	Journal *recorder.Journal

	active []activeFault
}

type activeFault struct {
	spec trace.FaultSpec
	Injected
}

// Announce records a fault that is about to be played. It refuses one that names a pod which does not exist.
func (s *Set) Announce(spec trace.FaultSpec) error {
	switch spec.Kind() {
	case trace.FaultUnready, trace.FaultKilled, trace.FaultHeld:
		var pods []string
		for _, pod := range s.Journal.Live(func(o *trace.Object) bool { return o.Pod != nil }) {
			pods = append(pods, pod.Namespace+"/"+pod.Name)
		}
		if !slices.Contains(pods, spec.Value()) {
			return doubt.UnfiredFault(input.Unknown("pod", spec.Value(), pods))
		}
	}
	s.Journal.Add(trace.Event{Fault: &trace.Fault{FaultSpec: spec}})
	return nil
}

// Add takes a fault that stays in force until it is lifted.
func (s *Set) Add(spec trace.FaultSpec, injected Injected) {
	s.active = append(s.active, activeFault{spec, injected})
}

// Active returns the faults that are in force, in the order in which they came.
func (s *Set) Active() []trace.FaultSpec {
	var specs []trace.FaultSpec
	for _, f := range s.active {
		specs = append(specs, f.spec)
	}
	return specs
}

// Heal lifts the faults that have this value, or all of them if it is "".
func (s *Set) Heal(value string) {
	s.lift(func(f activeFault) bool { return value == "" || value == f.spec.Value() })
}

// HealAtEnd lifts the faults that are left after the last step. A broken image stays broken if no
// workload asks for it any more, since getting the pods away from it is the operator's job.
func (s *Set) HealAtEnd() {
	s.lift(func(f activeFault) bool {
		abandoned := f.spec.Kind() == trace.FaultNeverReady && f.Fired() && !s.imageIsWanted(f.spec.NeverReady)
		return !abandoned
	})
}

// imageIsWanted leaves out ReplicaSets, which a Deployment keeps for its old templates.
func (s *Set) imageIsWanted(image string) bool {
	workloads := s.Journal.Live(func(o *trace.Object) bool {
		return o.Workload != nil && o.Kind != "ReplicaSet" && bytes.Contains(o.Spec, []byte(strconv.Quote(image)))
	})
	return len(workloads) > 0
}

// lift ends the faults that match. One that never fired puts the run in doubt.
func (s *Set) lift(match func(activeFault) bool) {
	var kept []activeFault
	for _, f := range s.active {
		if !match(f) {
			kept = append(kept, f)
			continue
		}
		s.Journal.Add(trace.Event{Fault: &trace.Fault{FaultSpec: f.spec, Lifted: true}})
		f.Lift()
		if !f.Fired() {
			s.Journal.Doubt(doubt.UnfiredFault(f.spec.String()))
		}
	}
	s.active = kept
}
