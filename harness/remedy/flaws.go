package remedy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// flawOf returns the reason for which a plan's run does not do what the plain upgrade does, one cluster at a time. It returns "" if there is none.
func flawOf(p plan, run, base recording) string {
	if objection := pin.Objection(run.Run, base.Run); objection != "" {
		return objection
	}
	for _, inv := range run.Invariants {
		if (inv.Name == "no-overlap" || inv.Name == "converges") && inv.Verdict != result.Pass {
			return oneViolation(inv)
		}
	}
	if early := outOfTurn(p, run.t); early != nil {
		return early.Pod.Name + " restarts before its cluster's turn, or after it"
	}
	planned, plain := restartsIn(run.t), restartsIn(base.t)
	for _, member := range base.t.Members {
		// With fewer restarts, lifting the hold has not made the operator render the cluster again.
		if group := member.Group; len(planned[group]) != len(plain[group]) {
			return fmt.Sprintf("%s has %d restarts, and %d in the plain upgrade", group, len(planned[group]), len(plain[group]))
		}
	}
	clusters := run.t.Objects.Clusters(run.t.Start)
	for _, debt := range invariant.FinalDebts(run.t) {
		cluster := clusters[debt.Pod.Group.Whole()]
		// What the user had paused stays so, with all that it owes.
		if cluster == nil || !run.t.Objects.Paused(cluster, run.t.Start) {
			return debt.Pod.Name + " is left owing a restart"
		}
	}
	expected := resourceChanges(base.t)
	for _, change := range resourceChanges(run.t) {
		if !slices.Contains(expected, change) {
			return change + " does not end as it was"
		}
	}
	return ""
}

// oneViolation returns the message that sorts first, since which violation happens first is a race. The invariant must have failed.
func oneViolation(inv result.Invariant) string {
	return slices.MinFunc(inv.Violations, func(a, b result.Violation) int { return cmp.Compare(a.Message, b.Message) }).Message
}

// outOfTurn returns a restart that does not come in the step in which the runbook says that it will, or nil.
func outOfTurn(p plan, t *timeline.Timeline) *timeline.Restart {
	// The run ends with the upgrade, and a step for each cluster that was held.
	step := t.StepStart(t.Now())
	turns := map[timeline.Group]int{}
	for _, s := range slices.Backward(p.stages) {
		if s.lift != nil {
			turns[s.cluster] = step
			step = t.StepStart(step - 1)
		}
	}
	for _, r := range t.Restarts {
		turn, held := turns[r.Pod.Group.Whole()]
		if !held {
			turn = step
		}
		if !r.Injected && t.StepStart(r.Down) != turn {
			return r
		}
	}
	return nil
}

// resourceChanges names the fields of the clusters' specs that differ between the start of the judged steps and their end.
func resourceChanges(t *timeline.Timeline) []string {
	var changes []string
	for _, resource := range t.Objects.Clusters(t.Start) {
		before := resource.AsOf(t.Start).Rooted()
		for _, change := range explain.Diff(before, resource.AsOf(t.Now()).Rooted()) {
			if !isDefaulted(t, resource, change.Path) {
				changes = append(changes, change.Path+" of "+resource.Ref())
			}
		}
	}
	slices.Sort(changes)
	return changes
}

// isDefaulted reports whether a new CRD has changed a field. Any write then stores that change, and the plain upgrade may have made none.
func isDefaulted(t *timeline.Timeline, resource *timeline.Object, path string) bool {
	for _, e := range t.Events {
		if e.Reread == nil || e.Reread.Of != resource.UID {
			continue
		}
		if slices.ContainsFunc(timeline.RereadChanges(e.Reread), func(c explain.Change) bool { return c.Path == path }) {
			return true
		}
	}
	return false
}

// stopsOf words the findings that say stop in a remedy's run. It adds the preflight's of the kind crds, which no other run looks for.
func stopsOf(run, preflight result.Run) []string {
	onlyInPreflight := slices.DeleteFunc(slices.Clone(preflight.Findings), func(f result.Finding) bool { return f.Kind != "crds" })
	var stops []string
	for _, f := range slices.Concat(run.Findings, onlyInPreflight) {
		if f.Severity == result.Stop {
			stops = append(stops, f.Subject()+" "+f.Message)
		}
	}
	return stops
}
