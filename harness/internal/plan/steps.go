package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/drill"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const maxCopies = 10000

// A stepPlanner checks steps in order, each against what the earlier ones will have done.
// Its methods for the single actions are in objects.go, chart.go, exec.go, expect.go, faults.go and leader.go.
type stepPlanner struct {
	report  *reporter
	catalog *catalog
	// profile is nil if it could not be read. The checks that need it are then skipped.
	profile *profile.Profile
	origin  Origin
	// budget bounds the files that all steps apply.
	budget *input.Budget
	// hasProduct says that the scenario has a model of the pods in Go.
	hasProduct bool

	steps, epilogue []drill.Step
	shared          sharedSetup
	// manifests and toolFiles are what the steps so far apply and run.
	manifests []input.Manifest
	toolFiles []string
	// faultValues are the values by which a heal step can name the faults so far.
	faultValues []string
}

// An action is one thing that a step asks for. The name and the target describe it in the trace.
type action struct {
	name, target string
	run          drill.Action
}

func (p *stepPlanner) addAll(s Scenario) {
	preflight := s.Origin.Preflight != nil
	for i, step := range s.Setup {
		planned := p.step(step, itemPath("setup", i), true)
		p.steps = append(p.steps, planned)
		p.shared.add(step, planned.Action, len(p.manifests))
	}
	p.admitThroughWebhooks()
	if preflight {
		p.steps = append(p.steps, p.preflightSwap("old", trace.Step{Setup: true, For: trace.ForControl}))
	}
	for i, step := range s.Steps {
		planned := p.step(step, itemPath("steps", i), false)
		p.steps = append(p.steps, planned)
		if needsSecondRun(s, step, planned.Target) {
			p.steps = append(p.steps, planned)
		}
	}
	if preflight {
		p.epilogue = append(p.epilogue, p.preflightSwap("new", trace.Step{Epilogue: true, For: trace.ForControl}))
		p.epilogue = append(p.epilogue, p.preflightSwap("old", trace.Step{Epilogue: true, For: trace.ForRollback}))
	}
}

// admitThroughWebhooks has the old operator start before a fleet is applied, if the fleet's resources have never
// been in a cluster and that operator gives them defaults. In production they would have had those from the start.
func (p *stepPlanner) admitThroughWebhooks() {
	apply := slices.IndexFunc(p.steps, func(step drill.Step) bool { return step.Action == "apply" && p.origin.isDump(step.Target) })
	if apply < 0 || apply+1 == len(p.steps) || !p.origin.Dump.Unadmitted {
		return
	}
	next := p.steps[apply+1]
	old := p.catalog.releases[next.Target]
	if next.Action == "operator" && old != nil && old.Mutates() {
		p.steps[apply], p.steps[apply+1] = next, p.steps[apply]
	}
}

// preflightSwap returns an operator step that a preflight adds to those of the scenario.
func (p *stepPlanner) preflightSwap(releaseName string, step trace.Step) drill.Step {
	step.Action = "operator"
	step.Target = releaseName
	return drill.Step{Step: step, Place: step.For, Run: drill.Swap(p.catalog.install(releaseName, "releases"))}
}

// needsSecondRun reports whether the invariant idempotent is about an exec step that the scenario runs only once.
func needsSecondRun(s Scenario, step Step, command string) bool {
	if step.Exec == nil {
		return false
	}
	runs := 0
	for _, other := range s.Steps {
		if reflect.DeepEqual(other.Exec, step.Exec) {
			runs++
		}
	}
	return runs == 1 && slices.ContainsFunc(s.Invariants, func(inv trace.Invariant) bool {
		return inv.Name == "idempotent" && strings.Contains(command, inv.Of)
	})
}

