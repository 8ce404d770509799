package pin

import (
	"encoding/json"
	"slices"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// maxPerCarrier is how many of the pins that one document could take for one change are worth a run.
const maxPerCarrier = 4

// A scope says whose value it is, in the words that a field may use for that.
type scope struct {
	// component is the one that is meant, and others are the product's others.
	component string
	others    []string
	// sidecar is set if the container is not the one that runs the product. A field must then have one of these words.
	sidecar []string
	// words are those that speak for a field: the words of the changed path, the component and the workload.
	words []string
	// neutral words speak neither for a field nor against it.
	neutral []string
}

// match returns the likeliest pins that state one of some offers in a carrier.
func match(c carrier, offers []offer, s scope) []Pin {
	var found []Pin
	for _, o := range offers {
		offered := wordsOf(o.name)
		for i, f := range c.fields {
			if !isAlike(offered, c.words[i], o.exact) {
				continue
			}
			p := Pin{Place: c.place, field: slices.Concat(f, o.below), Value: o.value, score: s.score(f, o)}
			if p.score > 0 && s.admits(p.field) {
				// What the document lacks only breaks ties.
				p.score = 100*p.score - missingParents(f, c.document)
				found = append(found, narrow(p, c.document))
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Pin) int { return b.score - a.score })

	var pins []Pin
	results := map[string]bool{}
	for _, p := range found {
		edited := p.field.set(c.document, p.Value)
		if len(pins) < maxPerCarrier && !results[string(edited)] && c.accepts(p, edited) {
			pins = append(pins, p)
		}
		results[string(edited)] = true
	}
	return pins
}

// narrow words a pin of a mapping with one field as a pin of that field. Two pins that do the same are then equal.
func narrow(p Pin, document json.RawMessage) Pin {
	for len(asObject(p.Value)) == 1 && !p.field.last().isEntry() && len(asObject(p.field.get(document))) == 0 {
		only := children(p.Value)[0]
		p.field, p.Value = append(slices.Clone(p.field), only), asObject(p.Value)[only.name]
	}
	return p
}

// wordsOf returns the words of some names in the singular, each once.
func wordsOf(names ...string) []string {
	var words []string
	for _, name := range names {
		for _, word := range explain.Words(name) {
			words = append(words, explain.Singular(word))
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func containsAll(words, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(words, word) })
}

// isAlike reports whether one of two names has all the words of the other, as feEnvVars has those of env.
// To be exactly alike, they may differ only in the word pod.
func isAlike(ours, theirs []string, exactly bool) bool {
	if exactly {
		return containsAll(theirs, ours) && containsAll(append([]string{"pod"}, ours...), theirs)
	}
	return len(theirs) > 0 && (containsAll(theirs, ours) || containsAll(ours, theirs))
}

// admits reports whether a field may be about the right component and the right container.
func (s scope) admits(f field) bool {
	var spelt []string
	for _, name := range f.names() {
		spelt = append(spelt, explain.Spellings(name)...)
	}
	// Of fe and fe-proxy, the longer one is meant by feProxySpec.
	named := ""
	for _, component := range append([]string{s.component}, s.others...) {
		if len(component) > len(named) && slices.Contains(spelt, explain.Spelling(component)) {
			named = component
		}
	}
	if named != "" && named != s.component {
		return false
	}
	words := wordsOf(f.names()...)
	return s.sidecar == nil || slices.ContainsFunc(s.sidecar, func(word string) bool { return slices.Contains(words, word) })
}

// score is the higher, the more of a field's words the scope has. It falls for each other word, but for those
// in the name of a list's entry, which the user has chosen. It falls for each name above the offer that the field lacks.
func (s scope) score(f field, o offer) int {
	offered := wordsOf(o.name)
	words := wordsOf(f.names()...)
	missing := slices.DeleteFunc(slices.Clone(o.within), func(name string) bool { return containsAll(words, wordsOf(name)) })
	ofFields := wordsOf(slices.DeleteFunc(slices.Clone(f), step.isEntry).names()...)
	score := -3 * len(missing)
	for _, word := range words {
		switch {
		case slices.Contains(offered, word):
			score += 2
		case slices.Contains(s.neutral, word):
		case slices.Contains(s.words, word):
			score += 2
		case !slices.Contains(ofFields, word):
		case len(missing) > 0, slices.Contains(wordsOf(f.last().name), word):
			// Such a word makes it another thing, as postStart is not preStop, and imagePullPolicy is no image.
			score -= 3
		default:
			score--
		}
	}
	return score
}

// missingParents counts the mappings above a field that the document lacks. To make one may turn a feature on.
func missingParents(f field, document json.RawMessage) int {
	for i := range f[:len(f)-1] {
		if f[:i+1].get(document) == nil {
			return len(f) - 1 - i
		}
	}
	return 0
}
