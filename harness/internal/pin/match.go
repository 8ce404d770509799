package pin

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
)

// maxPerCarrier is how many of the pins that one document could take for one change are worth a run.
const maxPerCarrier = 4

// An offer is an old value, with the name of a field that might take it.
type offer struct {
	name string
	// below leads from that field to the value.
	below field
	// within names what holds it, from its setting down. A preStop's command is not the container's.
	within []string
	value  json.RawMessage
	// exact says that a field's name must not only be like this name. Otherwise containers would go into initContainers.
	exact bool
}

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

// settingDepth returns the number of names that lead to the setting that a target is part of, such as one container's probe,
// one variable or one label. Nothing larger than a setting is copied.
func (t Target) settingDepth() int {
	names := explain.Names(t.Path)
	depth := len([]string{"spec", "volumes"})
	if t.container() != "" && len(names) > 3 {
		depth = len([]string{"spec", "containers", "db", "env"})
	}
	if len(names) > depth && strings.Contains(t.Path, names[depth-1]+"["+names[depth]+"]") {
		depth++
	}
	return depth
}

func (t Target) sameSetting(other Target) bool {
	ours, theirs := explain.Names(t.Path), explain.Names(other.Path)
	depth := min(t.settingDepth(), len(ours), len(theirs))
	return t.Group == other.Group && slices.Equal(ours[:depth], theirs[:depth])
}

// container returns the name of the container or the init container that a target is in, or "".
func (t Target) container() string {
	if !strings.HasPrefix(t.Path, "spec.containers[") && !strings.HasPrefix(t.Path, "spec.initContainers[") {
		return ""
	}
	return explain.Names(t.Path)[2]
}

// offers returns the ways to state the old value of a target, the smallest first. What the upgrade adds has none, unless it is part of a setting that was there.
func (t Target) offers() []offer {
	located := locate(t.before, t.Path)
	var offers []offer
	for end := len(located); end >= t.settingDepth(); end-- {
		value := located[:end].get(t.before)
		for anchor := end - 1; anchor >= 0; anchor-- {
			name := located[anchor].name
			isFrame := slices.Contains([]string{"metadata", "spec", "containers", "initContainers"}, name)
			within := located[min(t.settingDepth()-1, anchor):anchor].names()
			if !located[anchor].isEntry() {
				offers = append(offers, offer{name: name, below: located[anchor+1 : end], within: within, value: value, exact: isFrame})
			}
		}
		offers = append(offers, offer{name: "template", below: located[:end], value: value, exact: true})
	}
	if tag := t.oldTag(); tag != "" {
		offers = append(offers, offer{name: "version", value: encode(tag)}, offer{name: "tag", value: encode(tag)})
	}
	return offers
}

// oldTag returns the old tag of an image of which only the tag changes, or "".
func (t Target) oldTag() string {
	colon := strings.LastIndex(t.Old, ":")
	if !strings.HasSuffix(t.Path, ".image") || colon < 0 || !strings.HasPrefix(t.New, t.Old[:colon+1]) {
		return ""
	}
	return t.Old[colon+1:]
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
		edited := string(Edit{p}.apply(c.document))
		if len(pins) < maxPerCarrier && !results[edited] && c.accepts(p) {
			pins = append(pins, p)
		}
		results[edited] = true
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

func (f field) names() []string {
	var names []string
	for _, s := range f {
		names = append(names, s.name)
	}
	return names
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
		if len(component) > len(named) && slices.Contains(spelt, explain.Singular(strings.Join(explain.Words(component), ""))) {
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
