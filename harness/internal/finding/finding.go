// Package finding says what the judged steps of a run did to its clusters, ranks that by harm, and gives the advice.
// Each kind of finding has a file. See docs/findings.md.
package finding

import (
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Input is a run, and what the logic of the invariants has made of it.
type Input struct {
	Header trace.Header
	// Timeline has the judged steps, and nothing after them.
	Timeline *timeline.Timeline
	// From and To are the names that the header has for the releases of an upgrade. Both are "" if there is none.
	From, To string
	// Resumed says that what was left paused was resumed after the last step, so that Debts has what it held back.
	Resumed bool

	// Restarts are those that are not the scenario's doing alone, and Debts those that are left to come.
	Restarts []*timeline.Restart
	Debts    []timeline.Debt
	// Outages has the first moment at which each component had no member up. QuorumLosses has the worst of each.
	Outages, QuorumLosses []Breach
	// TabletLosses has the worst moment at which each component left a tablet without a majority of current replicas.
	TabletLosses []Breach
	Refoundings  []Refounding
	// QuorumRisks are the components whose majority depends on something that the run cannot see.
	QuorumRisks []timeline.Group
	Refusals    []Refusal
	Hops        []Hop
	Losses      []Loss
	// Unseen are reasons for which a finding may be missing.
	Unseen []string
}

// Breach is a moment at which too few members of a component were up.
type Breach struct {
	Group               timeline.Group
	Up, Members, Needed int
	Witness             result.Violation
}

// Refounding is a component whose members have come to answer for another cluster than before.
type Refounding struct {
	Group timeline.Group
	// How says who did what, in the event with that number.
	How   string
	Event int
}

// Refusal is a write that never succeeded. The embedded write is the last attempt.
type Refusal struct {
	*trace.Write
	Events []int
}

// Hop is a change of the product's version, with the profile's reasons against it. A reason that does not apply is "".
type Hop struct {
	// Restart is the first of its cluster that made the hop.
	Restart  *timeline.Restart
	From, To string
	// NoWayBack is the reason for which the profile would forbid the reverse hop.
	Forbidden, Discouraged, NoWayBack string
	// Unreadable says that a tag is no version, so that no rule could be applied.
	Unreadable bool
}

// Loss is a set of fields that a resource no longer shows in some API version. Unreadable is set if none of its kind can be read at all.
type Loss struct {
	Object  *timeline.Object
	Version string
	Fields  []timeline.Cause
	Event   int
	// Unreadable is the server's error, and CRD the name of what cannot be read.
	Unreadable, CRD string
}

// Report is what was found in one run.
type Report struct {
	groups []*group
	// Unseen are reasons for which a finding may be missing. With one, the advice is never go.
	Unseen []string
}

// Find compares the clusters before the judged steps with what became of them.
func Find(in Input) Report {
	if in.Timeline.Start == timeline.Never {
		return Report{}
	}
	s := newSurvey(in)
	// Of two kinds with equal severity, the earlier one is listed first, and is the one that the headline names.
	for i, find := range []func(*survey){
		findLostMetadata, findReplicas, findReferences, findLostData, findServices, findAPI, findQuorum, findVersions,
		findRestarts, findLatent, findEphemeralMetadata, findConfig, findBudgets, findJobs, findChanges,
	} {
		before := len(s.drafts)
		find(s)
		for _, d := range s.drafts[before:] {
			d.finder = i
		}
	}
	return Report{groups: groupEqual(s.drafts), Unseen: append(unrecorded(s), in.Unseen...)}
}

// Findings returns the findings, the worst first. It is never nil.
func (r Report) Findings() []result.Finding {
	findings := []result.Finding{}
	for _, g := range r.groups {
		findings = append(findings, g.finding())
	}
	return findings
}
