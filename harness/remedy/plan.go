package remedy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/pin"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// A method is a way to keep clusters from rolling.
type method struct {
	// name fits after "a plan with".
	name string
	// holds has a patch for each cluster that it can hold.
	holds []patch
}

const byPause = "the pause switch"

// A stage is one cluster's turn. A cluster that is not held has no patches, and rolls with the upgrade.
type stage struct {
	cluster    timeline.Group
	hold, lift *patch
}

// A plan upgrades one cluster at a time.
type plan struct {
	method string
	stages []stage
}

// A planner tries one method after another.
type planner struct {
	*lab
	// remarks describe the plan or, until there is one, what was tried.
	remarks []string
}

// offerPlan writes the first plan that passes. fix, if not nil, is an edit under which nothing restarts.
func offerPlan(ctx context.Context, l *lab, fix pin.Edit) ([]string, error) {
	l.left = l.Budget
	p := &planner{lab: l}
	// Pins take runs to find, so each sort of method is looked for only once those before it have failed.
	for _, methods := range []func() []method{p.pauses, func() []method { return p.pins(ctx, fix) }, p.freezes} {
		for _, m := range methods() {
			if p.try(ctx, m) {
				return p.remarks, l.err
			}
		}
	}
	return append([]string{"Clusters roll at once, and no staged plan was found."}, p.remarks...), l.err
}

func (p *planner) note(remark string) { p.remarks = append(p.remarks, remark) }

func (p *planner) pauses() []method {
	t := p.base.t
	if t.Profile.Pause == nil {
		p.note("The profile has no pause switch.")
		return nil
	}
	m := method{name: byPause}
	for _, resource := range t.Objects.Clusters(t.Start) {
		m.holds = append(m.holds, patch{resource, drill.SwitchPatch(t.Profile.Pause, true)})
	}
	return []method{m}
}

func (p *planner) pins(ctx context.Context, fix pin.Edit) []method {
	if fix == nil || slices.ContainsFunc(fix, func(p pin.Pin) bool { return !p.Place.IsResource() }) {
		const runsForThePlan = 1
		best, found := p.search(ctx, pin.InResources(p.choices), runsForThePlan).Find()
		if !found || best.Restarts > 0 {
			p.note("No pins in the resources were found under which nothing restarts.")
			return nil
		}
		fix = best.Edit
	}
	return p.byEdits("pins of the old values", fix)
}

func (p *planner) freezes() []method {
	groups := slices.SortedFunc(maps.Keys(restartsIn(p.base.t)), timeline.Group.Compare)
	edits := p.proposer.Freezes(slices.DeleteFunc(groups, func(g timeline.Group) bool { return g.Cluster == "" }))
	if edits == nil {
		p.note("The resources have no update strategy for each component that rolls.")
	}
	return p.byEdits("an update strategy that replaces no pod", edits...)
}

func (p *planner) byEdits(name string, edits ...pin.Edit) []method {
	var methods []method
	for _, edit := range edits {
		holds, err := patchesOf(p.base.t, edit)
		if err != nil {
			p.err = err
			return nil
		}
		methods = append(methods, method{name, holds})
	}
	return methods
}

