// Package noise tells the differences that any two copies of a cluster have from those that matter.
//
// It looks at three values: the cluster's own, that of its twin, and that of a second twin. Wherever the
// twins differ, the cluster may differ too. With no second twin, the first is given in its place.
package noise

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Filter knows the noise that two twins may have in common by chance.
type Filter struct {
	created time.Time
	// anywhere matches the names of nodes and of the token volume that the API server adds to a pod.
	anywhere *regexp.Regexp
	// names are the cluster's own, and token is the pattern that keeps each of them in one piece.
	names []string
	token *regexp.Regexp
	// spellings has, for each of the names that has several words, the pattern of all the ways to write it.
	spellings map[string]*regexp.Regexp
}

// NewFilter returns the filter for twins that were created at some time, on a control plane with these nodes.
// names are those of the cluster and its namespace, which have been put into the twins' values in place of theirs. There must be one.
func NewFilter(created time.Time, nodes, names []string) Filter {
	names = longestFirst(names)
	spellings := map[string]*regexp.Regexp{}
	for _, name := range names {
		words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '.' })
		for i := range words {
			words[i] = regexp.QuoteMeta(words[i])
		}
		if len(words) > 1 {
			spellings[name] = regexp.MustCompile(`(?i)` + strings.Join(words, `[-_.]?`))
		}
	}
	return Filter{
		created: created, names: names, spellings: spellings,
		anywhere: regexp.MustCompile(`\b(?:kube-api-access-\w{5}` + alternatives(longestFirst(nodes)) + `)\b`),
		token:    regexp.MustCompile(`(?s)` + wholes + `|\b(?:` + strings.TrimPrefix(alternatives(names), "|") + `)\b|[A-Za-z0-9]+|.`),
	}
}

// alternatives returns the text that adds some words to the alternatives of a pattern.
func alternatives(words []string) (pattern string) {
	for _, word := range words {
		pattern += "|" + regexp.QuoteMeta(word)
	}
	return pattern
}

// Rename returns a function that replaces names in a text, all in one pass. A number is replaced only where it stands alone.
func Rename(names map[string]string) func([]byte) []byte {
	var patterns []string
	for _, name := range longestFirst(slices.Collect(maps.Keys(names))) {
		pattern := regexp.QuoteMeta(name)
		if isDigit(name[0]) {
			pattern = `\b` + pattern
		}
		if isDigit(name[len(name)-1]) {
			pattern += `\b`
		}
		patterns = append(patterns, pattern)
	}
	if patterns == nil {
		return func(text []byte) []byte { return text }
	}
	known := regexp.MustCompile(strings.Join(patterns, "|"))
	return func(text []byte) []byte {
		return known.ReplaceAllFunc(text, func(name []byte) []byte { return []byte(names[string(name)]) })
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func longestFirst(names []string) []string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(names)
}

// Remove returns the twin's JSON value with the cluster's own in each place where they differ only by noise.
// What still differs between own and the result is real. nil stands for a value that is absent.
func (f Filter) Remove(own, twin, second json.RawMessage) json.RawMessage {
	switch {
	case bytes.Equal(own, twin) || bytes.Equal(own, second):
		return own
	case (twin == nil) != (second == nil):
		return own
	case own == nil || twin == nil:
		return twin
	}
	if o, a, b, ok := decode[map[string]json.RawMessage](own, twin, second); ok {
		return encode(f.removeFromMap(o, a, b))
	}
	if o, a, b, ok := decode[[]json.RawMessage](own, twin, second); ok {
		return encode(f.removeFromList(o, a, b))
	}
	o, a, b, areStrings := decode[string](own, twin, second)
	if !areStrings {
		o, a, b = string(own), string(twin), string(second)
	}
	if f.Matches(o, a, b) {
		return own
	}
	return twin
}

// decode reads three values, and reports whether all are of the type.
func decode[T any](own, twin, second json.RawMessage) (o, a, b T, ok bool) {
	ok = json.Unmarshal(own, &o) == nil && json.Unmarshal(twin, &a) == nil && json.Unmarshal(second, &b) == nil
	return o, a, b, ok
}

func encode[T any](value T) json.RawMessage {
	// Maps and lists of valid JSON always encode.
	encoded, _ := json.Marshal(value)
	return encoded
}

func (f Filter) removeFromMap(own, twin, second map[string]json.RawMessage) map[string]json.RawMessage {
	// A key may hold noise too. Such keys are given the cluster's form first.
	for _, key := range keysNotIn(twin, own) {
		ownKey, secondKey, found := f.findCounterparts(key, keysNotIn(own, twin), keysNotIn(second, own))
		if found {
			twin[ownKey], second[ownKey] = twin[key], second[secondKey]
			delete(twin, key)
			delete(second, secondKey)
		}
	}
	result := map[string]json.RawMessage{}
	for _, key := range slices.Concat(keysNotIn(own, twin), slices.Collect(maps.Keys(twin))) {
		value := f.Remove(own[key], twin[key], second[key])
		_, inSecond := second[key]
		// A key that neither the cluster nor the second twin has may be one of a pair with noise in it.
		if own[key] == nil && !inSecond && len(keysNotIn(second, twin)) > 0 {
			value = twin[key]
		}
		if value != nil {
			result[key] = value
		}
	}
	return result
}

func keysNotIn(m, other map[string]json.RawMessage) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return other[key] != nil })
}

