package explain

import (
	"regexp"
	"slices"
	"strings"
)

var listEntry = regexp.MustCompile(`^([^\[]+)\[([^\]]*)\]`)

// DiffConfig compares two flat configs. Changes of value come first, then those of order.
func DiffConfig(before, after [][2]string) (changes []Change) {
	old, now := byKey(before), byKey(after)
	for _, entry := range after {
		if was, existed := old[entry[0]]; !existed {
			changes = append(changes, Change{entry[0], Added, "", entry[1]})
		} else if was != entry[1] {
			changes = append(changes, Change{entry[0], Changed, was, entry[1]})
		}
	}
	for _, entry := range before {
		if _, stays := now[entry[0]]; !stays {
			changes = append(changes, Change{entry[0], Removed, entry[1], ""})
		}
	}
	oldOrder, newOrder := childrenOf(before, now), childrenOf(after, old)
	for _, parent := range newOrder.parents {
		if was, is := oldOrder.children[parent], newOrder.children[parent]; !slices.Equal(was, is) {
			path := parent
			if path == "" {
				path = "keys"
			}
			changes = append(changes, Change{path, Reordered, strings.Join(was, ", "), strings.Join(is, ", ")})
		}
	}
	return changes
}

func byKey(entries [][2]string) map[string]string {
	values := map[string]string{}
	for _, entry := range entries {
		values[entry[0]] = entry[1]
	}
	return values
}

type outline struct {
	parents  []string
	children map[string][]string
}

// childrenOf gives the order within the file, each list and each list's entry, of the keys that both sides have.
func childrenOf(entries [][2]string, shared map[string]string) outline {
	o := outline{children: map[string][]string{}}
	seen := map[[2]string]bool{}
	add := func(parent, child string) {
		if o.children[parent] == nil {
			o.parents = append(o.parents, parent)
		}
		if !seen[[2]string{parent, child}] {
			seen[[2]string{parent, child}], o.children[parent] = true, append(o.children[parent], child)
		}
	}
	for _, entry := range entries {
		if _, both := shared[entry[0]]; !both {
			continue
		}
		if match := listEntry.FindStringSubmatch(entry[0]); match != nil {
			add("", match[1])
			add(match[1], match[2])
			add(match[0], strings.TrimPrefix(entry[0][len(match[0]):], "."))
		} else {
			add("", entry[0])
		}
	}
	return o
}
