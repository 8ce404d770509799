package invariant

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// hook is a rule of the profile, with the statements that carry it out. The user may send them by hand.
type hook struct {
	profile.Hook
	pre, post []timeline.Statement
}

func newHook(rule profile.Hook, statements []timeline.Statement) (hook, error) {
	prePattern, err := regexp.Compile("(?is)" + rule.Pre)
	if err != nil {
		return hook{}, err
	}
	postPattern, err := regexp.Compile("(?is)" + rule.Post)
	if err != nil {
		return hook{}, err
	}
	h := hook{Hook: rule}
	for _, s := range statements {
		if !s.TookEffect() {
			continue
		}
		// What the scenario sets is the user's own value, and no hook that must be undone.
		changesSetting := rule.Setting != "" && s.Key == rule.Setting && sentByRelease(s.By)
		matchesPre := rule.Pre != "" && matchedUnmasked(s.Unmasked, rule.Pre, prePattern.MatchString(s.Text))
		matchesPost := rule.Post != "" && matchedUnmasked(s.Unmasked, rule.Post, postPattern.MatchString(s.Text))
		switch {
		case changesSetting && s.Value == rule.Value, matchesPre:
			h.pre = append(h.pre, s)
		case changesSetting, matchesPost:
			h.post = append(h.post, s)
		}
	}
	return h, nil
}

// matchedUnmasked reports whether a pattern matched a text before its secrets were masked.
// If the trace does not say, the answer is that for the text as it was recorded.
func matchedUnmasked(unmasked *trace.Unmasked, pattern string, matchesRecorded bool) bool {
	if unmasked == nil {
		return matchesRecorded
	}
	matched, known := unmasked.Matches[pattern]
	return matched || (!known && matchesRecorded)
}

func (h hook) String() string {
	if h.Setting != "" {
		return h.Setting + " = " + h.Value
	}
	return cmp.Or(h.Pre, h.Post)
}

func (h hook) hasPre() bool  { return h.Setting != "" || h.Pre != "" }
func (h hook) hasPost() bool { return h.Setting != "" || h.Post != "" }

// sentSince returns its statements from a moment on, or nil.
func (h hook) sentSince(moment int) []timeline.Statement {
	return between(slices.Concat(h.pre, h.post), moment, timeline.Never)
}

// isInForce reports whether there is a leader at a moment, and it has the hook's setting.
func (h hook) isInForce(db *timeline.Database, moment int) bool {
	leader := db.Leader(moment)
	return h.Setting != "" && leader != nil && leader.AsOf(moment).Settings[h.Setting] == h.Value
}

// protects reports whether the hook matters to a pod's restart. A setting matters only to the components in its During.
func (h hook) protects(pod *timeline.Pod) bool {
	return h.Setting == "" || h.During == nil || slices.Contains(h.During, pod.Group.Component)
}

// neededFor reports whether a pod's change of version needs the hook.
func (h hook) neededFor(pod *timeline.Pod, change hop) bool {
	if h.Components != nil && !slices.Contains(h.Components, pod.Group.Component) {
		return false
	}
	change = change.betweenLines()
	switch {
	case !change.changed():
		return false
	case h.When == "" || !change.hasVersions():
		// A tag that is no version may hide any hop.
		return true
	case h.When == "minor":
		return change.minors() != 0
	}
	return change.minors() < 0
}

// between returns the statements from one moment to another, both included, or nil.
func between(statements []timeline.Statement, from, to int) []timeline.Statement {
	return filter(statements, func(s timeline.Statement) bool { return from <= s.At && s.At <= to })
}
