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

// suffix is what Kubernetes puts at the end of a generated name.
const suffix = `-[bcdfghjklmnpqrstvwxz2-9]{5}`

var (
	// accident matches what differs between any two runs: an event's number, a mask, a UID, and the end of the name of a Deployment's pod.
	accident = regexp.MustCompile(`\bevents? \d+|\[masked \w+\]|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|-[bcdfghjklmnpqrstvwxz2-9]{8,10}` + suffix + `\b`)
	// generatedEnd says little by itself, since a name such as shop-pgsql matches too.
	generatedEnd = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2-9]{8,10})?` + suffix + `$`)
	// finalList matches the names at the end of a message, or else its last word.
	finalList = regexp.MustCompile(`(\S+( \(in place\))?, )*\S+( \(in place\))?$`)
)

// An entry is a violation, or a finding about one object, in the form in which it is compared.
type entry struct {
	topic
	// text is for the reader.
	text string
	// parts are the names at the end of its message, and the fields that caused it. They are in no order, since pods restart in none.
	parts []string
}

// A topic is what two entries must have in common to be compared.
type topic struct {
	// invariant is the title of the one that is violated, or "" for a finding.
	invariant string
	// severity is that of a finding.
	severity result.Severity
	// message lacks the names at its end.
	message string
}

// noHarm is the invariant whose violations are the findings that say stop. Those are compared in their place,
// since the violation for a group of them names only the first object.
const noHarm = "no-harm"

func (e entry) violates(inv result.Invariant) bool {
	return e.invariant == inv.Title() || (inv.Name == noHarm && e.severity == result.Stop)
}

// entriesOf returns the violations of some runs, and their findings that are more than information.
func entriesOf(runs ...result.Run) []entry {
	var entries []entry
	for _, run := range runs {
		replacer := newReplacer(run)
		for _, inv := range run.Invariants {
			if inv.Name == noHarm {
				continue
			}
			for _, v := range inv.Violations {
				e := newEntry(v, replacer)
				e.invariant, e.text = inv.Title(), inv.Title()+": "+v.Message
				entries = append(entries, e)
			}
		}
		for _, f := range run.Findings {
			// A finding of the kind invariant only repeats a violation.
			if f.Severity != result.Info && f.Kind != "invariant" {
				entries = append(entries, findingEntries(f, replacer)...)
			}
		}
	}
	return entries
}

func findingEntries(f result.Finding, replacer *strings.Replacer) []entry {
	objects := f.Objects
	if objects == nil {
		objects = []string{f.Object}
	}
	// The changes of a group are those of its first object, which another run may lack.
	changes := slices.Clone(f.Changes)
	for i := range changes {
		changes[i].Object = ""
	}
	var entries []entry
	for _, object := range objects {
		e := newEntry(result.Violation{Message: object + " " + f.Message, Details: f.Details, Changes: changes}, replacer)
		e.severity, e.text = f.Severity, string(f.Severity)+": "+object+" "+f.Message
		entries = append(entries, e)
	}
	return entries
}

func newEntry(v result.Violation, replacer *strings.Replacer) entry {
	clean := func(text string) string { return accident.ReplaceAllString(replacer.Replace(text), "") }
	message := clean(v.Message)
	list := finalList.FindString(message)
	e := entry{topic: topic{message: strings.TrimSuffix(message, list)}, parts: strings.Split(list, ", ")}
	for _, change := range v.Changes {
		e.parts = append(e.parts, clean(change.Object)+" "+change.Path+" "+change.Kind)
	}
	// Where no field is to blame, the details say what went wrong. Only their words count, since a race decides which pod they put first.
	if len(v.Changes) == 0 {
		words := strings.Fields(strings.ReplaceAll(clean(strings.Join(v.Details, " ")), ",", ""))
		slices.Sort(words)
		e.parts = append(e.parts, slices.Compact(words)...)
	}
	return e
}

// newReplacer turns "operator v1.11.0" into "operator", since a baseline is of other releases.
// It also cuts the generated ends off the names of the pods that restart.
func newReplacer(run result.Run) *strings.Replacer {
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
	for _, r := range run.Restarts {
		if generatedEnd.MatchString(r.Pod) {
			pairs = append(pairs, r.Pod, generatedEnd.ReplaceAllString(r.Pod, ""))
		}
	}
	return strings.NewReplacer(pairs...)
}

// covers reports whether another entry of its topic says nothing that this one does not.
func (e entry) covers(other entry) bool {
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

func byTopic(entries []entry) map[topic][]entry {
	index := map[topic][]entry{}
	for _, e := range entries {
		index[e.topic] = append(index[e.topic], e)
	}
	return index
}

// without returns the entries that the earlier ones do not cover. Each earlier one covers one at most.
func without(entries, earlier []entry) []entry {
	unused := byTopic(earlier)
	var left []entry
	for _, e := range entries {
		i := slices.IndexFunc(unused[e.topic], func(old entry) bool { return old.covers(e) })
		if i < 0 {
			left = append(left, e)
		} else {
			unused[e.topic] = slices.Delete(unused[e.topic], i, i+1)
		}
	}
	return left
}
