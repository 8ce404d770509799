package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/release"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/internal/variation"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// variationsDir is the folder, within a run's own, that has one for each of its variations.
const variationsDir = "variations"

// playVariations plays a chart's upgrade in the other ways that Helm allows, and records what came of each.
func (r *runner) playVariations(ctx context.Context) {
	recorded := r.journal.Trace()
	hasChart := slices.ContainsFunc(slices.Collect(maps.Values(recorded.Loaded)), func(l trace.Release) bool { return l.Chart })
	if r.isVariation || !hasChart {
		return
	}
	if r.options.Dir != "" {
		// If those of an earlier run cannot be removed, they are overwritten.
		_ = os.RemoveAll(filepath.Join(r.options.Dir, variationsDir))
	}
	if !recorded.Ended() {
		return
	}
	var operatorSteps []int
	for i, step := range r.scenario.Steps {
		if step.Operator != "" {
			operatorSteps = append(operatorSteps, i)
		}
	}
	for _, race := range variation.Races(recorded, timeline.Judged(recorded)) {
		r.playMoments(ctx, operatorSteps[race])
	}
	if recorded.Preflight != nil && r.plan.LeavesCRDsOpen("old", "new") {
		s := r.scenario
		s.Releases = maps.Clone(s.Releases)
		s.Releases["new"] = release.WithOption(s.Releases["new"], "crds", release.KeepCRDs)
		r.playVariation(ctx, "crds-kept", s, trace.Variation{Kind: trace.VariesCRDs, If: "crds/ is left as it is"})
	}
}

// playMoments has the new operator of one step start after the old one has acted on the chart, and then while it does.
func (r *runner) playMoments(ctx context.Context, index int) {
	name := r.scenario.Steps[index].Operator
	startingAt := func(until *Until) Scenario {
		s := r.scenario
		s.Steps = slices.Concat(s.Steps[:index], []Step{{Helm: name, Until: until}, {Operator: name}})
		return s
	}
	late := r.playVariation(ctx, fmt.Sprintf("step-%d-late", index+1), startingAt(nil),
		trace.Variation{Kind: trace.VariesMoment, If: "the new operator starts after the old one has acted on the chart's changes"})
	if late == nil || !late.Ended() {
		return
	}
	for _, restarts := range variation.Moments(timeline.Judged(late)) {
		r.playVariation(ctx, fmt.Sprintf("step-%d-at-restart-%d", index+1, restarts), startingAt(&Until{Restarts: restarts}),
			trace.Variation{Kind: trace.VariesMoment, If: fmt.Sprintf("the new operator starts during restart %d of the old one's rollout", restarts)})
	}
}

// playVariation plays one variation and records it. It returns its trace, or nil if it could not be played.
func (r *runner) playVariation(ctx context.Context, name string, s Scenario, v trace.Variation) *trace.Trace {
	s.Name, s.Description = name, "The upgrade, if "+v.If+"."
	s.Invariants = []Invariant{{Name: "no-harm"}}
	s.Seed, s.origin.Preflight = r.options.Seed, nil
	other, err := r.newVariationRunner(ctx, s)
	if err == nil && other.options.Dir != "" {
		v.Scenario = filepath.Join(other.options.Dir, "scenario.yaml")
		err = s.Save(v.Scenario)
	}
	if other != nil {
		defer other.closeTrace()
	}
	if err != nil {
		v.Scenario, v.Doubt = "", r.journal.Secrets.Text(err.Error())
		r.journal.Add(trace.Event{Variation: &v})
		return nil
	}
	r.options.progress()("again, if " + v.If)
	// The error is also among the run's doubts.
	run, _ := other.finish(other.play(ctx))
	r.journal.Add(trace.Event{Variation: variation.Describe(v, run)})
	return other.journal.Trace()
}

// newVariationRunner refuses what cannot be played a second time, or not to an exact moment.
func (r *runner) newVariationRunner(ctx context.Context, s Scenario) (*runner, error) {
	options := r.options
	switch {
	case options.backend().RealNodes():
		return nil, errors.New("that is played only on simulated nodes")
	case s.Product != nil || s.hasFunctionStep():
		return nil, errors.New("a scenario with Go steps or a Go model is played only once; choose the moment with a helm step")
	}
	options.Keep, options.Command = nil, ""
	if options.Dir != "" {
		options.Dir = filepath.Join(options.Dir, variationsDir, s.Name)
	}
	p, err := newPlan(ctx, s, options)
	if err != nil {
		return nil, err
	}
	other, err := newRunner(ctx, s, p, options)
	if err != nil {
		return nil, err
	}
	other.isVariation = true
	return other, nil
}
