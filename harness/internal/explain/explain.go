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

// These are the kinds of Change. The last three alter a template's hash, but not what runs.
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

// Cause is the path. If only the form has changed, it also says how.
func (c Change) Cause() string {
	switch c.Kind {
	case Reordered:
		return c.Path + " reordered"
	case Empty:
		return c.Path + " " + c.Old + " became " + c.New
	}
	return c.Path
}

// ListKeys are the fields that may identify a list's entries, most telling first.
var ListKeys = []string{"name", "mountPath", "containerPort", "conditionType", "key", "topologyKey", "ip", "type"}

var (
	pathPart  = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)
	plainName = regexp.MustCompile(`^[\w-]+$`)
	// meaningfulWhenEmpty matches the fields for which an empty value differs from none.
	meaningfulWhenEmpty = regexp.MustCompile(`\.(emptyDir|labelSelector|namespaceSelector)$`)
)

// Diff compares two JSON values. Changes come in path order.
func Diff(before, after json.RawMessage) []Change {
	return diff("", before, after)
}

func diff(path string, before, after json.RawMessage) []Change {
	if bytes.Equal(before, after) || (absent(before) && absent(after)) {
		return nil
	}
	if absent(before) != absent(after) && isEmpty(before) && isEmpty(after) {
		if meaningfulWhenEmpty.MatchString(path) {
			return []Change{wholeChange(path, before, after)}
		}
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
	return []Change{wholeChange(path, before, after)}
}

// diffList compares two lists entry by entry. It returns false for lists that read best as one value, such as a command.
func diffList(path string, before, after []json.RawMessage) ([]Change, bool) {
	for _, key := range ListKeys {
		old, oldHasKey := indexBy(before, key)
		now, nowHasKey := indexBy(after, key)
		if oldHasKey && nowHasKey {
			return diffKeyedLists(path, old, now), true
		}
	}
	if slices.Equal(sorted(before), sorted(after)) {
		return []Change{{path, Reordered, showList(before), showList(after)}}, true
	}
	if len(before) != len(after) || !isObject(before[0]) {
		return nil, false
	}
	var changes []Change
	for i := range before {
		changes = append(changes, diff(path+"["+strconv.Itoa(i)+"]", before[i], after[i])...)
	}
	return changes, true
}

func diffKeyedLists(path string, old, now keyedList) []Change {
	var changes []Change
	for _, name := range union(old.items, now.items) {
		entryPath := path + "[" + name + "]"
		before, after := old.items[name], now.items[name]
		if before == nil || after == nil {
			changes = append(changes, wholeChange(entryPath, before, after))
		} else {
			changes = append(changes, diff(entryPath, before, after)...)
		}
	}
	oldOrder, newOrder := old.namesAlsoIn(now), now.namesAlsoIn(old)
	if !slices.Equal(oldOrder, newOrder) {
		changes = append(changes, Change{path, Reordered, strings.Join(oldOrder, ", "), strings.Join(newOrder, ", ")})
	}
	return changes
}

// A keyedList is a list whose items each have a name of their own.
type keyedList struct {
	names []string
	items map[string]json.RawMessage
}

// indexBy names each item after one of its fields. It returns false unless every item has its own value there.
func indexBy(items []json.RawMessage, key string) (keyedList, bool) {
	list := keyedList{items: map[string]json.RawMessage{}}
	for _, item := range items {
		name := Text(item, key)
		if name == "" || list.items[name] != nil {
			return keyedList{}, false
		}
		list.names = append(list.names, name)
		list.items[name] = item
	}
	return list, true
}

func (l keyedList) namesAlsoIn(other keyedList) []string {
	return slices.DeleteFunc(slices.Clone(l.names), func(name string) bool { return other.items[name] == nil })
}

// Field returns the value at a dotted path, or nil. Brackets take a list's entry by its key, as in
// conditions[Ready], or a name with dots in it.
func Field(value json.RawMessage, path string) json.RawMessage {
	if path == "" {
		return nil
	}
	for _, name := range Names(path) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) == nil {
			value = fields[name]
		} else {
			value = listItem(value, name)
		}
	}
	return value
}

// Names returns the names of the fields and list entries along a path.
func Names(path string) []string {
	names := pathPart.FindAllString(path, -1)
	for i, name := range names {
		names[i] = strings.Trim(name, "[]")
	}
	return names
}

// Text is Field for reading: a string is bare, and absence is "".
func Text(value json.RawMessage, path string) string { return show(Field(value, path)) }

// listItem returns the item of a list that has that name, or nil.
func listItem(list json.RawMessage, name string) json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items)
	for _, key := range ListKeys {
		if keyed, ok := indexBy(items, key); ok {
			return keyed.items[name]
		}
	}
	return nil
}

// wholeChange returns the change of a value as a whole, with no look inside it.
func wholeChange(path string, before, after json.RawMessage) Change {
	kind := Changed
	if absent(before) {
		kind = Added
	} else if absent(after) {
		kind = Removed
	}
	return Change{path, kind, show(before), show(after)}
}

// isEmpty reports whether a value holds nothing but empty maps and lists.
func isEmpty(value json.RawMessage) bool {
	if absent(value) || string(value) == "[]" {
		return true
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return false
	}
	for _, field := range fields {
		if !isEmpty(field) {
			return false
		}
	}
	return true
}

func isObject(value json.RawMessage) bool { return value[0] == '{' }

func isString(value json.RawMessage) bool { return value[0] == '"' }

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

// show writes a value for reading: a string is bare, and absence is "".
func show(value json.RawMessage) string {
	if absent(value) {
		return ""
	}
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return text
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil && len(items) > 0 && isString(items[0]) {
		return showList(items)
	}
	return string(value)
}

// showList writes items as a shell would take them.
func showList(items []json.RawMessage) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = show(item)
		if isString(item) && strings.ContainsAny(words[i], " \t\n") {
			words[i] = strconv.Quote(words[i])
		}
	}
	return strings.Join(words, " ")
}

// join appends a field to a path. A label, an annotation and a name with odd characters go in brackets.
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
