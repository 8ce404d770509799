package baseline

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var (
	// accident matches what differs between any two runs: an event's number, a mask, a UID, and the generated end of a pod's name.
	accident = regexp.MustCompile(`\bevents? \d+|\[masked \w+\]|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|-[bcdfghjklmnpqrstvwxz2-9]{5,10}\b`)
	word     = regexp.MustCompile(`\w([\w./-]*\w)?`)
	number   = regexp.MustCompile(`^\d[\d.]*$`)
)

// An entry is a violation or a finding, in the form in which it is compared.
type entry struct {
	// invariant is the title of the one that is violated, or "" for a finding.
	invariant string
	// text is for the reader.
	text string
	// numbers are the counts and versions in its message, in order.
	numbers []string
	// parts are the other words of its message, and the fields that caused it. They are in no order, since pods restart in none.
	parts []string
}

// entriesOf returns the violations of some runs, and their findings that are more than information.
func entriesOf(runs ...result.Run) []entry {
	var entries []entry
	for _, run := range runs {
		unlabel := labelRemover(run)
		for _, inv := range run.Invariants {
			for _, v := range inv.Violations {
				e := newEntry(v, unlabel)
				e.invariant, e.text = inv.Title(), inv.Title()+": "+v.Message
				entries = append(entries, e)
			}
		}
		for _, f := range run.Findings {
			// A finding of the kind invariant only repeats a violation.
			if f.Severity == result.Info || f.Kind == "invariant" {
				continue
			}
			message := string(f.Severity) + ": " + f.Object + " " + f.Message
			e := newEntry(result.Violation{Message: message, Details: f.Details, Changes: f.Changes}, unlabel)
			e.text, e.parts = message, slices.Concat(e.parts, f.Objects)
			entries = append(entries, e)
		}
	}
	return entries
}

func newEntry(v result.Violation, unlabel *strings.Replacer) entry {
	wordsOf := func(text string) []string {
		return word.FindAllString(accident.ReplaceAllString(unlabel.Replace(text), ""), -1)
	}
	var e entry
	for _, w := range wordsOf(v.Message) {
		if number.MatchString(w) {
			e.numbers = append(e.numbers, w)
		} else {
			e.parts = append(e.parts, w)
		}
	}
	for _, change := range v.Changes {
		e.parts = append(e.parts, strings.Join(wordsOf(change.Object), " ")+" "+change.Path+" "+change.Kind)
	}
	// Where no field is to blame, the details say what went wrong.
	if len(v.Changes) == 0 {
		e.parts = append(e.parts, wordsOf(strings.Join(v.Details, "\n"))...)
	}
	return e
}

// labelRemover turns "operator v1.11.0" into "operator", since a baseline is of other releases.
func labelRemover(run result.Run) *strings.Replacer {
	var labels []string
	if run.Upgrade != nil {
		labels = append(labels, run.Upgrade.From, run.Upgrade.To)
	}
	for _, ref := range run.Releases {
		place, _, _ := strings.Cut(ref, "?")
		labels = append(labels, ref, path.Base(place), place[strings.LastIndex(place, "@")+1:])
	}
	// One label may be the start of another.
	slices.SortFunc(labels, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, label := range labels {
		for _, role := range []trace.Role{trace.RoleOperator, trace.RoleChart, trace.RoleTool, trace.RoleCompanion} {
			pairs = append(pairs, role.Writer(label), string(role))
		}
	}
	return strings.NewReplacer(pairs...)
}

// covers reports whether another entry says nothing that this one does not.
func (e entry) covers(other entry) bool {
	if e.invariant != other.invariant || !slices.Equal(e.numbers, other.numbers) {
		return false
	}
	spare := map[string]int{}
	for _, part := range e.parts {
		spare[part]++
	}
	for _, part := range other.parts {
		spare[part]--
		if spare[part] < 0 {
			return false
		}
	}
	return true
}

// without returns the entries that the earlier ones do not cover. Each earlier one covers one at most.
func without(entries, earlier []entry) []entry {
	unused := slices.Clone(earlier)
	var left []entry
	for _, e := range entries {
		i := slices.IndexFunc(unused, func(old entry) bool { return old.covers(e) })
		if i < 0 {
			left = append(left, e)
		} else {
			unused = slices.Delete(unused, i, i+1)
		}
	}
	return left
}
