// Package explore looks for faults under which an invariant that passes does not.
package explore

import (
	"context"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rolldrill/rolldrill/harness"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

const seeds = 3

// Trial is a scenario's variation.
type Trial struct {
	Faults []harness.Fault
	Seed   int64
}

// Apply puts the faults before the judged steps.
func (t Trial) Apply(s harness.Scenario) harness.Scenario {
	var steps []harness.Step
	for _, fault := range t.Faults {
		steps = append(steps, harness.Step{Fault: &fault})
	}
	s.Steps, s.Seed = append(steps, s.Steps...), t.Seed
	return s
}

// smaller returns the trial without each of its parts in turn.
func (t Trial) smaller() (trials []Trial) {
	for i := range t.Faults {
		trials = append(trials, Trial{slices.Delete(slices.Clone(t.Faults), i, i+1), t.Seed})
	}
	if t.Seed != 0 {
		trials = append(trials, Trial{Faults: t.Faults})
	}
	return slices.DeleteFunc(trials, func(t Trial) bool { return len(t.Faults) == 0 && t.Seed == 0 })
}

// Finding is a failure, with the least that brings it about.
type Finding struct {
	Trial
	Invariant string
	Run       result.Run
}

// Explorer explores one scenario.
type Explorer struct {
	// Base is its plain run, and Trace that run's.
	Base  result.Run
	Trace *trace.Trace
	// Budget is the number of trials, of which Jobs run at once. Cutting a failure down costs a few more.
	Budget, Jobs int
	// RealNodes leaves out the faults that those cannot play.
	RealNodes bool
	Play      func(Trial) result.Run
}

// Outcome says how far an exploration got.
type Outcome struct {
	Findings []Finding
	// Tried counts the trials, and Untried the single faults that the budget did not reach.
	Tried, Untried int
	// Inconclusive are the runs that have no verdict though their faults fired.
	Inconclusive []result.Run
}

// Explore tries every single variation, and then pairs of them.
func (e Explorer) Explore(ctx context.Context) (out Outcome) {
	singles := e.singles()
	trials := slices.Concat(singles, pairs(singles))
	out.Untried, trials = max(0, len(singles)-e.Budget), trials[:min(len(trials), e.Budget)]
	seen := map[string]bool{}
	for batch := range slices.Chunk(trials, e.Jobs) {
		if ctx.Err() != nil {
			break
		}
		runs := make([]result.Run, len(batch))
		var playing sync.WaitGroup
		for i, trial := range batch {
			playing.Go(func() { runs[i] = e.Play(trial) })
		}
		playing.Wait()
		for i, run := range runs {
			out.Tried++
			failures := e.failures(run)
			for _, failure := range failures {
				if !seen[failure.kind] {
					seen[failure.kind] = true
					out.Findings = append(out.Findings, e.cutDown(Finding{batch[i], failure.invariant, run}, failure))
				}
			}
			if failures == nil && slices.ContainsFunc(run.Doubts, func(doubt string) bool { return !strings.Contains(doubt, "never fired") }) {
				out.Inconclusive = append(out.Inconclusive, run)
			}
		}
	}
	return out
}

type failure struct{ invariant, kind string }

var particulars = regexp.MustCompile(`\d+|\S+-[a-z0-9]{5}\b`)

// failures are those of the invariants that passed in the base run. Two are of a kind if they differ only in numbers and pods.
func (e Explorer) failures(run result.Run) (found []failure) {
	for i, inv := range run.Invariants {
		if inv.Verdict == result.Fail && e.Base.Invariants[i].Verdict == result.Pass {
			found = append(found, failure{inv.Title(), inv.Title() + particulars.ReplaceAllString(inv.Violations[0].Message, "")})
		}
	}
	return found
}

func (e Explorer) cutDown(f Finding, of failure) Finding {
	for _, trial := range f.smaller() {
		if run := e.Play(trial); slices.Contains(e.failures(run), of) {
			return e.cutDown(Finding{trial, f.Invariant, run}, of)
		}
	}
	return f
}

// singles takes turns among the kinds of variation, so that a small budget still meets each.
func (e Explorer) singles() (trials []Trial) {
	var voters, others, stale, writes, statements, orders []Trial
	one := func(list *[]Trial, f harness.Fault) {
		if !slices.ContainsFunc(*list, func(t Trial) bool { return t.Faults[0] == f }) {
			*list = append(*list, Trial{Faults: []harness.Fault{f}})
		}
	}
	judged := false
	live := map[string]*trace.Object{}
	for _, event := range e.Trace.Events {
		judged = judged || event.Step != nil && !event.Step.Setup
		switch o, w := event.Object, event.Write; {
		case o != nil && !judged:
			live[o.Ref()] = o
		case !judged:
		case o != nil && (o.Pod != nil || o.Workload != nil):
			one(&stale, harness.Fault{StaleWatch: strings.ToLower(o.Kind) + "s"})
		case w != nil && w.Changed() && w.Resource != "events" && (strings.HasPrefix(w.By, "operator ") || strings.HasPrefix(w.By, "tool ")):
			one(&writes, harness.Fault{KillAtWrite: len(writes) + 1})
		case event.SQL != nil && event.SQL.Text != "" && event.SQL.By != trace.ByScenario:
			one(&statements, harness.Fault{KillAtSQL: len(statements) + 1})
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(live)) {
		// Only a StatefulSet's pod has the same name in the next run.
		if o := live[ref]; !e.RealNodes && o.Pod != nil && !o.Gone && o.Labels["statefulset.kubernetes.io/pod-name"] != "" {
			list := &others
			if e.Trace.Profile.Match(o.Labels).Quorum != "" {
				list = &voters
			}
			one(list, harness.Fault{Unready: o.Namespace + "/" + o.Name})
		}
	}
	for seed := range int64(seeds) {
		orders = append(orders, Trial{Seed: e.Base.Seed + seed + 1})
	}
	lists := [][]Trial{voters, stale, writes, statements, others, orders}
	for i := 0; slices.ContainsFunc(lists, func(list []Trial) bool { return i < len(list) }); i++ {
		for _, list := range lists {
			if i < len(list) {
				trials = append(trials, list[i])
			}
		}
	}
	return trials
}

// pairs joins variations of different kinds, in an order that is mixed but the same each time.
func pairs(singles []Trial) (trials []Trial) {
	kind := func(t Trial) string {
		if len(t.Faults) == 0 {
			return "seed"
		}
		return t.Faults[0].Kinds()[0][0]
	}
	singles = singles[:min(len(singles), 200)]
	for i, a := range singles {
		for _, b := range singles[:i] {
			if kind(a) != kind(b) {
				trials = append(trials, Trial{slices.Concat(b.Faults, a.Faults), a.Seed + b.Seed})
			}
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	return trials
}
