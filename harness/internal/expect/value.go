package expect

import (
	"encoding/json"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// pathForm leaves out the wildcards, filters, quotes and negative indexes of JSONPath. They would
// find nothing, and so would make any field look absent.
var pathForm = regexp.MustCompile(`^[A-Za-z][\w-]*(?:\.[^.\[\]\s*"'\\]+|\[[^\[\]*?"'=\s-][^\[\]*"'=]*\])*$`)

// IsPath reports whether a text is the path of a field, such as spec.containers[db].args[0].
func IsPath(text string) bool { return pathForm.MatchString(text) }

// find returns the value at a path, or nil if that is absent or null.
func find(value json.RawMessage, names []string) json.RawMessage {
	if len(value) == 0 || string(value) == "null" {
		return nil
	}
	if len(names) == 0 {
		return value
	}
	var items []json.RawMessage
	if json.Unmarshal(value, &items) == nil {
		return findInList(items, names)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil
	}
	// A key with dots in it may have been written without its brackets, as in data.fe.conf.
	for i := range names {
		found := find(fields[strings.Join(names[:i+1], ".")], names[i+1:])
		if found != nil {
			return found
		}
	}
	return nil
}

// findInList takes the first name for the key of an entry, or else for an index. Of entries with the same key
// the last one counts, as it does among a container's variables.
func findInList(items []json.RawMessage, names []string) json.RawMessage {
	for _, key := range explain.ListKeys {
		for _, item := range slices.Backward(items) {
			if explain.Text(item, key) == names[0] {
				return find(item, names[1:])
			}
		}
	}
	index, err := strconv.Atoi(names[0])
	if err != nil || index < 0 || index >= len(items) {
		return nil
	}
	return find(items[index], names[1:])
}

// equal compares two JSON values. The order of fields and the spelling of a number do not matter, but types do.
func equal(a, b json.RawMessage) bool {
	if fieldsA, fieldsB, ok := decodeBoth[map[string]json.RawMessage](a, b); ok {
		return maps.EqualFunc(fieldsA, fieldsB, equal)
	}
	if itemsA, itemsB, ok := decodeBoth[[]json.RawMessage](a, b); ok {
		return slices.EqualFunc(itemsA, itemsB, equal)
	}
	if textA, textB, ok := decodeBoth[string](a, b); ok {
		return textA == textB
	}
	literalA, literalB := strings.TrimSpace(string(a)), strings.TrimSpace(string(b))
	numberA, isNumberA := new(big.Rat).SetString(literalA)
	numberB, isNumberB := new(big.Rat).SetString(literalB)
	if isNumberA && isNumberB {
		return numberA.Cmp(numberB) == 0
	}
	return literalA == literalB
}

// decodeBoth reports whether two values are both of a type. A null is of none.
func decodeBoth[T map[string]json.RawMessage | []json.RawMessage | string](a, b json.RawMessage) (first, second T, ok bool) {
	var decodedA, decodedB *T
	if json.Unmarshal(a, &decodedA) != nil || json.Unmarshal(b, &decodedB) != nil || decodedA == nil || decodedB == nil {
		return first, second, false
	}
	return *decodedA, *decodedB, true
}
