package invariant

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// An episode is the restarts of one change, and of those that came before it had finished.
type episode struct {
	t        *timeline.Timeline
	db       *timeline.Database
	restarts []*timeline.Restart
	// from and to bound the statements that belong to it.
	from, to int
	// finished says that by then every pod had recovered and none was owing a restart.
	finished bool
}

// A hook is a rule with the operator's successful statements that carry it out.
type hook struct {
	profile.Hook
	pre, post []timeline.Statement
}

func (h hook) String() string {
	if h.Setting != "" {
		return h.Setting + " = " + h.Value
	}
	return cmp.Or(h.Pre, h.Post)
}

func hooks(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	if !witnessed(t, false, f) {
		return
	}
	ran := false
	for _, db := range t.Databases {
		episodes := episodes(t, db)
		for _, rule := range t.Profile.Hooks {
			h, err := newHook(rule, db.Statements)
			if err != nil {
				f.doubt(err.Error())
				return
			}
			ran = ran || len(between(h.pre, t.Start, timeline.Never))+len(between(h.post, t.Start, timeline.Never)) > 0
			for _, e := range episodes {
				e.judge(h, f)
			}
		}
	}
	if !ran && (t.Ended || f.violations != nil) {
		f.violations = []result.Violation{noHookRan(t, f.violations)}
	}
}

// noHookRan takes the place of a violation for each hook.
func noHookRan(t *timeline.Timeline, missed []result.Violation) result.Violation {
	v := result.Violation{Message: "no hook ran"}
	for _, m := range missed {
		v.Details, v.Events, v.Changes = append(v.Details, m.Message), m.Events, m.Changes
	}
	if missed == nil {
		v.Details = []string{"no restart called for one either"}
	}
	for _, e := range slices.Backward(t.Events[min(t.Start, t.Now()):]) {
		if s := e.SQL; s != nil && s.Code != 0 && byOperator(s.By) {
			v.Details = append(v.Details, fmt.Sprintf("%s last got error %d: %s (event %d)", s.By, s.Code, s.Message, e.Seq))
			break
		}
	}
	return v
}

func newHook(rule profile.Hook, statements []timeline.Statement) (hook, error) {
	h := hook{Hook: rule}
	pre, preErr := regexp.Compile("(?is)" + rule.Pre)
	post, postErr := regexp.Compile("(?is)" + rule.Post)
	if err := cmp.Or(preErr, postErr); err != nil {
		return h, fmt.Errorf("the profile's hook: %w", err)
	}
	for _, s := range statements {
		switch sets := rule.Setting != "" && s.Key == rule.Setting; {
		case s.Code != 0 || !byOperator(s.By):
		case sets && s.Value == rule.Value, rule.Pre != "" && pre.MatchString(s.Text):
			h.pre = append(h.pre, s)
		case sets, rule.Post != "" && post.MatchString(s.Text):
			h.post = append(h.post, s)
		}
	}
	return h, nil
}

func between(statements []timeline.Statement, from, to int) []timeline.Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s timeline.Statement) bool { return s.At < from || s.At > to })
}

func episodes(t *timeline.Timeline, db *timeline.Database) (found []episode) {
	restarts := slices.DeleteFunc(rollouts(t), func(r *timeline.Restart) bool { return !db.Serves(r.Pod.Group.Whole()) })
	changes := groupBy(restarts, func(r *timeline.Restart) int { return t.ChangeStart(r.Down) })
	e := episode{t: t, db: db, from: t.Start}
	for i, change := range changes {
		if e.restarts, e.to = append(e.restarts, change...), t.Now(); i+1 < len(changes) {
			e.to = t.ChangeStart(changes[i+1][0].Down) - 1
		}
		e.finished = (t.Ended || e.to < t.Now()) && e.lastRecovery().End <= e.to &&
			!slices.ContainsFunc(t.Owed(e.to), func(d timeline.Debt) bool { return db.Serves(d.Pod.Group.Whole()) })
		if e.finished || i+1 == len(changes) {
			found, e = append(found, e), episode{t: t, db: db, from: e.to + 1}
		}
	}
	return found
}

