package invariant

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// configValid judges what a pod started with in the judged steps, and what pods and workloads point at in the end.
func configValid(t *timeline.Timeline, _ trace.Invariant, f *findings) {
	var files []timeline.File
	for _, r := range t.Restarts {
		if at := min(r.End, t.Now()); r.Next != nil {
			files = append(files, t.Config.PodFiles(r.Next.AsOf(at), at)...)
		}
	}
	for _, o := range t.Objects.All {
		if !t.Ended || o.Deleted != timeline.Never {
			continue
		}
		if o.Pod != nil {
			files = append(files, t.Config.PodFiles(o.AsOf(t.Now()), t.Now())...)
		} else if t.Objects.IsWorkload(o) {
			files = append(files, t.Config.TemplateFiles(o, t.Now())...)
		}
	}
	for _, rule := range t.Profile.Config {
		covered := slices.DeleteFunc(slices.Clone(files), func(file timeline.File) bool { matched, _ := path.Match(rule.Files, file.Name); return !matched })
		if len(covered) == 0 {
			f.doubt(fmt.Sprintf("no pod reads a file called %s", rule.Files))
		}
		for _, same := range groupBy(covered, func(file timeline.File) string { return file.Source.Ref() + file.Digest }) {
			file := same[0]
			subject := file.Source.Ref() + ", " + file.Name
			faults := listFaults(rule, file.Entries)
			if file.Malformed {
				faults = []string{"it does not parse"}
			} else if file.Entries == nil {
				f.doubt(subject + " has no keys that could be read")
			}
			for _, fault := range faults {
				f.violate(result.Violation{
					Message: subject + ": " + fault, Events: []int{t.Seq(file.Source.At)},
					Details: []string{fmt.Sprintf("last written by %s (event %d)", cmp.Or(file.Source.By, "an unknown writer"), t.Seq(file.Source.At))},
				})
			}
		}
	}
}

func listFaults(rule profile.ConfigRule, entries [][2]string) (faults []string) {
	var items []string
	fields := map[string]map[string]string{}
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry[0], rule.List+"["); ok {
			item, field, _ := strings.Cut(rest, "]")
			if fields[item] == nil {
				items, fields[item] = append(items, item), map[string]string{}
			}
			fields[item][strings.TrimPrefix(field, ".")] = entry[1]
		}
	}
	taken := map[string]string{}
	for _, item := range items {
		at, name := rule.List+"["+item+"]", fields[item]["name"]
		meaning := name
		for alias, meant := range rule.Aliases {
			if strings.EqualFold(alias, name) {
				meaning = meant
			}
		}
		switch first := taken[strings.ToLower(meaning)]; {
		case name == "":
			faults = append(faults, at+" has no name")
		case first != "":
			faults = append(faults, fmt.Sprintf("%s and %s both mean %s", first, at, meaning))
		default:
			taken[strings.ToLower(meaning)] = at
		}
		for _, stale := range rule.Stale {
			value, present := fields[item][stale.When], false
			for field := range fields[item] {
				present = present || timeline.Within(field, stale.Field)
			}
			if present && slices.ContainsFunc(stale.Is, func(v string) bool { return strings.EqualFold(v, value) }) {
				faults = append(faults, fmt.Sprintf("%s.%s is stale, as %s is %s", at, stale.Field, stale.When, value))
			}
		}
	}
	return faults
}
