package pin

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// A step leads from a JSON value to one inside it.
type step struct {
	// name is that of a field, or what identifies an entry of a list.
	name string
	// key is, for an entry of a list, its field that holds name. It is byIndex for an entry that has no such field.
	key string
}

const byIndex = "#"

func (s step) isEntry() bool { return s.key != "" }

// A field is the way from the top of a JSON document to a value.
type field []step

// String reads like spec.containers[db].image.
func (f field) String() string {
	var text strings.Builder
	for _, s := range f {
		if s.isEntry() || strings.ContainsAny(s.name, "./") {
			text.WriteString("[" + s.name + "]")
		} else {
			text.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

func (f field) last() step { return f[len(f)-1] }

func (f field) names() []string {
	var names []string
	for _, s := range f {
		names = append(names, s.name)
	}
	return names
}

// children returns the steps that lead into a value, in order. A list of plain values has none.
func children(value json.RawMessage) []step {
	var steps []step
	for _, name := range slices.Sorted(maps.Keys(asObject(value))) {
		steps = append(steps, step{name: name})
	}
	for i, item := range asList(value) {
		if asObject(item) != nil {
			steps = append(steps, entryStep(item, i))
		}
	}
	return steps
}

func entryStep(item json.RawMessage, index int) step {
	if name := explain.Text(item, "name"); name != "" {
		return step{name: name, key: "name"}
	}
	return step{name: strconv.Itoa(index), key: byIndex}
}

// locate follows a path such as spec.containers[db].image through a document, for as far as the document has it.
func locate(document json.RawMessage, path string) field {
	var found field
	for _, name := range explain.Names(path) {
		next := step{name: name}
		if items := asList(document); items != nil {
			next.key = byIndex
			for _, key := range explain.ListKeys {
				if (step{name, key}).indexIn(items) >= 0 {
					next.key = key
					break
				}
			}
		}
		document = next.get(document)
		if document == nil {
			break
		}
		found = append(found, next)
	}
	return found
}

func asObject(value json.RawMessage) (fields map[string]json.RawMessage) {
	// Any other value has no fields.
	_ = json.Unmarshal(value, &fields)
	return fields
}

func asList(value json.RawMessage) (items []json.RawMessage) {
	// Any other value has no items.
	_ = json.Unmarshal(value, &items)
	return items
}

// indexIn returns the position of the step's entry, or -1.
func (s step) indexIn(items []json.RawMessage) int {
	if s.key != byIndex {
		return slices.IndexFunc(items, func(item json.RawMessage) bool { return explain.Text(item, s.key) == s.name })
	}
	i, err := strconv.Atoi(s.name)
	if err != nil || i >= len(items) {
		return -1
	}
	return i
}

// get returns nil for what is absent or null.
func (s step) get(value json.RawMessage) json.RawMessage {
	inner := asObject(value)[s.name]
	if s.isEntry() {
		items := asList(value)
		inner = nil
		if i := s.indexIn(items); i >= 0 {
			inner = items[i]
		}
	}
	if bytes.Equal(inner, []byte("null")) {
		return nil
	}
	return inner
}

func (f field) get(document json.RawMessage) json.RawMessage {
	for _, s := range f {
		document = s.get(document)
	}
	return document
}

// set returns a document in which the field has a value. It makes the mappings and the entries that lead there.
func (f field) set(document, value json.RawMessage) json.RawMessage {
	if len(f) == 0 {
		return value
	}
	first, rest := f[0], f[1:]
	if !first.isEntry() {
		fields := map[string]json.RawMessage{}
		maps.Copy(fields, asObject(document))
		fields[first.name] = rest.set(fields[first.name], value)
		return encode(fields)
	}
	items := asList(document)
	i := first.indexIn(items)
	if i < 0 {
		i = len(items)
		items = append(items, first.newEntry())
	}
	items[i] = rest.set(items[i], value)
	return encode(items)
}

func (s step) newEntry() json.RawMessage {
	if s.key == byIndex {
		return nil
	}
	return encode(map[string]json.RawMessage{s.key: encode(s.name)})
}

// encode takes only what cannot fail to encode. It leaves characters such as & as they are, since users read the result.
func encode[T string | int | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}