func (e episode) lastRecovery() *timeline.Restart {
	return slices.MaxFunc(e.restarts, func(a, b *timeline.Restart) int { return cmp.Compare(a.End, b.End) })
}

// callsFor reports whether a restart is for a hop that needs the hook. Tags that are no versions may hide any hop.
func callsFor(t *timeline.Timeline, r *timeline.Restart, h hook) bool {
	hop := hopOf(t, r)
	if !hop.changed() || h.Components != nil && !slices.Contains(h.Components, r.Pod.Group.Component) {
		return false
	}
	return hop.from == nil || hop.to == nil || h.When == "" || hop.minors() < 0 || hop.minors() > 0 && h.When == "minor"
}

func (e episode) judge(h hook, f *findings) {
	t := e.t
	i := slices.IndexFunc(e.restarts, func(r *timeline.Restart) bool { return callsFor(t, r, h) })
	if i < 0 && len(between(h.pre, e.from, e.to)) == 0 {
		return
	}
	// A hook for some components must precede the first of their restarts that calls for it.
	first, last := e.restarts[0], e.lastRecovery()
	if h.Components != nil && i < 0 {
		return
	} else if h.Components != nil {
		first = e.restarts[i]
	}
	violate := func(r *timeline.Restart, message string, details ...string) {
		f.violate(witness(t, fmt.Sprintf("%s: %s %s", e.db.Cluster, h, message), details, r))
	}
	// A setting that the user keeps at the hook's value need be neither set nor set back.
	untouched := append(between(h.pre, t.Start, first.Down), timeline.Statement{At: first.Down})[0].At - 1
	standing := h.Setting != "" && e.db.Leader(untouched) != nil && e.value(h, untouched) == h.Value
	pre, post := between(h.pre, e.from, first.Down), between(h.post, last.End, e.to)
	if h.Setting+h.Pre != "" && len(pre) == 0 && !standing {
		var details []string
		if late := between(h.pre, first.Down, e.to); len(late) > 0 {
			details = []string{fmt.Sprintf("it was sent later (event %d)", t.Seq(late[0].At))}
		}
		violate(first, fmt.Sprintf("was not sent before %s went down (event %d)", first.Pod.Name, t.Seq(first.Down)), details...)
		return
	}
	for _, r := range e.restarts {
		if !slices.Contains(h.During, r.Pod.Group.Component) {
			continue
		}
		if at, lapsed := e.lapse(h, r); lapsed {
			violate(r, "was not in force while "+r.Pod.Name+" was down",
				fmt.Sprintf("the leader %s had %s (event %d)", e.db.Leader(at).Name(), e.value(h, at), t.Seq(at)))
			return
		}
		sent := append([]timeline.Statement{{At: e.from}}, between(h.pre, e.from, r.Down)...)
		if t.Database == trace.SingleFE && votersRestarted(t, e.db, sent[len(sent)-1].At, r.End) {
			f.doubt(fmt.Sprintf(neverRestarts, e.db.Cluster, h.Setting))
		}
	}
	if h.Setting+h.Post != "" && e.finished && len(post) == 0 && !standing {
		violate(last, fmt.Sprintf("had no post-hook after %s, the last pod, recovered (event %d)", last.Pod.Name, t.Seq(last.End)))
	}
}

// value is the leader's. With no leader nothing is scheduled, which is as good as the hook's value.
func (e episode) value(h hook, moment int) string {
	if leader := e.db.Leader(moment); leader != nil {
		return leader.AsOf(moment).Settings[h.Setting]
	}
	return h.Value
}

// lapse finds a moment of a restart at which the setting was not in force. One that never ends may have been aborted.
func (e episode) lapse(h hook, r *timeline.Restart) (moment int, lapsed bool) {
	for at := r.Down; at == r.Down || at < r.End && r.End != timeline.Never; at++ {
		if (at == r.Down || e.t.Events[at].Member != nil) && e.value(h, at) != h.Value {
			return at, true
		}
	}
	return 0, false
}
