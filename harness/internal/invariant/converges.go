package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// converges needs the end of the run, which comes after faults are lifted and timers waited out.
// Only a fight over an object shows before that.
func converges(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	for _, o := range t.Objects.All {
		owners := competingOwners(t, o)
		if owners != nil {
			f.violate(result.Violation{Message: fmt.Sprintf("%s is fought over by %s", o.Ref(), strings.Join(owners, " and "))})
		}
	}
	if !t.Ended {
		return
	}
	for _, shortfall := range t.Shortfalls() {
		f.violate(result.Violation{Message: shortfall})
	}
	var overdue []timeline.Debt
	for _, debt := range t.Owed(t.Now()) {
		rest := mayStillRoll(t, debt.Pod.Group)
		if rest == nil {
			overdue = append(overdue, debt)
			continue
		}
		f.doubt(fmt.Sprintf("%s: the operator stopped in mid-rollout, and was given only %d s to go on; raise the profile's timerHorizon if it pauses for longer",
			debt.Pod.Group, rest.Seconds))
	}
	reportDebts(overdue, f)
}

// mayStillRoll returns the rest of the last step if an operator may only be pausing between a component's pods, and otherwise nil.
// That is so if it was deleting them itself, and its clock could not be moved.
func mayStillRoll(t *timeline.Timeline, group timeline.Group) *trace.Rest {
	rolling := slices.ContainsFunc(t.Restarts, func(r *timeline.Restart) bool {
		return r.Pod.Group == group && r.Down >= t.ChangeStart(t.Now()) && trace.RoleOf(r.Pod.DeletedBy) == trace.RoleOperator
	})
	for _, e := range t.Events[t.StepStart(t.Now()):] {
		if rolling && e.Rest != nil && e.Rest.RealTime != "" {
			return e.Rest
		}
	}
	return nil
}

// minOwnerChanges is how often an object must change owners to be fought over: there, back, and there again.
const minOwnerChanges = 3

// competingOwners names the owners that kept taking an object from one another in the judged steps, or returns nil.
func competingOwners(t *timeline.Timeline, o *timeline.Object) []string {
	var names []string
	changes := 0
	for i, v := range o.Versions[1:] {
		previous := o.Versions[i].Owner
		changedHands := previous != "" && v.Owner != "" && v.Owner != previous
		if v.At < t.Start || !changedHands {
			continue
		}
		changes++
		owner := t.Objects.Get(v.Owner)
		if owner != nil {
			names = append(names, owner.Ref())
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	// With as many owners as changes, the object was passed on and never taken back.
	if changes < minOwnerChanges || changes <= len(names) {
		return nil
	}
	return names
}
