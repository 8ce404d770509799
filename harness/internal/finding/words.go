package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/doubt"
	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
)

// withinContainer matches the start of a path into a container, whose name differs from component to component.
var withinContainer = regexp.MustCompile(`^spec\.containers\[[^\]]*\]\.`)

// count reads like "1 pod" or "3 pods".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// possessive reads like "lake's cn". It is the cluster's name alone if the group has no component.
func possessive(g timeline.Group) string {
	if g.Cluster == "" || g.Component == "" {
		return cmp.Or(g.Cluster, g.Component, "a cluster")
	}
	return g.Cluster + "'s " + g.Component
}

// fieldsOf names the first few fields among causes, and counts the rest. Config keys go before the digest that covers them.
func fieldsOf(causes []timeline.Cause) string {
	var digests, fields []string
	for _, cause := range causes {
		digests = append(digests, cause.DigestField)
	}
	for _, cause := range causes {
		if !slices.Contains(digests, cause.Path) {
			fields = append(fields, withinContainer.ReplaceAllString(cause.Path, ""))
		}
	}
	return doubt.NameSome(distinct(fields))
}

func pathsOf(changes []explain.Change) string {
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return doubt.NameSome(distinct(paths))
}

func podNames(pods []*timeline.Pod) string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return doubt.NameSome(distinct(names))
}

// shortName turns Kind/namespace/name into "Kind name".
func shortName(ref string) string {
	kind, _, _ := strings.Cut(ref, "/")
	return kind + " " + ref[strings.LastIndex(ref, "/")+1:]
}

// distinct returns texts sorted and without repeats.
func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// filter returns the items that match, in a new slice. It returns nil if none does.
func filter[T any](items []T, match func(T) bool) []T {
	var matching []T
	for _, item := range items {
		if match(item) {
			matching = append(matching, item)
		}
	}
	return matching
}

// byGroup splits items by the component of their pods. It returns the components in the order in which they first appear.
func byGroup[T any](items []T, pod func(T) *timeline.Pod) ([]timeline.Group, map[timeline.Group][]T) {
	var order []timeline.Group
	split := map[timeline.Group][]T{}
	for _, item := range items {
		g := pod(item).Group
		if split[g] == nil {
			order = append(order, g)
		}
		split[g] = append(split[g], item)
	}
	return order, split
}

// maxLine is how many characters of somebody else's text a finding quotes.
const maxLine = 400

// oneLine joins the lines of a text, and shortens it.
func oneLine(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxLine {
		return string(runes[:maxLine]) + "..."
	}
	return string(runes)
}
