package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// listEntry matches the start of a key such as fileservice[S3].bucket. Its groups are the list and the entry.
var listEntry = regexp.MustCompile(`^([^\[]+)\[([^\]]*)\]`)

// DiffConfig compares two configs in the form that config.Flatten gives them. Changes of value come first, then those of order.
func DiffConfig(before, after [][2]string) []Change {
	old, now := newFlatConfig(before), newFlatConfig(after)
	return append(valueChanges(old, now), orderChanges(old, now)...)
}

type setting struct{ key, value string }

// A flatConfig has a file's settings both in order and by key.
type flatConfig struct {
	settings []setting
	values   map[string]string
}

func newFlatConfig(entries [][2]string) flatConfig {
	c := flatConfig{values: map[string]string{}}
	for _, entry := range entries {
		s := setting{key: entry[0], value: entry[1]}
		c.settings = append(c.settings, s)
		c.values[s.key] = s.value
	}
	return c
}

func valueChanges(old, now flatConfig) (changes []Change) {
	for _, s := range now.settings {
		was, existed := old.values[s.key]
		if !existed {
			changes = append(changes, Change{s.key, Added, "", s.value})
		} else if was != s.value {
			changes = append(changes, Change{s.key, Changed, was, s.value})
		}
	}
	for _, s := range old.settings {
		if _, stays := now.values[s.key]; !stays {
			changes = append(changes, Change{s.key, Removed, s.value, ""})
		}
	}
	return changes
}

func orderChanges(old, now flatConfig) (changes []Change) {
	oldOrder, newOrder := sharedOutline(old, now), sharedOutline(now, old)
	for _, parent := range newOrder.parents {
		was, is := oldOrder.children[parent], newOrder.children[parent]
		if !slices.Equal(was, is) {
			changes = append(changes, Change{cmp.Or(parent, "keys"), Reordered, strings.Join(was, ", "), strings.Join(is, ", ")})
		}
	}
	return changes
}

// An outline has the order of the keys in a file, of the entries in each list, and of the keys in each entry.
// The file itself is the parent "".
type outline struct {
	parents  []string
	children map[string][]string
	seen     map[edge]bool
}

type edge struct{ parent, child string }

func (o *outline) add(parent, child string) {
	if o.children[parent] == nil {
		o.parents = append(o.parents, parent)
	}
	if !o.seen[edge{parent, child}] {
		o.seen[edge{parent, child}] = true
		o.children[parent] = append(o.children[parent], child)
	}
}

// sharedOutline returns the outline of those keys of c that the other config has too.
func sharedOutline(c, other flatConfig) *outline {
	o := &outline{children: map[string][]string{}, seen: map[edge]bool{}}
	for _, s := range c.settings {
		if _, shared := other.values[s.key]; !shared {
			continue
		}
		match := listEntry.FindStringSubmatch(s.key)
		if match == nil {
			o.add("", s.key)
			continue
		}
		entryPath, list, entry := match[0], match[1], match[2]
		o.add("", list)
		o.add(list, entry)
		o.add(entryPath, strings.TrimPrefix(s.key[len(entryPath):], "."))
	}
	return o
}
