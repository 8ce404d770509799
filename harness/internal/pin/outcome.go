package pin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/invariant"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Outcome is what came of an edit and the upgrade after it.
type Outcome struct {
	// Objection says why the edit cannot be offered, whatever it achieves. It is "" if it can.
	Objection string
	// Disturbed is what the edit itself changed under the old release. Left is what the upgrade still changes.
	Disturbed, Left []Target
	// Restarts counts the pods that restart, now or later. Stops counts the objects of the findings that say stop.
	Restarts, Stops int
}

// Observe reads a run whose judged steps make an edit, if any, and then start the release new. base is the run without the edit.
func Observe(t *timeline.Timeline, run, base result.Run) Outcome {
	o := Outcome{Objection: Objection(run, base), Stops: len(stopsOf(run))}
	upgrade := slices.IndexFunc(t.Events, func(e trace.Event) bool {
		return e.Step != nil && e.Step.Action == "operator" && e.Step.Target == "new" && !e.Step.Setup
	})
	if upgrade < 0 {
		o.Objection = "the upgrade was never begun: " + o.Objection
		upgrade = t.Now() + 1
	}
	if t.Start == timeline.Never {
		return o
	}
	early := 0
	for _, r := range t.Restarts {
		if r.Injected {
			continue
		}
		o.Restarts++
		if r.Down < upgrade {
			early++
			o.Disturbed = append(o.Disturbed, podTargets(t, r.Pod, r.Causes)...)
		}
	}
	owedAtStart := t.Owed(t.Start)
	for _, debt := range t.Owed(upgrade - 1) {
		if !slices.ContainsFunc(owedAtStart, func(d timeline.Debt) bool { return d.Pod == debt.Pod }) {
			early++
			o.Disturbed = append(o.Disturbed, podTargets(t, debt.Pod, debt.Causes)...)
		}
	}
	o.Restarts += len(invariant.FinalDebts(t))
	o.Left = Targets(t, run.Findings)
	race := slices.IndexFunc(run.Findings, func(f result.Finding) bool { return f.Kind == "race" })
	switch {
	case early > 0:
		o.Objection = "the edit itself restarts pods"
	case o.Objection == "" && o.Restarts == 0 && race >= 0:
		o.Objection = run.Findings[race].Object + " " + run.Findings[race].Message
	}
	return o
}

// Objection returns the reason for which a run is no evidence, or is worse than the base. It returns "" if there is none.
func Objection(run, base result.Run) string {
	if doubts := run.AllDoubts(); doubts != nil {
		reason, _, _ := strings.Cut(doubts[0], "\n")
		return "the run is in doubt: " + strings.TrimSuffix(reason, "; its log ends:")
	}
	known := stopsOf(base)
	for _, stop := range stopsOf(run) {
		if !slices.Contains(known, stop) {
			return fmt.Sprintf("there is a new %s finding that says stop, on %s", stop.kind, stop.object)
		}
	}
	for _, inv := range run.Invariants {
		mustPass := slices.ContainsFunc(base.Invariants, func(b result.Invariant) bool { return b.Title() == inv.Title() && b.Verdict != result.Fail })
		if mustPass && inv.Verdict != result.Pass {
			return inv.Title() + " fails, and did not in the preflight"
		}
	}
	return ""
}

type stop struct{ kind, object string }

// stopsOf leaves out the kind crds. Only a preflight plays that variation, so any other run would seem to have mended it.
func stopsOf(run result.Run) []stop {
	var stops []stop
	for _, f := range run.Findings {
		if f.Severity != result.Stop || f.Kind == "crds" {
			continue
		}
		stops = append(stops, stop{f.Kind, f.Object})
		for _, object := range f.Objects[min(1, len(f.Objects)):] {
			stops = append(stops, stop{f.Kind, object})
		}
	}
	return stops
}

// Mends reports whether nothing restarts any more, or a finding that says stop has gone.
func (o Outcome) Mends(base Outcome) bool {
	return o.Objection == "" && (o.Stops < base.Stops || (o.Restarts == 0 && base.Restarts > 0))
}

func (o Outcome) isWorseThan(other Outcome) bool {
	return o.Stops > other.Stops || (o.Stops == other.Stops && o.Restarts > other.Restarts)
}
