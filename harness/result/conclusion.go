package result

import (
	"cmp"
	"fmt"
	"strings"
)

var adviceWords = map[Advice]string{AdviceStop: "STOP", AdviceCaution: "CAUTION", AdviceGo: "GO"}

// Word is STOP, CAUTION or GO, and INCONCLUSIVE for any other advice.
func (a Advice) Word() string { return cmp.Or(adviceWords[a], verdictWords[Inconclusive]) }

// Conclusion returns the advice and the headline with which a report opens. The headline is one line, and never "".
// A result that has no advice, as those of older versions do, is unknown. So is one that says go and did not pass.
func (r Run) Conclusion() (Advice, string) {
	advice, headline := r.Advice, r.Headline
	passed := r.Verdict == Pass && len(r.Doubts) == 0
	isUsable := advice == AdviceStop || advice == AdviceCaution || advice == AdviceUnknown || (advice == AdviceGo && passed)
	if !isUsable {
		advice, headline = AdviceUnknown, ""
	}
	switch {
	case headline != "":
	case !isUsable:
		headline = fmt.Sprintf("This result has no advice, only the verdict %s.", cmp.Or(r.Verdict, Inconclusive))
	case advice == AdviceUnknown && len(r.Doubts) > 0:
		reason, _, _ := strings.Cut(r.Doubts[0], "\n")
		headline = fmt.Sprintf("The run cannot show what would happen: %.200s.", strings.TrimRight(reason, ".:"))
	default:
		headline = fmt.Sprintf("The verdict is %s.", r.Verdict)
	}
	return advice, Plain(strings.Join(strings.Fields(headline), " "))
}

var authorNames = map[Author]string{AuthorOperator: "the operator", AuthorChart: "the chart", AuthorCRD: "the CRD", AuthorUser: "the user"}

// Attribution says who wrote a change and whose decision it was, as in "operator v2 changed StatefulSet db (author: the chart)".
func (c Change) Attribution() string {
	text := c.By + " changed " + c.Object
	if c.Author != "" {
		text += " (author: " + cmp.Or(authorNames[c.Author], string(c.Author)) + ")"
	}
	return text
}

// Subject names what a finding is about: its object or, for a group, something like "fe of 100 clusters".
func (f Finding) Subject() string {
	switch {
	case len(f.Clusters) > 1 && f.Component != "":
		return fmt.Sprintf("%s of %d clusters", f.Component, len(f.Clusters))
	case len(f.Clusters) > 1:
		return fmt.Sprintf("%d clusters", len(f.Clusters))
	case len(f.Objects) > 1 && len(f.Clusters) == 1:
		return strings.TrimSpace(f.Clusters[0] + " " + f.Component)
	case len(f.Objects) > 1:
		return fmt.Sprintf("%s and %d more", f.Object, len(f.Objects)-1)
	}
	return f.Object
}
