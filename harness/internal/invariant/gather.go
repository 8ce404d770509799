package invariant

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/finding"
	"github.com/rolldrill/rolldrill/harness/internal/harmless"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// gather hands package finding what the logic of the invariants makes of a run, whichever of them the run has.
func gather(tr *trace.Trace, t *timeline.Timeline) finding.Input {
	in := finding.Input{Header: tr.Header, Timeline: t}
	if t.Start == timeline.Never {
		return in
	}
	in.From, in.To = upgradedReleases(t)
	in.Resumed = slices.ContainsFunc(tr.Events, func(e trace.Event) bool { return e.Step != nil && e.Step.For == trace.ForDebts })
	in.Restarts = filter(t.Restarts, func(r *timeline.Restart) bool { return !isScenarioOnly(r) })
	if t.Ended {
		in.Debts = FinalDebts(t)
	}
	doubts, components := &findings{}, availabilityAtOutages(t)
	in.Outages = totalOutages(t, components)
	in.QuorumLosses = quorumLosses(t, components, &findings{})
	in.TabletLosses = tabletLosses(t, components, doubts)
	in.Refoundings = refoundings(t)
	in.QuorumRisks = quorumRisks(t, components)
	if t.Profile.Versions != nil {
		in.Hops = judgeHops(t, doubts)
	}
	in.Refusals = lastingRefusals(tr, t)
	in.Losses = conversionLosses(t)
	in.Unseen = doubts.doubts
	return in
}

// totalOutages returns, for each component that has one, the first moment at which the operator took down its last member.
func totalOutages(t *timeline.Timeline, components [][]availability) []finding.Breach {
	var outages []finding.Breach
	for _, states := range components {
		i := slices.IndexFunc(states, func(a availability) bool {
			return a.outage.Blame == timeline.Disrupted && !a.outage.Pod.ScaledIn && a.up() == 0
		})
		if i >= 0 {
			a := states[i]
			outages = append(outages, finding.Breach{Group: a.group, Members: a.size(), Needed: 1, Witness: a.violation(t, "")})
		}
	}
	return outages
}

// quorumRisks returns the components that keep their majority only if the voters that were scaled in were also deregistered.
// One that is stopped as a whole needs no majority.
func quorumRisks(t *timeline.Timeline, components [][]availability) []timeline.Group {
	var groups []timeline.Group
	for _, states := range components {
		isStopped := slices.ContainsFunc(states, func(a availability) bool { return a.size() == 0 })
		isAtRisk := func(a availability) bool { return dependsOnDeregistration(voterAvailability(t, a)) }
		if t.Votes(states[0].group) && !isStopped && slices.ContainsFunc(states, isAtRisk) {
			groups = append(groups, states[0].group)
		}
	}
	return groups
}

// lastingRefusals returns the writes that never succeeded. One that the run did not see to its end, or that failed
// for a reason that may pass, must have been refused again and again.
func lastingRefusals(tr *trace.Trace, t *timeline.Timeline) []finding.Refusal {
	var lasting []finding.Refusal
	for _, r := range refusals(t) {
		// Helm does not try again, and its failure ends the run.
		isFinal := (t.Ended || trace.RoleOf(r.By) == trace.RoleChart) && r.Code < http.StatusInternalServerError
		inEndingNamespace := strings.Contains(r.Message, "because it is being terminated")
		if r.succeededLater || inEndingNamespace || isHarmless(tr, r.Write) {
			continue
		}
		if isFinal || len(r.events) >= repeatedRefusals {
			lasting = append(lasting, finding.Refusal{Write: r.Write, Events: r.events})
		}
	}
	return lasting
}

// isHarmless reports whether the profile says that a program does all its work without a write that RBAC forbids.
func isHarmless(tr *trace.Trace, w *trace.Write) bool {
	if w.Code != http.StatusForbidden {
		return false
	}
	return slices.ContainsFunc(tr.Events, func(e trace.Event) bool {
		a := e.Attempt
		if a == nil || a.Kind != trace.AttemptForbidden || a.By != w.By || !strings.HasPrefix(a.Request, w.Verb+" "+w.Resource) {
			return false
		}
		return a.Harmless || harmless.Covers(tr.Profile.Harmless, *a)
	})
}

// conversionLosses returns the fields that views have lost. An operator's own edit of a spec is no loss, and nor is a new default.
func conversionLosses(t *timeline.Timeline) []finding.Loss {
	meansToEdit := func(by string) bool { return trace.RoleOf(by) != trace.RoleTool }
	var losses []finding.Loss
	for _, c := range viewChanges(t) {
		// The view of an error is named after its CRD, so one in setup says that the upgrade is not the cause.
		if c.Error != "" && !c.sinceSetup && t.Ended && t.StepStart(t.Now()) < c.at {
			losses = append(losses, finding.Loss{CRD: c.Of, Version: c.Version, Unreadable: c.Error, Event: c.event})
		}
		// The step install leaves out conversion webhooks, so its views may only show another shape.
		if c.Error != "" || !c.sinceSetup || actionAt(t, c.at) == "install" || c.editedBy(meansToEdit) {
			continue
		}
		loss := finding.Loss{Object: c.object, Version: c.Version, Event: c.event}
		for _, change := range c.lost {
			if change.Kind == explain.Removed {
				cause := timeline.CRDCause(c.object, change)
				cause.Origin = "it is pruned or lost in conversion"
				loss.Fields = append(loss.Fields, cause)
			}
		}
		if loss.Fields != nil {
			losses = append(losses, loss)
		}
	}
	return losses
}
