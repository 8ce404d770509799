package pin

import (
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
)

// Choice is a target, and the edits for it that have not been ruled out. The first is tried next.
type Choice struct {
	Target
	Edits []Edit
}

// Trial is an edit that was played.
type Trial struct {
	Edit Edit
	Outcome
	// Serves has, for each pin of the edit, the targets that it was chosen for.
	Serves [][]Target
}

// Search tries edits for all targets at once, and moves on to the next edit for each target that a run speaks against.
type Search struct {
	Choices []Choice
	// Base is the outcome with no edit.
	Base Outcome
	// Play plays an edit. It returns false if it may not, as when the budget is spent.
	Play func(Edit) (Outcome, bool)

	// Tried has the trials so far. CutShort says that Play has refused one.
	Tried    []Trial
	CutShort bool
}

// Find returns the trial that mends the most, or false if none mends anything.
func (s *Search) Find() (best Trial, found bool) {
	s.Choices = slices.Clone(s.Choices)
	for {
		trial, played := s.try(s.next())
		if !played {
			return best, found
		}
		if trial.Mends(s.Base) && (!found || best.isWorseThan(trial.Outcome)) {
			best, found = trial, true
		}
		if !s.ruleOut(trial.Outcome) {
			return best, found
		}
	}
}

// next returns the first edit of each choice. It rules out one that would give a field a second value.
func (s *Search) next() Trial {
	var trial Trial
	positions := map[string]int{}
	conflicts := func(p Pin) bool {
		i, taken := positions[p.slot()]
		return taken && trial.Edit[i].key() != p.key()
	}
	for i := range s.Choices {
		c := &s.Choices[i]
		for len(c.Edits) > 0 && slices.ContainsFunc(c.Edits[0], conflicts) {
			c.Edits = c.Edits[1:]
		}
		for _, p := range c.current() {
			if _, taken := positions[p.slot()]; !taken {
				positions[p.slot()] = len(trial.Edit)
				trial.Edit, trial.Serves = append(trial.Edit, p), append(trial.Serves, nil)
			}
			at := positions[p.slot()]
			trial.Serves[at] = append(trial.Serves[at], c.Target)
		}
	}
	return trial
}

func (c Choice) current() Edit {
	if len(c.Edits) == 0 {
		return nil
	}
	return c.Edits[0]
}

// try plays a trial, unless its edit has been played before.
func (s *Search) try(trial Trial) (Trial, bool) {
	if len(trial.Edit) == 0 {
		return trial, false
	}
	key := trial.Edit.Key()
	if i := slices.IndexFunc(s.Tried, func(t Trial) bool { return t.Edit.Key() == key }); i >= 0 {
		trial.Outcome = s.Tried[i].Outcome
		return trial, true
	}
	outcome, played := s.Play(trial.Edit)
	if !played {
		s.CutShort = true
		return trial, false
	}
	trial.Outcome = outcome
	s.Tried = append(s.Tried, trial)
	return trial, true
}

// ruleOut drops the edits that an outcome speaks against. It reports whether another trial could do better.
func (s *Search) ruleOut(o Outcome) bool {
	wrong := map[int]bool{}
	unexpected := slices.Clone(o.Disturbed)
	for _, left := range o.Left {
		if !slices.ContainsFunc(s.Choices, func(c Choice) bool { return c.sameField(left) }) {
			unexpected = append(unexpected, left)
		}
	}
	for _, change := range unexpected {
		for _, i := range s.suspectsOf(change) {
			wrong[i] = true
		}
	}
	if o.Objection != "" && len(wrong) == 0 {
		// A refusal names the field. Otherwise the boldest guess is the likeliest to be at fault.
		isNamed := func(c Choice) bool { return strings.Contains(o.Objection, c.current()[0].Field()) }
		for _, i := range s.suspects(isNamed, s.isBoldest, func(Choice) bool { return true }) {
			wrong[i] = true
		}
	}
	for i, c := range s.Choices {
		// A wrong pin may spoil the right ones beside it, or the whole run.
		spoilt := (o.Objection != "" && o.Disturbed == nil) || slices.ContainsFunc(unexpected, func(t Target) bool { return t.Group == c.Group })
		if c.current() != nil && !spoilt && slices.ContainsFunc(o.Left, c.sameField) {
			wrong[i] = true
		}
	}
	movedOn := map[timeline.Group]bool{}
	for i := range wrong {
		s.Choices[i].Edits = s.Choices[i].Edits[1:]
		movedOn[s.Choices[i].Group] = true
	}
	// With no stop to remove, an edit is of use only if every component is spared.
	isStuck := slices.ContainsFunc(o.Left, func(t Target) bool { return !movedOn[t.Group] })
	return len(wrong) > 0 && (s.Base.Stops > 0 || o.Objection != "" || !isStuck)
}

