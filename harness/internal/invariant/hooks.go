package invariant

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

func hooks(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !sqlWasRecorded(t, f) {
		return
	}
	var debts []timeline.Debt
	if t.Ended {
		debts = t.Owed(t.Now())
	}
	anyRan, anyOwed := false, false
	for _, db := range t.Databases {
		rollouts := findRollouts(t, db)
		owed := filter(debts, func(debt timeline.Debt) bool { return db.Serves(debt.Pod.Group.Whole()) })
		for _, rule := range t.Profile.Hooks {
			h, err := newHook(rule, db.Statements)
			if err != nil {
				f.doubt("the profile's hook: " + err.Error())
				return
			}
			sent := h.sentSince(t.Start)
			if slices.ContainsFunc(sent, func(s timeline.Statement) bool { return sentByRelease(s.By) }) {
				anyRan = true
			}
			calledFor := slices.ContainsFunc(owed, func(debt timeline.Debt) bool { return h.protects(debt.Pod) && h.neededFor(debt.Pod, owedHop(t, debt)) })
			if calledFor && sent == nil && !h.isInForce(db, t.Now()) {
				anyOwed = true
			}
			for _, r := range rollouts {
				r.judge(h, f)
			}
		}
	}
	switch {
	case anyRan:
	case anyOwed || f.violations != nil:
		f.violations = []result.Violation{noHookRan(t, f.violations)}
	default:
		f.notes = append(f.notes, "the operator ran no hook, and none was called for")
	}
}

// noHookRan is one violation that takes the place of those for each missed hook.
func noHookRan(t *timeline.Timeline, missed []result.Violation) result.Violation {
	v := result.Violation{Message: "no hook ran"}
	for _, m := range missed {
		v.Details = append(v.Details, m.Message)
		v.Events = m.Events
		v.Changes = m.Changes
	}
	if missed == nil {
		v.Details = []string{"the restarts that call for one have not begun"}
	}
	// The operator's last failed statement or call often shows why.
	for _, e := range slices.Backward(t.Events[min(t.Start, t.Now()):]) {
		s := e.SQL
		if s != nil && s.Code != 0 && sentByRelease(s.By) {
			v.Details = append(v.Details, fmt.Sprintf("%s last got error %d: %s (event %d)", s.By, s.Code, s.Message, e.Seq))
			break
		}
		c := e.Call
		if c != nil && c.Failure != "" {
			v.Details = append(v.Details, fmt.Sprintf("the last call of %s that failed was to %s: %s (event %d)", c.By, c.Pod, c.Failure, e.Seq))
			break
		}
	}
	return v
}

// rollout is the restarts of one change in one database, and of the changes that came before it had finished.
type rollout struct {
	t        *timeline.Timeline
	db       *timeline.Database
	restarts []*timeline.Restart
	// from and to bound the statements that belong to it.
	from, to int
	// finished says that by then every pod had recovered and none was owing a restart.
	finished bool
}

func findRollouts(t *timeline.Timeline, db *timeline.Database) []rollout {
	// A pod that the scenario deletes is part of a rollout if it comes back with another version.
	restarts := filter(t.Restarts, func(r *timeline.Restart) bool {
		return db.Serves(r.Pod.Group.Whole()) && (!r.Injected || hopOf(t, r).changed())
	})
	changes := groupByChange(t, restarts)
	var found []rollout
	current := rollout{t: t, db: db, from: t.Start}
	for i, change := range changes {
		isLast := i == len(changes)-1
		current.restarts = append(current.restarts, change...)
		current.to = t.Now()
		if !isLast {
			current.to = t.ChangeStart(changes[i+1][0].Down) - 1
		}
		current.finished = current.finishedBy(current.to)
		if current.finished || isLast {
			found = append(found, current)
			current = rollout{t: t, db: db, from: current.to + 1}
		}
	}
	return found
}

// finishedBy reports whether the rollout is known to have been over at the end of a step.
func (r rollout) finishedBy(stepEnd int) bool {
	if !r.t.StepFinished(stepEnd) || lastToRecover(r.restarts).End > stepEnd {
		return false
	}
	return !slices.ContainsFunc(r.t.Owed(stepEnd), func(d timeline.Debt) bool { return r.db.Serves(d.Pod.Group.Whole()) })
}

func lastToRecover(restarts []*timeline.Restart) *timeline.Restart {
	return slices.MaxFunc(restarts, func(a, b *timeline.Restart) int { return cmp.Compare(a.End, b.End) })
}

// lastToAwait returns the restart that the post-hook must follow.
func (r rollout) lastToAwait(h hook) *timeline.Restart {
	during := filter(r.restarts, func(restart *timeline.Restart) bool { return slices.Contains(h.During, restart.Pod.Group.Component) })
	if h.Setting != "" || during == nil {
		return lastToRecover(r.restarts)
	}
	return lastToRecover(during)
}