func (p *stepPlanner) step(s Step, at string, setup bool) drill.Step {
	planned := drill.Step{Place: p.report.place(at)}
	var names []string
	for _, a := range p.actions(s, at) {
		names = append(names, a.name)
		planned.Step = trace.Step{Action: a.name, Target: a.target, Setup: setup}
		planned.Run = a.run
	}
	switch {
	case len(names) == 0:
		p.report.addMissing(at, "a step needs one of operator, helm, install, apply, patch, delete, pause, resume, sql, exec, fault, heal, leader and expect")
	case len(names) > 1:
		p.report.add(at, "a step takes one action, not "+strings.Join(names, " and "))
	}

	copiesWithoutApply := s.Copies > 0 && s.Apply == ""
	if s.Copies < 0 || s.Copies > maxCopies || copiesWithoutApply {
		p.report.add(at+".copies", fmt.Sprintf("copies is %d; want 1 to %d, beside apply", s.Copies, maxCopies))
	}
	if s.Until != nil {
		planned.Until = s.Until.Restarts
		if setup {
			p.report.add(at+".until", "until belongs in steps: setup must come to rest")
		} else if planned.Until < 1 {
			p.report.add(at+".until", fmt.Sprintf("until: restarts is %d, want 1 or more", planned.Until))
		}
	}
	return planned
}

// actions checks every action that a step sets. A valid step sets exactly one.
func (p *stepPlanner) actions(s Step, at string) []action {
	var all []action
	if s.Operator != "" {
		r := p.catalog.install(s.Operator, at+".operator")
		p.addChartObjects(r)
		all = append(all, action{"operator", s.Operator, drill.Swap(r)})
	}
	if s.Helm != "" {
		all = append(all, action{"helm", s.Helm, p.helm(s.Helm, at+".helm")})
	}
	if s.Install != "" {
		r := p.catalog.install(s.Install, at+".install")
		all = append(all, action{"install", s.Install, drill.Install(r)})
	}
	if s.Exec != nil {
		command := strings.TrimSpace(s.Exec.Release + " " + strings.Join(s.Exec.Command, " "))
		all = append(all, action{"exec", command, p.exec(*s.Exec, at+".exec")})
	}
	if s.Apply != "" {
		all = append(all, action{"apply", s.Apply, p.apply(s.Apply, s.Copies, at+".apply")})
	}
	if s.Patch != nil {
		all = append(all, action{"patch", s.Patch.Object, p.patch(*s.Patch, at+".patch")})
	}
	if s.Delete != "" {
		ref := p.existingObject(s.Delete, at+".delete")
		all = append(all, action{"delete", s.Delete, drill.Delete(ref)})
	}
	if s.Pause != "" {
		ref := p.pausableCluster(s.Pause, at+".pause")
		all = append(all, action{"pause", s.Pause, drill.SetPaused(ref, true)})
	}
	if s.Resume != "" {
		ref := p.pausableCluster(s.Resume, at+".resume")
		all = append(all, action{"resume", s.Resume, drill.SetPaused(ref, false)})
	}
	if s.Fault != nil {
		fault := p.fault(*s.Fault, at+".fault")
		all = append(all, action{"fault", fault.String(), drill.Inject(fault)})
	}
	if s.SQL != nil {
		withoutPasswords := redact.New().SQL(s.SQL.Statement)
		all = append(all, action{"sql", withoutPasswords, p.sql(*s.SQL, at+".sql")})
	}
	if s.Heal != "" {
		all = append(all, action{"heal", s.Heal, p.heal(s.Heal, at+".heal")})
	}
	if s.Leader != "" {
		all = append(all, p.leader(s.Leader, at+".leader"))
	}
	if s.Expect != nil {
		all = append(all, p.expect(s, at))
	}
	if s.Do != nil {
		all = append(all, action{"do", at, drill.Do(s.Do)})
	}
	return all
}

// includes reports whether one of the steps so far has that action.
func (p *stepPlanner) includes(actionName string) bool {
	return slices.ContainsFunc(p.steps, func(step drill.Step) bool { return step.Action == actionName })
}

func (p *stepPlanner) sql(s SQL, at string) drill.Action {
	p.requireDatabase(at)
	if strings.TrimSpace(s.Statement) == "" {
		p.report.add(at, "sql: there is no statement")
	}
	if s.Cluster != "" {
		s.Cluster = p.namespacedName(s.Cluster, at+".cluster", wantCluster)
	}
	return drill.SQL(s.Cluster, s.Statement)
}

func (p *stepPlanner) requireDatabase(at string) {
	if p.profile != nil && p.profile.Database == "" {
		p.report.add(at, "the profile has no database")
	}
}
