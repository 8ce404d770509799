package drill

import (
	"fmt"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/program"
	"github.com/rolldrill/rolldrill/harness/internal/recorder"
	"github.com/rolldrill/rolldrill/harness/internal/settle"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// recordOutcome records how far a step that came to rest has looked ahead, and what weakens its evidence.
func (d *Drill) recordOutcome(step Step, outcome settle.Outcome) {
	if outcome.LookedAhead == 0 {
		return
	}
	operator := d.programs.Find(trace.RoleOperator)
	d.journal.Add(trace.Event{Rest: &trace.Rest{Seconds: int(outcome.LookedAhead.Seconds()), RealTime: outcome.RealTime}})
	if outcome.NoQueues {
		d.journal.Note(operator.Name + " reports no work queues, so it was taken to be settled when its threads and requests were")
	}
	if step.Setup {
		return
	}
	if outcome.RealTime != "" && !step.Epilogue {
		d.journal.Note(fmt.Sprintf("%s; real time was waited, so the run looked only %s ahead (the profile's timerHorizon sets that)",
			outcome.RealTime, outcome.LookedAhead))
	}
	// An operator may well fail or wait for as long as a fault lasts. The step that lifts it shows whether it recovers.
	// Nor need it cope with the next release's chart. The step that starts that release shows whether the cluster recovers.
	if len(d.faults.Active()) > 0 || step.Action == "helm" {
		return
	}
	place := step.Action + " " + step.Target
	if outcome.Failing {
		d.journal.Doubt(d.programs.Blame(fmt.Errorf("%s: the reconciles of %s keep failing%s", place, operator.Name, forResources(operator, d.history.Resources()))))
	}
	if stuck := outcome.Unfinished; stuck.Queue != "" {
		d.journal.Doubt(d.programs.Blame(fmt.Errorf("%s: %s has not finished the work in its queue %q after %s", place, stuck.Program, stuck.Queue, outcome.LookedAhead)))
	}
}

// idleRecorder returns a function that marks a moment at which honest-status may judge a rollout.
// Real nodes wait for nobody, so with those there is no such moment.
func idleRecorder(journal *recorder.Journal, realNodes bool) func() {
	switch {
	case !judges(journal, "honest-status"):
		return func() {}
	case realNodes:
		journal.Note("the nodes are real, so honest-status judges only the ends of steps, and not the middle of a rollout")
		return func() {}
	}
	return func() { journal.Add(trace.Event{Idle: true}) }
}

// forResources names, as the end of a sentence, the resources that the last errors in an operator's log are about.
func forResources(operator *program.Program, resources []*trace.Object) string {
	var names []string
	for _, resource := range operator.InLastErrors(resources) {
		names = append(names, resource.Ref())
	}
	if len(names) == 0 {
		return ""
	}
	return " for " + doubt.NameSome(names)
}
