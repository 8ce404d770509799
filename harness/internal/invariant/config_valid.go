package invariant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// configValid holds the files that pods read to the profile's rules.
func configValid(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	files := filesInUse(t)
	for _, rule := range t.Profile.Config {
		covered := filter(files, func(file timeline.File) bool { return matches(rule.Files, file.Name) })
		if covered == nil {
			f.doubt(fmt.Sprintf("no pod reads a file called %s", rule.Files))
		}
		for _, copies := range groupBy(covered, func(file timeline.File) string { return file.Source.Ref() + file.Digest }) {
			judgeFile(t, rule, copies[0], f)
		}
	}
}

// filesInUse returns what each pod started with in the judged steps, and what pods and workloads point at in the end.
func filesInUse(t *timeline.Timeline) []timeline.File {
	var files []timeline.File
	for _, r := range t.Restarts {
		if r.Next != nil {
			recovered := min(r.End, t.Now())
			files = append(files, t.Config.PodFiles(r.Next.AsOf(recovered), recovered)...)
		}
	}
	if !t.Ended {
		return files
	}
	for _, o := range t.Objects.All {
		if o.Deleted != timeline.Never {
			continue
		}
		if o.Pod != nil {
			files = append(files, t.Config.PodFiles(o.AsOf(t.Now()), t.Now())...)
		} else if t.Objects.IsWorkload(o) {
			files = append(files, t.Config.TemplateFiles(o, t.Now())...)
		}
	}
	return files
}

func judgeFile(t *timeline.Timeline, rule profile.ConfigRule, file timeline.File, f *findings) {
	subject := file.Source.Ref() + ", " + file.Name
	var problems []string
	switch {
	case file.Malformed:
		problems = []string{"it does not parse"}
	case file.Entries == nil:
		f.doubt(subject + " has no keys that could be read")
	default:
		problems = listProblems(rule, listItems(file.File, rule.List))
	}
	written := t.Seq(file.Source.At)
	for _, problem := range problems {
		f.violate(result.Violation{
			Message: subject + ": " + problem,
			Details: []string{fmt.Sprintf("last written by %s (event %d)", cmp.Or(file.Source.By, unknownWriter), written)},
			Events:  []int{written},
		})
	}
}

// listItem is one item of a list in a config file.
type listItem struct {
	// path reads like "fileservice[S3]".
	path string
	// fields holds its values, by their paths within it.
	fields map[string]string
}

// listItems gathers the entries of a file that lie in a list, item by item.
func listItems(file trace.File, list string) []listItem {
	var items []listItem
	fieldsByID := map[string]map[string]string{}
	for _, entry := range file.Entries {
		key, value := entry[0], entry[1]
		rest, inList := strings.CutPrefix(key, list+"[")
		if !inList {
			continue
		}
		id, field, _ := strings.Cut(rest, "]")
		if fieldsByID[id] == nil {
			fieldsByID[id] = map[string]string{}
			items = append(items, listItem{path: list + "[" + id + "]", fields: fieldsByID[id]})
		}
		fieldsByID[id][strings.TrimPrefix(field, ".")] = value
	}
	return items
}

// listProblems finds the items that have no name, the name of an earlier one, or a stale field.
func listProblems(rule profile.ConfigRule, items []listItem) []string {
	var problems []string
	firstWithName := map[string]string{}
	for _, item := range items {
		name := resolveAlias(rule.Aliases, item.fields["name"])
		first := firstWithName[strings.ToLower(name)]
		switch {
		case item.fields["name"] == "":
			problems = append(problems, item.path+" has no name")
		case first != "":
			problems = append(problems, fmt.Sprintf("%s and %s both mean %s", first, item.path, name))
		default:
			firstWithName[strings.ToLower(name)] = item.path
		}
		for _, stale := range rule.Stale {
			value := item.fields[stale.When]
			applies := slices.ContainsFunc(stale.Is, func(v string) bool { return strings.EqualFold(v, value) })
			if applies && item.has(stale.Field) {
				problems = append(problems, fmt.Sprintf("%s.%s is stale, as %s is %s", item.path, stale.Field, stale.When, value))
			}
		}
	}
	return problems
}

// resolveAlias returns what a name stands for, whatever its case, or the name itself.
func resolveAlias(aliases map[string]string, name string) string {
	for alias, meaning := range aliases {
		if strings.EqualFold(alias, name) {
			return meaning
		}
	}
	return name
}

// has reports whether the item sets a field, or anything inside it.
func (item listItem) has(field string) bool {
	for own := range item.fields {
		if timeline.Within(own, field) {
			return true
		}
	}
	return false
}
