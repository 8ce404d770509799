package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// mirrored has, for the invariants that have them, the kinds of findings that say the same as their violations.
var mirrored = map[string][]string{
	"no-restart":         {"restart", "latent", "replicas"},
	"quorum":             {"quorum"},
	"version-path":       {"version"},
	"no-rejected-writes": {"api"},
}

// Advise sets the findings, the advice and the headline of a run whose invariants have been judged.
func (r Report) Advise(run *result.Run) {
	if r.Unseen != nil && !r.saysMoreThanInfo() {
		r.Include(result.Finding{
			Kind: "evidence", Severity: result.Caution, Object: "Trace/" + run.Scenario, Message: "may lack a finding: " + r.Unseen[0],
			Details: r.Unseen[1:], Next: "Rehearse again, with what is missing.",
		}, "do no harm that the trace shows, but "+firstSentence(r.Unseen[0]))
	}
	run.Findings = r.Findings()
	failed := addFailures(run)
	var deeds []string
	if r.saysMoreThanInfo() {
		deeds = append(deeds, r.harm())
	}
	says := func(severity result.Severity) bool {
		return slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.Severity == severity })
	}
	if failed != nil && !says(result.Stop) {
		deeds = append(deeds, "fail the "+strings.TrimPrefix(count(len(failed), "invariant"), "1 ")+" "+doubt.NameSome(failed))
	}
	done := subject(run) + " would " + strings.Join(deeds, ", and ")

	doubts := run.AllDoubts()
	run.Notes = append(run.Notes, r.Unseen...)
	switch {
	case says(result.Stop):
		run.Advice, run.Headline = result.AdviceStop, done+"."
	case doubts != nil && deeds != nil:
		run.Advice, run.Headline = result.AdviceUnknown, done+", and the run cannot show what else: "+firstSentence(doubts[0])+"."
	case doubts != nil:
		run.Advice, run.Headline = result.AdviceUnknown, unknown(run, doubts[0])
	case deeds != nil:
		run.Advice, run.Headline = result.AdviceCaution, done+"."
	default:
		run.Advice, run.Headline = result.AdviceGo, subject(run)+" would restart no pod, and do no harm that the rehearsal can see."
	}
}

func (r Report) saysMoreThanInfo() bool {
	return len(r.groups) > 0 && r.groups[0].drafts[0].Severity != result.Info
}

// Withdraw takes back the advice of a run that has turned out to be inconclusive. A stop stands.
func Withdraw(run *result.Run, reason string) {
	if run.Advice != result.AdviceStop {
		run.Advice, run.Headline = result.AdviceUnknown, unknown(run, reason)
	}
}

// addFailures adds a finding for each failed invariant that no other finding stands for, and returns their names.
// Otherwise a run could fail and still say go.
func addFailures(run *result.Run) []string {
	var names []string
	for _, inv := range run.Invariants {
		isMirrored := slices.ContainsFunc(run.Findings, func(f result.Finding) bool {
			// A run that does not converge has most often said why already.
			isStuck := inv.Name == "converges" && (f.Severity == result.Stop || f.Kind == "latent")
			return isStuck || (f.Severity != result.Info && slices.Contains(mirrored[inv.Name], f.Kind))
		})
		if len(inv.Violations) == 0 || inv.Name == "no-harm" || isMirrored {
			continue
		}
		first := inv.Violations[0]
		f := result.Finding{
			Kind: "invariant", Severity: result.Caution, Object: "Invariant/" + inv.Name,
			Message: "fails: " + first.Message, Changes: first.Changes, Events: first.Events,
			Next: "Read its violations, and decide whether the product can bear them.",
		}
		if more := len(inv.Violations) - 1; more > 0 {
			f.Details = []string{"and " + count(more, "more violation")}
		}
		infos := slices.IndexFunc(run.Findings, func(f result.Finding) bool { return f.Severity == result.Info })
		if infos < 0 {
			infos = len(run.Findings)
		}
		run.Findings = slices.Insert(run.Findings, infos, f)
		names = append(names, inv.Name)
	}
	return slices.Compact(names)
}

// harm words the worst finding. Where that counts pods, so do the others that are worded like it.
func (r Report) harm() string {
	first := r.groups[0].drafts[0]
	alike := &group{}
	for _, g := range r.groups {
		if g == r.groups[0] || (first.pods > 0 && g.drafts[0].harm == first.harm) {
			alike.drafts = append(alike.drafts, g.drafts...)
		}
	}
	clusters := alike.finding().Clusters
	text := alike.withPodCount(first.harm)
	switch {
	case first.pods > 0 && len(clusters) == 1:
		return strings.Replace(text, count(alike.pods(), "pod"), count(alike.pods(), "pod")+" of "+first.group.Cluster, 1)
	case first.pods > 0 && len(clusters) > 1:
		return fmt.Sprintf("%s, in %d clusters", text, len(clusters))
	case len(clusters) > 1:
		return fmt.Sprintf("%s, and do the same to %s", text, count(len(clusters)-1, "other cluster"))
	}
	return text
}

func subject(run *result.Run) string {
	if run.Upgrade == nil {
		return "This scenario"
	}
	return fmt.Sprintf("Upgrading %s to %s", run.Upgrade.From, run.Upgrade.To)
}

func unknown(run *result.Run, reason string) string {
	what := subject(run)
	return fmt.Sprintf("The run cannot show what %s would do: %s.", strings.ToLower(what[:1])+what[1:], firstSentence(reason))
}

// firstSentence returns a doubt without its remedy, and without the log that may follow it.
func firstSentence(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	sentence, _, _ = strings.Cut(sentence, "; ")
	return strings.TrimRight(oneLine(sentence), ".:")
}

// unrecorded says what a trace of an older rolldrill lacks, if that can matter to its findings.
func unrecorded(s *survey) []string {
	if s.Header.AllKinds {
		return nil
	}
	mayMatter := slices.ContainsFunc(s.t.Events[s.t.Start:], func(e trace.Event) bool {
		if e.Step != nil {
			return slices.Contains([]string{"operator", "install", "apply", "exec", "do"}, e.Step.Action)
		}
		return e.Write != nil && e.Write.Changed() && e.Write.Resource != "events" && e.Write.UID != "" && s.t.Objects.Get(e.Write.UID) == nil
	})
	if !mayMatter {
		return nil
	}
	return []string{"an older rolldrill wrote this trace, which lacks budgets, autoscalers, Jobs and what CRDs did to resources"}
}
