package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// UnknownWriter stands in messages for a writer whom the trace does not name.
const UnknownWriter = "an unknown writer"

// minTellingValue is the length from which a value is unlikely to turn up in two places by chance.
const minTellingValue = 6

// StatesIntent reports whether a writer is one of those who say what is wanted: the scenario, or a chart.
func StatesIntent(by string) bool {
	role := trace.RoleOf(by)
	return role == trace.RoleScenario || role == trace.RoleChart
}

// authorOf returns the author of what a writer does of its own accord. Controllers, companions and tools act for the operator.
func authorOf(by string) result.Author {
	switch trace.RoleOf(by) {
	case trace.RoleScenario:
		return result.AuthorUser
	case trace.RoleChart, trace.RoleInstaller:
		return result.AuthorChart
	}
	return result.AuthorOperator
}

// Describe returns the distinct changes among causes, as a result has them.
func Describe(causes []Cause) []result.Change {
	var changes []result.Change
	seen := map[result.Change]bool{}
	for _, c := range causes {
		change := result.Change{
			Path: c.Path, Kind: c.Kind, Old: c.Old, New: c.New, Object: c.Object,
			By: cmp.Or(c.By, UnknownWriter), Author: cmp.Or(c.Author, authorOf(c.By)), Origin: c.Origin,
		}
		if !seen[change] {
			seen[change] = true
			changes = append(changes, change)
		}
	}
	return changes
}

// Attribute sets the author of each cause of something that happened to a group at a moment, and returns the causes.
// What an operator wrote is its own decision, unless it follows from one of the user, a chart or a CRD.
func (t *Timeline) Attribute(group Group, moment int, causes []Cause) []Cause {
	if len(causes) == 0 {
		return causes
	}
	if t.decisions == nil {
		t.decisions = findDecisions(t)
	}
	earlier := slices.DeleteFunc(slices.Clone(t.decisions.about(group.Whole())), func(d decision) bool { return d.at > moment })
	for i, cause := range causes {
		causes[i].Author = authorOf(cause.By)
		if causes[i].Author != result.AuthorOperator {
			continue
		}
		// The old operator was at rest, so whatever it changes it does because its input has just changed.
		since := Never
		if cause.By != "" && cause.By == t.decisions.oldOperator {
			since = t.ChangeStart(moment)
		}
		d, found := likeliest(earlier, cause, group.Component, since)
		if found {
			causes[i].Author, causes[i].Origin = d.author, d.origin()
		}
	}
	attributeDigests(causes)
	return causes
}

// likeliest returns the decision that best explains a cause. One that does not show in the cause counts only from a moment on.
// Of two that fit equally well, the later wins.
func likeliest(decisions []decision, cause Cause, component string, since int) (best decision, found bool) {
	most := 0
	for _, d := range decisions {
		ofComponent := component != "" && slices.Contains(explain.Spellings(d.Path), explain.Spelling(component))
		score := 0
		switch {
		case showsIn(d, cause), ofComponent && d.Kind == explain.Removed && cause.Path == WholeObject && cause.Kind == explain.Removed:
			score = 4
		case d.at >= since:
			score = 1
		default:
			continue
		}
		if ofComponent {
			score++
		}
		if score >= most {
			best, found, most = d, true, score
		}
	}
	return best, found
}

// WholeObject is the path of a cause that is the creation or the deletion of an object.
const WholeObject = "the whole object"

// showsIn reports whether a cause carries the value that a decision set or removed.
// A short value may do so by chance, so the two fields must then have a like name too.
func showsIn(d decision, cause Cause) bool {
	value, carried, previous := d.New, cause.New, cause.Old
	if d.Kind == explain.Removed {
		value, carried, previous = d.Old, cause.Old, cause.New
	}
	name := lastName(d.Path)
	switch {
	case value == "":
		return d.source != "" && d.Path == cause.Path
	case value == carried:
		return len(value) >= minTellingValue || haveLikeNames(d.Path, cause.Path)
	case d.Old != "" && d.New != "" && strings.Replace(cause.Old, d.Old, d.New, 1) == cause.New && cause.New != cause.Old:
		return len(value) >= len("1.2") || haveLikeNames(d.Path, cause.Path)
	case strings.Contains(carried, value) && !strings.Contains(previous, value):
		return len(value) >= minTellingValue || strings.Contains(carried, `"`+name+`"`)
	}
	// An entry of a list, such as a variable, may get defaults on its way into the template.
	return d.Kind == cause.Kind && d.Kind != explain.Changed && strings.HasSuffix(d.Path, "]") && strings.HasSuffix(cause.Path, "["+name+"]")
}

// lastName returns the name of the field at the end of a path. The value of a variable goes by the variable's name.
func lastName(path string) string {
	names := explain.Names(strings.TrimSuffix(path, ".value"))
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// haveLikeNames reports whether the last names of two paths share a word, or both count pods.
func haveLikeNames(a, b string) bool {
	ours, theirs := words(lastName(a)), words(lastName(b))
	if theirs == "replicas" && (memberName.MatchString(ours) || sizeName.MatchString(ours)) {
		return true
	}
	return slices.ContainsFunc(strings.Fields(ours), func(word string) bool { return slices.Contains(strings.Fields(theirs), word) })
}

// attributeDigests gives a digest of config to the author of that config, if the operator has had no part in changing it.
func attributeDigests(causes []Cause) {
	config := slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return c.DigestField == "" })
	if len(config) == 0 || slices.ContainsFunc(config, func(c Cause) bool { return c.Author == result.AuthorOperator }) {
		return
	}
	first := config[0]
	origin := cmp.Or(first.Origin, decision{Change: first.Change, author: first.Author, source: first.Object}.origin())
	for i, cause := range causes {
		if cause.IsDigest() && cause.Author == result.AuthorOperator {
			causes[i].Author, causes[i].Origin = first.Author, origin
		}
	}
}
