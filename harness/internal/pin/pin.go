// Package pin looks for the edit under which an upgrade changes nothing: the old values, stated where the user can state them.
// It proposes edits from what a run shows, and chooses among them by what further runs show. It plays nothing itself.
package pin

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
)

// Place is where a value can be stated.
type Place string

// Any other place is a resource, as Kind/namespace/name.
const (
	InValues Place = "the chart's values"
	InFlags  Place = "the operator's flags"
	InEnv    Place = "the operator's environment"
)

// IsResource reports whether the place is one cluster's resource. Only what is stated there can be taken back cluster by cluster.
func (p Place) IsResource() bool { return p != InValues && p != InFlags && p != InEnv }

// Pin is a value in a place.
type Pin struct {
	Place Place
	field field
	Value json.RawMessage
	// score says how well the field's name fits the value. It is 0 where the old release itself had the value there.
	score int
}

// Field is the path of the value, or the name of the flag or the variable.
func (p Pin) Field() string { return p.field.String() }

// Assignment reads like --image=db:1. It is for flags and variables, whose values are strings.
func (p Pin) Assignment() string { return p.field[0].name + "=" + p.text() }

// text returns the value, without quotes if it is a string.
func (p Pin) text() string {
	var text string
	if json.Unmarshal(p.Value, &text) != nil {
		return string(p.Value)
	}
	return text
}

// isGuess reports whether only the name of its field speaks for a pin.
func (p Pin) isGuess() bool { return p.score > 0 }

func (p Pin) isLike(other Pin) bool { return p.Place == other.Place && p.isGuess() == other.isGuess() }

func (p Pin) slot() string { return string(p.Place) + " " + p.Field() }

func (p Pin) key() string { return p.slot() + " " + string(p.Value) }

// Edit is pins that are made together.
type Edit []Pin

// Key is equal for equal edits.
func (e Edit) Key() string {
	var keys []string
	for _, p := range e {
		keys = append(keys, p.key())
	}
	slices.Sort(keys)
	return strings.Join(keys, "\n")
}

// Places has each place of the edit once, in order.
func (e Edit) Places() []Place {
	var places []Place
	for _, p := range e {
		places = append(places, p.Place)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// In returns the pins in one place.
func (e Edit) In(place Place) Edit {
	return slices.DeleteFunc(slices.Clone(e), func(p Pin) bool { return p.Place != place })
}

// Patch returns the merge patch that makes the edit in a document.
func (e Edit) Patch(document json.RawMessage) (json.RawMessage, error) {
	return jsonpatch.CreateMergePatch(document, e.apply(document))
}

// Overlay returns the values that make the edit over a chart's. Unlike a patch, it also states what those have already,
// since the next chart has other defaults. Helm replaces a list as a whole.
func (e Edit) Overlay(values json.RawMessage) json.RawMessage {
	edited := e.apply(values)
	var overlay json.RawMessage
	for _, p := range e {
		whole := p.field
		if i := slices.IndexFunc(whole, step.isEntry); i >= 0 {
			whole = whole[:i]
		}
		overlay = whole.set(overlay, whole.get(edited))
	}
	return overlay
}

func (e Edit) apply(document json.RawMessage) json.RawMessage {
	for _, p := range e {
		document = p.field.set(document, p.Value)
	}
	return document
}

// Undo returns the merge patch that takes another back from a document.
func Undo(document, patch json.RawMessage) (json.RawMessage, error) {
	patched, err := jsonpatch.MergePatch(document, patch)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(patched, document)
}
