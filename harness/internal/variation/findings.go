package variation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// Describe completes the record of a variation with what came of it.
func Describe(v trace.Variation, run result.Run) *trace.Variation {
	v.Restarts = len(run.Restarts)
	// Findings hold only strings and numbers, which always encode.
	v.Findings, _ = json.Marshal(aboveInfo(run.Findings))
	doubts := slices.Clone(run.Doubts)
	for _, inv := range run.Invariants {
		doubts = append(doubts, inv.Doubts...)
	}
	for _, doubt := range doubts {
		// A variation ends before the scenario's later steps, which a fault may have been meant for.
		if v.Doubt == "" && run.DoubtKinds[doubt] != trace.DoubtUnfiredFault {
			v.Doubt, _, _ = strings.Cut(doubt, "\n")
		}
	}
	return &v
}

// aboveInfo also leaves out the findings that stand for failed invariants, since a variation is not judged by those.
func aboveInfo(findings []result.Finding) []result.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f result.Finding) bool { return f.Severity == result.Info || f.Kind == "invariant" })
}

// A played is a variation with its findings decoded.
type played struct {
	*trace.Variation
	findings []result.Finding
}

func (p played) count(severity result.Severity) int {
	return len(slices.DeleteFunc(slices.Clone(p.findings), func(f result.Finding) bool { return f.Severity != severity }))
}

// repeat returns the detail that says how to play the variation, if that is known.
func (p played) repeat() []string {
	if p.Scenario == "" {
		return nil
	}
	return []string{"repeat it: rolldrill run " + shellescape.Quote(p.Scenario)}
}

// Added is a finding that a variation adds to a run. Harm follows "would" in a headline.
type Added struct {
	result.Finding
	Harm string
}

// Weigh returns what the variations in a trace add to the findings of its run, and why they may have missed something.
func Weigh(tr *trace.Trace, run result.Run) (added []Added, doubts []string) {
	var moments []played
	for _, e := range tr.Events {
		if e.Variation == nil {
			continue
		}
		p := played{Variation: e.Variation}
		if p.Findings != nil && json.Unmarshal(p.Findings, &p.findings) != nil {
			doubts = append(doubts, fmt.Sprintf("the findings of event %d cannot be read", e.Seq))
		}
		if p.Kind == trace.VariesCRDs {
			added = append(added, weighCRDs(p, run)...)
			continue
		}
		moments = append(moments, p)
		if p.Doubt != "" {
			doubts = append(doubts, fmt.Sprintf("it is not known what happens if %s: %s", p.If, p.Doubt))
		}
	}
	return slices.Concat(harmsOfMoments(moments, run), describeRace(moments, run), added), doubts
}

const avoidRace = "Scale the old operator to zero before helm upgrade, so that only the new one acts on the chart's changes."

// harmsOfMoments returns each harm that the run itself did not meet, as the first of the worst moments shows it.
func harmsOfMoments(moments []played, run result.Run) []Added {
	slices.SortStableFunc(moments, func(a, b played) int {
		return cmp.Or(b.count(result.Stop)-a.count(result.Stop), b.count(result.Caution)-a.count(result.Caution))
	})
	var added []Added
	known := slices.Clone(run.Findings)
	for _, p := range moments {
		for _, f := range notAmong(p.findings, known) {
			known = append(known, f)
			harm := fmt.Sprintf("risk a race in which %s %s", f.Object, f.Message)
			f.Message += ", if " + p.If
			f.Details = slices.Concat(f.Details, p.repeat())
			// The numbers are those of another trace.
			f.Events = nil
			f.Next = avoidRace
			added = append(added, Added{f, harm})
		}
	}
	return added
}

// describeRace returns a finding for the first moment that is in doubt, and one for the most restarts, if those exceed the run's.
func describeRace(moments []played, run result.Run) []Added {
	if len(moments) == 0 {
		return nil
	}
	var added []Added
	if i := slices.IndexFunc(moments, func(p played) bool { return p.Doubt != "" }); i >= 0 {
		f := aboutChart("race", run, "has effects that are not known, if "+moments[i].If)
		f.Details, f.Next = append([]string{moments[i].Doubt}, moments[i].repeat()...), avoidRace
		added = append(added, Added{f, "risk a race whose outcome is not known"})
	}
	most := slices.MaxFunc(moments, func(a, b played) int { return a.Restarts - b.Restarts })
	if most.Restarts > len(run.Restarts) {
		f := aboutChart("race", run, fmt.Sprintf("causes %d restarts in place of %d, if %s", most.Restarts, len(run.Restarts), most.If))
		f.Details, f.Next = most.repeat(), avoidRace
		added = append(added, Added{f, "risk a race that restarts more pods"})
	}
	return added
}

// aboutChart returns a caution about the upgrade as a whole.
func aboutChart(kind string, run result.Run, message string) result.Finding {
	upgrade := cmp.Or(run.Upgrade, &result.Upgrade{})
	return result.Finding{Kind: kind, Severity: result.Caution, Object: "Chart/" + upgrade.To, Message: message}
}

// weighCRDs returns a finding if it matters whether crds/ is upgraded. It says stop if only Helm's own way does.
func weighCRDs(p played, run result.Run) []Added {
	f := aboutChart("crds", run, "has other effects if its crds/ is not upgraded, which Helm never does")
	f.Next = "Choose, and say so in the new release: ?crds=upgrade if you apply crds/ by hand first, or ?crds=keep if you do not."
	own := aboveInfo(run.Findings)
	if p.Doubt != "" {
		f.Details = append(f.Details, "if it is not, the run is inconclusive: "+p.Doubt)
	} else {
		for _, avoided := range notAmong(own, p.findings) {
			f.Details = append(f.Details, "only if it is: "+summarize(avoided))
		}
	}
	for _, brought := range notAmong(p.findings, own) {
		f.Details = append(f.Details, "only if it is not: "+summarize(brought))
		if brought.Severity == result.Stop {
			f.Severity = result.Stop
		}
	}
	if f.Details == nil {
		return nil
	}
	f.Details = append(f.Details, p.repeat()...)
	return []Added{{f, "have other effects unless crds/ is upgraded by hand"}}
}

func summarize(f result.Finding) string {
	return fmt.Sprintf("%s, %s %s", f.Severity, f.Object, f.Message)
}

// notAmong returns the findings that bring a harm, to some cluster or object, which the others do not.
func notAmong(findings, others []result.Finding) []result.Finding {
	known := map[harm]bool{}
	for _, other := range others {
		for _, h := range harmsOf(other) {
			known[h] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f result.Finding) bool {
		return !slices.ContainsFunc(harmsOf(f), func(h harm) bool { return !known[h] })
	})
}

// A harm is what a finding has in common with the same one of another run, in which generated names differ.
type harm struct {
	kind               string
	severity           result.Severity
	subject, component string
}

func harmsOf(f result.Finding) []harm {
	subjects := f.Clusters
	if subjects == nil {
		subjects = append([]string{f.Object}, f.Objects...)
	}
	var harms []harm
	for _, subject := range subjects {
		harms = append(harms, harm{f.Kind, f.Severity, subject, f.Component})
	}
	return harms
}
