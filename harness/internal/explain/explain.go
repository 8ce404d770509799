// Package explain says how one version of a pod template, or of any object, differs from another.
package explain

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The kinds of Change. The last three alter a hash and nothing that runs.
const (
	Changed     = "changed"
	Added       = "added"
	Removed     = "removed"
	Reordered   = "reordered"
	Empty       = "empty"
	Reformatted = "reformatted"
)

// Change is one differing field. Old and New are for reading: strings are bare, absence is "".
type Change struct {
	Path, Kind, Old, New string
}

// Cause is the path, followed by what happened if it was a mere matter of form.
func (c Change) Cause() string {
	switch c.Kind {
	case Reordered:
		return c.Path + " reordered"
	case Empty:
		return c.Path + " " + c.Old + " became " + c.New
	}
	return c.Path
}

// listKeys are the fields that may identify a list's entries, most telling first.
var listKeys = []string{"name", "mountPath", "containerPort", "conditionType", "key", "topologyKey", "ip", "type"}

var (
	pathPart  = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
	plainName = regexp.MustCompile(`^[\w-]+$`)
	// meaningful fields say something by being present, though empty.
	meaningful = regexp.MustCompile(`\.(emptyDir|labelSelector|namespaceSelector)$`)
)

// Diff compares two JSON values. Changes come in path order.
func Diff(before, after json.RawMessage) []Change {
	return diff("", before, after)
}

func diff(path string, before, after json.RawMessage) []Change {
	if bytes.Equal(before, after) || absent(before) && absent(after) {
		return nil
	}
	if absent(before) != absent(after) && meaningful.MatchString(path) && hollow(before) && hollow(after) {
		return []Change{whole(path, before, after)}
	}
	if absent(before) != absent(after) && hollow(before) && hollow(after) {
		return []Change{{path, Empty, orNil(before), orNil(after)}}
	}
	var oldFields, newFields map[string]json.RawMessage
	if json.Unmarshal(orNull(before), &oldFields) == nil && json.Unmarshal(orNull(after), &newFields) == nil {
		var changes []Change
		for _, name := range union(oldFields, newFields) {
			changes = append(changes, diff(join(path, name), oldFields[name], newFields[name])...)
		}
		return changes
	}
	var oldItems, newItems []json.RawMessage
	if json.Unmarshal(orNull(before), &oldItems) == nil && json.Unmarshal(orNull(after), &newItems) == nil {
		if changes, ok := diffList(path, oldItems, newItems); ok {
			return changes
		}
	}
	return []Change{whole(path, before, after)}
}

// diffList declines a list that reads best as one value, such as a command.
func diffList(path string, before, after []json.RawMessage) ([]Change, bool) {
	for _, key := range listKeys {
		oldNames, oldItems := index(before, key)
		newNames, newItems := index(after, key)
		if oldItems == nil || newItems == nil {
			continue
		}
		var changes []Change
		for _, name := range union(oldItems, newItems) {
			if entry := path + "[" + name + "]"; oldItems[name] == nil || newItems[name] == nil {
				changes = append(changes, whole(entry, oldItems[name], newItems[name]))
			} else {
				changes = append(changes, diff(entry, oldItems[name], newItems[name])...)
			}
		}
		oldNames = slices.DeleteFunc(oldNames, func(name string) bool { return newItems[name] == nil })
		newNames = slices.DeleteFunc(newNames, func(name string) bool { return oldItems[name] == nil })
		if !slices.Equal(oldNames, newNames) {
			changes = append(changes, Change{path, Reordered, strings.Join(oldNames, ", "), strings.Join(newNames, ", ")})
		}
		return changes, true
	}
	if slices.Equal(sorted(before), sorted(after)) {
		return []Change{{path, Reordered, showList(before), showList(after)}}, true
	}
	if len(before) != len(after) || before[0][0] != '{' {
		return nil, false
	}
	var changes []Change
	for i := range before {
		changes = append(changes, diff(path+"["+strconv.Itoa(i)+"]", before[i], after[i])...)
	}
	return changes, true
}

// index returns a nil map unless every item has its own value for key.
func index(items []json.RawMessage, key string) (names []string, byName map[string]json.RawMessage) {
	byName = map[string]json.RawMessage{}
	for _, item := range items {
		name := show(Field(item, key))
		if name == "" || byName[name] != nil {
			return nil, nil
		}
		names, byName[name] = append(names, name), item
	}
	return names, byName
}

// Field returns the value at a dotted path, or nil. Brackets take a list's entry by its key, as in
// conditions[Ready], or a name with dots in it.
func Field(value json.RawMessage, path string) json.RawMessage {
	if path == "" {
		return nil
	}
	for _, part := range pathPart.FindAllString(path, -1) {
		name := strings.Trim(part, "[]")
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) == nil {
			value = fields[name]
		} else {
			value = entry(value, name)
		}
	}
	return value
}

// Text is Field for reading: a string is bare, and absence is "".
func Text(value json.RawMessage, path string) string { return show(Field(value, path)) }

func entry(list json.RawMessage, name string) json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items)
	for _, key := range listKeys {
		if _, byName := index(items, key); byName != nil {
			return byName[name]
		}
	}
	return nil
}

func whole(path string, before, after json.RawMessage) Change {
	kind := Changed
	if absent(before) {
		kind = Added
	} else if absent(after) {
		kind = Removed
	}
	return Change{path, kind, show(before), show(after)}
}

// hollow reports whether a value holds nothing but empty maps and lists.
func hollow(value json.RawMessage) bool {
	if absent(value) || string(value) == "[]" {
		return true
	}
	var fields map[string]json.RawMessage
	return json.Unmarshal(value, &fields) == nil &&
		!slices.ContainsFunc(slices.Collect(maps.Values(fields)), func(v json.RawMessage) bool { return !hollow(v) })
}

func absent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

func orNull(value json.RawMessage) json.RawMessage {
	if absent(value) {
		return json.RawMessage("null")
	}
	return value
}

func orNil(value json.RawMessage) string {
	if absent(value) {
		return "nil"
	}
	return string(value)
}

func show(value json.RawMessage) string {
	if absent(value) {
		return ""
	}
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil && len(items) > 0 && items[0][0] == '"' {
		return showList(items)
	}
	return string(value)
}

// showList writes items as a shell would take them.
func showList(items []json.RawMessage) string {
	words := make([]string, len(items))
	for i, item := range items {
		if words[i] = show(item); item[0] == '"' && strings.ContainsAny(words[i], " \t\n") {
			words[i] = strconv.Quote(words[i])
		}
	}
	return strings.Join(words, " ")
}

func join(path, name string) string {
	if !plainName.MatchString(name) || strings.HasSuffix(path, "annotations") || strings.HasSuffix(path, "labels") {
		return path + "[" + name + "]"
	}
	return strings.TrimPrefix(path+"."+name, ".")
}

func union(a, b map[string]json.RawMessage) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}

func sorted(items []json.RawMessage) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	slices.Sort(texts)
	return texts
}
