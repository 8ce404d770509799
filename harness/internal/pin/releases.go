package pin

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/redact"
)

// minTelling is the length from which a value is unlikely to turn up in a cause by chance.
const minTelling = 3

// A shift is a default of a chart, a flag or a variable that differs between two releases. Its pin has the old value.
type shift struct {
	Pin
	next string
}

// showsIn reports whether a target's change looks like this one.
func (s shift) showsIn(t Target) bool {
	old := s.text()
	if t.DigestField != "" {
		// The target is a key of a config file, and the value may be that file.
		names := explain.Names(t.Path)
		key := names[len(names)-1]
		return s.field.last().name == key || !slices.Equal(linesWith(old, key), linesWith(s.next, key))
	}
	isSame := old == t.Old && s.next == t.New
	isPart := len(old) >= minTelling && strings.Contains(t.Old, old) && strings.Contains(t.New, s.next)
	return isSame || isPart
}

func linesWith(text, word string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, word) })
}

// Values are a chart's defaults, and those with the user's laid over them.
type Values struct{ Defaults, Effective json.RawMessage }

// shiftedDefaults returns the defaults that have changed, and that the user has left alone.
func shiftedDefaults(old, next Values) []shift {
	var shifts []shift
	for _, f := range valuesCarrier(old.Defaults).fields {
		before, after := f.get(old.Defaults), f.get(next.Defaults)
		isWhole := before != nil && after != nil && len(asObject(before)) == 0 && !slices.ContainsFunc(f, step.isEntry)
		if !isWhole || bytes.Equal(before, after) {
			continue
		}
		if explain.Diff(before, f.get(old.Effective)) == nil && explain.Diff(after, f.get(next.Effective)) == nil {
			shifts = append(shifts, shift{Pin{Place: InValues, field: f, Value: before}, Pin{Value: after}.text()})
		}
	}
	return shifts
}

// shiftedSettings returns the flags and variables to which two operators give different values.
func shiftedSettings(old, next corev1.Container) []shift {
	return slices.Concat(shifted(InFlags, flagsOf(old), flagsOf(next)), shifted(InEnv, variablesOf(old), variablesOf(next)))
}

func shifted(place Place, old, next map[string]string) []shift {
	var shifts []shift
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if next[name] != "" && next[name] != old[name] {
			shifts = append(shifts, shift{Pin{Place: place, field: field{{name: name}}, Value: encode(old[name])}, next[name]})
		}
	}
	return shifts
}

// flagsOf reads both --name=value and --name value.
func flagsOf(c corev1.Container) map[string]string {
	flags := map[string]string{}
	for i, arg := range c.Args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(c.Args) && !strings.HasPrefix(c.Args[i+1], "-") {
			value = c.Args[i+1]
		}
		if strings.HasPrefix(name, "-") && value != "" {
			flags[name] = value
		}
	}
	return flags
}

func variablesOf(c corev1.Container) map[string]string {
	variables := map[string]string{}
	for _, v := range c.Env {
		if v.Value != "" {
			variables[v.Name] = v.Value
		}
	}
	return variables
}

// findShifts leaves out what holds a secret, and the values that choose the operator's image. To pin those is not to upgrade.
func findShifts(old, next Release) []shift {
	image := Target{}
	image.Old, image.New = old.Operator.Image, next.Operator.Image
	return slices.DeleteFunc(slices.Concat(shiftedDefaults(old.Values, next.Values), shiftedSettings(old.Operator, next.Operator)), func(s shift) bool {
		return (s.Place == InValues && s.showsIn(image)) || redact.HoldsSecret(s.field.set(nil, s.Value))
	})
}