// judge reports the first thing that is wrong with a hook: it came too late, it lapsed, or it was not undone.
func (r rollout) judge(h hook, f *findings) {
	first := r.firstToProtect(h)
	if first == nil {
		return
	}
	// A setting that the user keeps at the hook's value need be neither set nor set back.
	alreadySet := r.alreadySet(h, first)

	if h.hasPre() && !alreadySet && between(h.pre, r.from, first.Down) == nil {
		f.violate(r.missingPreHook(h, first))
		return
	}
	for _, restart := range r.restarts {
		if h.Setting == "" || !slices.Contains(h.During, restart.Pod.Group.Component) {
			continue
		}
		at, lapsed := r.findLapse(h, restart)
		if lapsed {
			detail := fmt.Sprintf("the leader %s had %s (event %d)", r.db.Leader(at).Name(), r.valueAt(h, at), r.t.Seq(at))
			f.violate(r.violation(h, restart, "was not in force while "+restart.Pod.Name+" was down", detail))
			return
		}
		if r.t.Database == trace.SingleFE {
			doubtIfVotersRestarted(r.t, r.db, h.Setting, r.lastSent(h, restart.Down), restart.End, f)
		}
	}
	last := r.lastToAwait(h)
	if h.hasPost() && !alreadySet && r.finished && between(h.post, last.End, r.to) == nil {
		problem := fmt.Sprintf("had no post-hook after %s, the last pod, recovered (event %d)", last.Pod.Name, r.t.Seq(last.End))
		f.violate(r.violation(h, last, problem))
	}
}

// firstToProtect returns the restart that a hook must precede, or nil if the hook has no part in the rollout.
func (r rollout) firstToProtect(h hook) *timeline.Restart {
	needing := slices.IndexFunc(r.restarts, func(restart *timeline.Restart) bool { return h.neededFor(restart.Pod, hopOf(r.t, restart)) })
	if !slices.ContainsFunc(r.restarts, func(restart *timeline.Restart) bool { return h.protects(restart.Pod) }) {
		needing = -1
	}
	if h.Components != nil {
		// A hook for some components must precede only the first of their restarts that needs it.
		if needing < 0 {
			return nil
		}
		return r.restarts[needing]
	}
	// An operator that sends a hook which was not needed must still see it through.
	if needing < 0 && between(h.pre, r.from, r.to) == nil {
		return nil
	}
	return r.restarts[0]
}

// alreadySet reports whether the hook's setting had its value before the operator sent it or restarted anything.
func (r rollout) alreadySet(h hook, first *timeline.Restart) bool {
	before := first.Down - 1
	sent := between(h.pre, r.t.Start, first.Down)
	if sent != nil {
		before = sent[0].At - 1
	}
	return h.isInForce(r.db, before)
}

// lastSent returns the moment of the rollout's last pre-hook up to a moment, or else the rollout's start.
func (r rollout) lastSent(h hook, moment int) int {
	sent := between(h.pre, r.from, moment)
	if sent == nil {
		return r.from
	}
	return sent[len(sent)-1].At
}

// valueAt returns the leader's value of the hook's setting. With no leader nothing is scheduled, which is as good as the hook's value.
func (r rollout) valueAt(h hook, moment int) string {
	leader := r.db.Leader(moment)
	if leader == nil {
		return h.Value
	}
	return leader.AsOf(moment).Settings[h.Setting]
}

// findLapse returns the first moment of a restart at which the hook's setting was not in force.
func (r rollout) findLapse(h hook, restart *timeline.Restart) (moment int, lapsed bool) {
	if r.valueAt(h, restart.Down) != h.Value {
		return restart.Down, true
	}
	// If a restart never ends, the operator may have aborted the rollout and rightly set the value back.
	if restart.End == timeline.Never {
		return 0, false
	}
	for at := restart.Down + 1; at < restart.End; at++ {
		if r.t.Events[at].Member != nil && r.valueAt(h, at) != h.Value {
			return at, true
		}
	}
	return 0, false
}

func (r rollout) missingPreHook(h hook, first *timeline.Restart) result.Violation {
	problem := fmt.Sprintf("was not sent before %s went down (event %d)", first.Pod.Name, r.t.Seq(first.Down))
	late := between(h.pre, first.Down, r.to)
	if late == nil {
		return r.violation(h, first, problem)
	}
	return r.violation(h, first, problem, fmt.Sprintf("it was sent later (event %d)", r.t.Seq(late[0].At)))
}

func (r rollout) violation(h hook, restart *timeline.Restart, problem string, details ...string) result.Violation {
	return restartViolation(r.t, fmt.Sprintf("%s: %s %s", r.db.Cluster, h, problem), details, restart)
}