// try plays a method's plan, and writes it if it passes.
func (p *planner) try(ctx context.Context, m method) bool {
	staged, err := newPlan(p.base.t, m)
	if err != nil {
		p.err = err
		return false
	}
	s := staged.scenario(p.lab)
	recorded, played := p.play(ctx, "plan", func(string) (harness.Scenario, error) { return s, nil })
	if !played {
		p.note("A plan with " + m.name + " was not played to its end. --budget allows more runs.")
		return false
	}
	if flaw := flawOf(staged, recorded, p.base); flaw != "" {
		p.note(fmt.Sprintf("A plan with %s was played, but %.500s.", m.name, strings.TrimSuffix(flaw, ".")))
		return false
	}
	s.Invariants = passing(s.Invariants, recorded.Run)
	file, runbook := filepath.Join(p.Out, planFile), filepath.Join(p.Out, runbookFile)
	p.err = s.Save(file)
	if p.err == nil {
		p.err = os.WriteFile(runbook, []byte(writeRunbook(staged, recorded, p.base, p.shell())), 0o644)
	}
	if p.err != nil {
		return false
	}
	var order []string
	for _, stage := range staged.stages {
		order = append(order, stage.cluster.String())
	}
	p.remarks = []string{fmt.Sprintf("Staged plan: with %s, the clusters roll one at a time: %s. The runbook is %s", m.name, doubt.NameSome(order), runbook)}
	if stops := stopsOf(recorded.Run, p.Run); stops != nil {
		p.note("The plan does not remove what says stop: " + doubt.NameSome(stops) + ".")
	}
	for _, inv := range recorded.Invariants {
		if inv.Verdict == result.Fail && inv.Name != "no-harm" {
			p.note("Under the plan, " + inv.Title() + " fails: " + oneViolation(inv))
		}
	}
	p.note("The plan has been played. To play it again: rolldrill run " + shellescape.Quote(file))
	return true
}

// restartsIn returns the restarts that the scenario did not inject, by component.
func restartsIn(t *timeline.Timeline) map[timeline.Group][]*timeline.Restart {
	restarts := map[timeline.Group][]*timeline.Restart{}
	for _, r := range t.Restarts {
		if !r.Injected {
			restarts[r.Pod.Group] = append(restarts[r.Pod.Group], r)
		}
	}
	return restarts
}

// newPlan has a stage for each cluster that rolls, from the one with the fewest restarts on. The first is not held.
// Pods of no cluster cannot be held, so if any restart, they are the first.
func newPlan(t *timeline.Timeline, m method) (plan, error) {
	restarts := map[timeline.Group]int{}
	for group, inGroup := range restartsIn(t) {
		if group.Cluster == "" {
			restarts[timeline.Group{}] = 0
		} else {
			restarts[group.Whole()] += len(inGroup)
		}
	}
	order := slices.SortedFunc(maps.Keys(restarts), func(a, b timeline.Group) int {
		return cmp.Or(restarts[a]-restarts[b], a.Compare(b))
	})
	staged := plan{method: m.name}
	for i, cluster := range order {
		s := stage{cluster: cluster}
		held := slices.IndexFunc(m.holds, func(p patch) bool { return p.resource.AsCluster() == cluster })
		if i > 0 && held >= 0 {
			s.hold = &m.holds[held]
			undo, err := pin.Undo(pin.Document(t, s.hold.resource), s.hold.merge)
			if err != nil {
				return plan{}, err
			}
			s.lift = &patch{s.hold.resource, undo}
		}
		if cluster.Cluster != "" {
			staged.stages = append(staged.stages, s)
		}
	}
	return staged, nil
}

func (p plan) scenario(l *lab) harness.Scenario {
	var holds, lifts []harness.Step
	for _, s := range p.stages {
		if s.hold == nil {
			continue
		}
		hold, lift := s.hold.step(), s.lift.step()
		// A resume step only removes the switch, and the resource may have had it turned off.
		if p.method == byPause && bytes.Equal(s.lift.merge, drill.SwitchPatch(l.base.t.Profile.Pause, false)) {
			hold, lift = harness.Step{Pause: s.hold.resource.Ref()}, harness.Step{Resume: s.hold.resource.Ref()}
		}
		holds, lifts = append(holds, hold), append(lifts, lift)
	}
	s := l.around(holds, lifts)
	s.Name, s.Description = "staged-upgrade", "One cluster restarts at a time."
	s.Invariants = slices.DeleteFunc(s.Invariants, func(inv harness.Invariant) bool { return inv.Name == "no-restart" })
	s.Invariants = append(s.Invariants, harness.Invariant{Name: "no-overlap", Across: "clusters"}, harness.Invariant{Name: "restart-once"})
	if p.method == byPause {
		s.Invariants = append(s.Invariants, harness.Invariant{Name: "paused-untouched"})
	}
	return s
}