// isBoldest reports whether a choice's edit is a guess, and no other has a field whose name fits worse.
func (s *Search) isBoldest(c Choice) bool {
	ours := c.current()[0]
	return ours.isGuess() && !slices.ContainsFunc(s.Choices, func(other Choice) bool {
		return other.current() != nil && other.current()[0].isGuess() && other.current()[0].score < ours.score
	})
}

// suspectsOf returns the choices whose edits are the likeliest to have brought a change about.
func (s *Search) suspectsOf(change Target) []int {
	inCluster := func(c Choice) bool { return c.Group.Whole() == change.Group.Whole() }
	return s.suspects(
		func(c Choice) bool {
			return inCluster(c) && len(c.Old) >= minTelling && strings.Contains(change.New, c.Old)
		},
		func(c Choice) bool { return c.sameSetting(change) },
		func(c Choice) bool { return c.Group == change.Group },
		inCluster)
}

// suspects returns the positions of the choices with an edit that pass a test. It uses the first test that any of them passes.
func (s *Search) suspects(tests ...func(Choice) bool) []int {
	for _, test := range tests {
		var found []int
		for i, c := range s.Choices {
			if c.current() != nil && test(c) {
				found = append(found, i)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// Shrink takes out of a trial each field without which the outcome is as good. It takes a field out of all resources at once.
func (s *Search) Shrink(best Trial) Trial {
	considered := map[string]bool{}
	for _, p := range best.Edit {
		if considered[p.Field()] {
			continue
		}
		considered[p.Field()] = true
		if best.standsAlone(slices.IndexFunc(best.Edit, func(other Pin) bool { return other.slot() == p.slot() })) {
			continue
		}
		trial, played := s.try(best.without(p.Field()))
		if played && trial.Mends(s.Base) && !trial.isWorseThan(best.Outcome) {
			best = trial
		}
	}
	return best
}

// standsAlone reports whether a pin is the only one for some component that is now spared. No run need show that it is needed.
func (t Trial) standsAlone(pin int) bool {
	return slices.ContainsFunc(t.Serves[pin], func(served Target) bool {
		inGroup := func(other Target) bool { return other.Group == served.Group }
		pins := 0
		for _, targets := range t.Serves {
			if slices.ContainsFunc(targets, inGroup) {
				pins++
			}
		}
		return pins == 1 && t.Restarts == 0 && !slices.ContainsFunc(t.Left, inGroup)
	})
}

func (t Trial) without(field string) Trial {
	var smaller Trial
	for i, p := range t.Edit {
		if p.Field() != field {
			smaller.Edit, smaller.Serves = append(smaller.Edit, p), append(smaller.Serves, t.Serves[i])
		}
	}
	return smaller
}

// InResources returns the choices with only those edits that can be taken back cluster by cluster.
func InResources(choices []Choice) []Choice {
	choices = slices.Clone(choices)
	for i, c := range choices {
		choices[i].Edits = slices.DeleteFunc(slices.Clone(c.Edits), func(e Edit) bool { return !e[0].Place.IsResource() })
	}
	return choices
}