// findCounterparts returns the cluster's and the second twin's form of a key of the twin.
func (f Filter) findCounterparts(key string, own, second []string) (ownKey, secondKey string, found bool) {
	if len(second) == 0 {
		return "", "", false
	}
	secondKey = slices.MaxFunc(second, func(x, y string) int { return likeness(key, x) - likeness(key, y) })
	i := slices.IndexFunc(own, func(candidate string) bool { return f.Matches(candidate, key, secondKey) })
	if i < 0 {
		return "", "", false
	}
	return own[i], secondKey, true
}

// likeness counts the bytes that two texts share at their starts and at their ends.
func likeness(a, b string) int {
	start, end := commonEnds([]byte(a), []byte(b))
	return start + end
}

func (f Filter) removeFromList(own, twin, second []json.RawMessage) []json.RawMessage {
	inSecond := pairItems(twin, second, func(i, j int) bool { return identity(twin[i]) == identity(second[j]) }, anyPair)
	counterpart := func(i int) json.RawMessage {
		if inSecond[i] < 0 {
			return twin[i]
		}
		return second[inSecond[i]]
	}
	inOwn := pairItems(twin, own,
		func(i, j int) bool { return identity(twin[i]) == identity(own[j]) },
		func(i, j int) bool { return f.Matches(identity(own[j]), identity(twin[i]), identity(counterpart(i))) })

	result := slices.Clone(twin)
	for i, j := range inOwn {
		if j >= 0 {
			result[i] = f.Remove(own[j], twin[i], counterpart(i))
		}
	}
	allPaired := len(own) == len(twin) && !slices.Contains(inOwn, -1) && !slices.Contains(inSecond, -1)
	// If the twins have their items in different orders, the order is noise.
	if allPaired && (!slices.IsSorted(inSecond) || f.onlyNamesMoved(own, inOwn)) {
		shuffled := slices.Clone(result)
		for i, j := range inOwn {
			result[j] = shuffled[i]
		}
	}
	return result
}

// onlyNamesMoved reports whether the cluster's list is sorted, and the twin's has another order only for the items that
// hold its name, by which they sort differently. inOwn has the place in the cluster's list of each item of the twin's.
func (f Filter) onlyNamesMoved(own []json.RawMessage, inOwn []int) bool {
	others := slices.DeleteFunc(slices.Clone(inOwn), func(i int) bool { return f.holdsName(identity(own[i])) })
	return slices.IsSorted(others) && slices.IsSortedFunc(own, func(a, b json.RawMessage) int { return cmp.Compare(identity(a), identity(b)) })
}

func (f Filter) holdsName(text string) bool {
	return slices.ContainsFunc(f.names, func(name string) bool { return strings.Contains(text, name) })
}

func anyPair(int, int) bool { return true }

// pairItems returns, for each item of a list, the index of its counterpart in another, or -1. Each rule
// in turn pairs the items that are still single, in order.
func pairItems(items, others []json.RawMessage, rules ...func(i, j int) bool) []int {
	pairs := slices.Repeat([]int{-1}, len(items))
	taken := make([]bool, len(others))
	for _, fits := range rules {
		for i := range items {
			for j := 0; j < len(others) && pairs[i] < 0; j++ {
				if !taken[j] && fits(i, j) {
					pairs[i], taken[j] = j, true
				}
			}
		}
	}
	return pairs
}

// identity is what tells an item of a list from the others: an object's name, if it has one, or else a plain value itself.
func identity(item json.RawMessage) string {
	var text string
	if json.Unmarshal(item, &text) == nil {
		return text
	}
	var object struct{ Name string }
	if json.Unmarshal(item, &object) == nil {
		return object.Name
	}
	return string(item)
}
