package redact

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/freetext"
)

// A place is the way from the top of an object to one of its values.
type place []segment

// A segment is a field, which has one name, or an entry of a list, which goes by each of its keys.
type segment struct {
	names   []string
	isEntry bool
}

// placeOf reads a path such as spec.containers[db].image. What stands in brackets is taken for the entry of a list.
func placeOf(path string) place {
	var p place
	for _, name := range explain.Names(path) {
		p = append(p, segment{names: []string{name}, isEntry: strings.Contains(path, "["+name+"]")})
	}
	return p
}

// startsWith reports whether a place is another, or lies inside it.
func (p place) startsWith(outer place) bool {
	return len(p) >= len(outer) && slices.EqualFunc(p[:len(outer)], outer, func(a, b segment) bool {
		return slices.ContainsFunc(a.names, func(name string) bool { return slices.Contains(b.names, name) })
	})
}

// above returns the segment that lies some levels above the last, or the zero value.
func (p place) above(levels int) segment {
	if levels >= len(p) {
		return segment{}
	}
	return p[len(p)-1-levels]
}

// classOf returns the class of a string that stands at a place.
func (p place) classOf(text string) freetext.Class {
	path := make([]string, len(p))
	for i, s := range p {
		path[i] = freetext.Entry
		if !s.isEntry {
			path[i] = s.names[0]
		}
	}
	return freetext.ClassOf(path, text)
}

// isField reports whether a segment is a field with one of some names.
func (s segment) isField(names ...string) bool {
	return !s.isEntry && len(s.names) == 1 && slices.Contains(names, s.names[0])
}

// mapStrings replaces each string value in JSON that lies at a place. The keys of objects stay, and come out sorted.
func mapStrings(raw json.RawMessage, at place, replace func(place, string) string) json.RawMessage {
	var text string
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	// What was just read as JSON always marshals.
	switch {
	case decodes(raw, '"', &text):
		raw, _ = json.Marshal(replace(at, text))
	case decodes(raw, '{', &fields):
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			fields[name] = mapStrings(fields[name], append(at, segment{names: []string{name}}), replace)
		}
		raw, _ = json.Marshal(fields)
	case decodes(raw, '[', &items):
		for i, item := range items {
			items[i] = mapStrings(item, append(at, entry(item)), replace)
		}
		raw, _ = json.Marshal(items)
	}
	return raw
}

// decodes reads JSON if it starts with a character, and reports whether it did.
func decodes[T any](raw json.RawMessage, first byte, into *T) bool {
	return len(raw) > 0 && raw[0] == first && json.Unmarshal(raw, into) == nil
}

// entry returns the segment for an item of a list.
func entry(item json.RawMessage) segment {
	s := segment{isEntry: true}
	var fields map[string]json.RawMessage
	if !decodes(item, '{', &fields) {
		return s
	}
	for _, key := range explain.ListKeys {
		if fields[key] != nil {
			s.names = append(s.names, strings.Trim(string(fields[key]), `"`))
		}
	}
	return s
}
