package remedy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
)

// A lab plays variations of one upgrade. The searches for a fix and for a plan share it, so that no edit is played twice.
type lab struct {
	Request
	releases releases
	// values are those of the old chart, with the user's.
	values json.RawMessage
	base   recording
	// baseOutcome is what the upgrade does with no edit.
	baseOutcome pin.Outcome
	proposer    *pin.Proposer
	choices     []pin.Choice

	// played has the run of each edit, by its key.
	played map[string]recording
	// runs counts all that have been played, and left is what remains of the budget of the search that is under way.
	runs, left int
	// err is whatever kept a run from being prepared or read.
	err error
}

func newLab(ctx context.Context, r Request) (*lab, error) {
	base, err := read(r.Run)
	if err != nil {
		return nil, err
	}
	loaded, err := loadReleases(ctx, r.Upgrade.Releases, r.Options)
	if err != nil {
		return nil, err
	}
	old, next, err := loaded.describe()
	if err != nil {
		return nil, err
	}
	l := &lab{Request: r, releases: loaded, values: old.Values.Effective, base: base, played: map[string]recording{}}
	l.baseOutcome = pin.Observe(base.t, base.Run, base.Run)
	l.proposer = pin.NewProposer(base.t, old, next)
	l.choices = l.proposer.Choices(l.baseOutcome.Left)
	return l, nil
}

// play takes one run out of the budget. The scenario is made for the run's folder. It returns false if nothing was played.
func (l *lab) play(ctx context.Context, name string, scenario func(dir string) (harness.Scenario, error)) (recording, bool) {
	if l.left <= 0 || ctx.Err() != nil || l.err != nil {
		return recording{}, false
	}
	l.left--
	l.runs++
	options := l.Options
	options.Keep, options.Command = nil, ""
	options.Dir = filepath.Join(l.Out, "trials", fmt.Sprintf("%d-%s", l.runs, name))
	s, err := scenario(options.Dir)
	if err != nil {
		l.err = err
		return recording{}, false
	}
	s.Name = "trial " + filepath.Base(options.Dir)
	recorded, err := read(l.Play(ctx, s, options))
	l.err = errors.Join(l.err, err)
	return recorded, err == nil && ctx.Err() == nil
}

// search returns a search that plays its edits here, and leaves some runs of the budget.
func (l *lab) search(ctx context.Context, choices []pin.Choice, spare int) *pin.Search {
	play := func(edit pin.Edit) (pin.Outcome, bool) {
		recorded, known := l.played[edit.Key()]
		if !known && l.left > spare {
			recorded, known = l.play(ctx, "edit", func(dir string) (harness.Scenario, error) { return edited(l, edit, dir) })
		}
		if !known {
			return pin.Outcome{}, false
		}
		l.played[edit.Key()] = recorded
		return pin.Observe(recorded.t, recorded.Run, l.Run), true
	}
	return &pin.Search{Choices: choices, Base: l.baseOutcome, Play: play}
}

// around returns the upgrade with steps before and after its own last one, which starts the new release.
// Like the preflight, it fails for a finding that says stop.
func (l *lab) around(before, after []harness.Step) harness.Scenario {
	s := l.Upgrade
	last := len(s.Steps) - 1
	s.Steps = slices.Concat(s.Steps[:last], before, s.Steps[last:], after)
	s.Invariants = append(slices.Clone(s.Invariants), harness.Invariant{Name: "no-harm"})
	return s
}
