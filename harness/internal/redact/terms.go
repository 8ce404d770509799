package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/freetext"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// identifierForm matches a name, a file's path or an image. It matches no assignment, and no URL with a password.
var identifierForm = regexp.MustCompile(`^(?:[\w ./+$()-]|:[\w.-])+(?:@\w+:[0-9a-f]+)?$`)

// terms are what a run's profile and invariants read of its objects. With none, only Kubernetes' own identifiers are kept.
type terms struct {
	// images are the fields in which a resource names an image.
	images []place
	// signals are the values by which a resource says that it is paused or healthy.
	signals []signal
	// names are those of the fields and list entries in any stated path.
	names []string
	// moves are the pairs of places whose values values-survive compares, in both directions.
	moves []move

	hooks    []profile.Hook
	config   []profile.ConfigRule
	harmless []profile.Harmless
	// statements has the patterns of the hooks, by their text. commands has the "of" of each invariant.
	statements map[string]*regexp.Regexp
	commands   []string
}

type signal struct {
	at    place
	value string
}

type move struct{ from, to place }

func termsOf(header trace.Header) terms {
	p := header.Profile
	t := terms{hooks: p.Hooks, config: p.Config, harmless: p.Harmless, statements: hookPatterns(p.Hooks)}
	state := func(path string) place {
		t.names = append(t.names, explain.Names(path)...)
		return placeOf(path)
	}
	for _, c := range p.Components {
		state(c.Replicas)
		if c.Image != "" {
			t.images = append(t.images, state(c.Image))
		}
	}
	if p.Healthy != nil {
		t.signals = append(t.signals, signal{state("status." + strings.TrimPrefix(p.Healthy.Field, "status.")), p.Healthy.Value})
	}
	if p.Pause != nil && p.Pause.Field != "" {
		t.signals = append(t.signals, signal{state(p.Pause.Field), p.Pause.Value})
	}
	if p.Pause != nil && p.Pause.Annotation != "" {
		t.signals = append(t.signals, signal{state("metadata.annotations[" + p.Pause.Annotation + "]"), p.Pause.Value})
	}
	for _, invariant := range header.Invariants {
		for _, path := range invariant.Allow {
			state(path)
		}
		for _, value := range invariant.Values {
			from, to := state(value.Field), state(value.MovesTo)
			if value.MovesTo != "" {
				t.moves = append(t.moves, move{from, to}, move{to, from})
			}
		}
		if invariant.Of != "" {
			t.commands = append(t.commands, invariant.Of)
		}
	}
	return t
}

// safeSettings returns the names of the settings that a profile lists as safe, and of those whose values it reads.
func safeSettings(p *profile.Profile) []string {
	names := slices.Clone(p.SafeSettings)
	addField := func(path string) {
		if fields := explain.Names(path); len(fields) > 0 {
			names = append(names, fields[len(fields)-1])
		}
	}
	for _, c := range p.Components {
		addField(c.Image)
	}
	if p.Pause != nil {
		addField(p.Pause.Field)
		names = append(names, p.Pause.Annotation)
	}
	for _, hook := range p.Hooks {
		names = append(names, hook.Setting)
	}
	for _, rule := range p.Config {
		names = append(names, "name")
		for _, stale := range rule.Stale {
			names = append(names, stale.When)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// hookPatterns leaves out a malformed pattern, which the invariant reports.
func hookPatterns(hooks []profile.Hook) map[string]*regexp.Regexp {
	patterns := map[string]*regexp.Regexp{}
	for _, hook := range hooks {
		for _, text := range []string{hook.Pre, hook.Post} {
			pattern, err := regexp.Compile("(?is)" + text)
			if err == nil && text != "" {
				patterns[text] = pattern
			}
		}
	}
	return patterns
}

// keep reports whether a string of an object is recorded as it is, whatever secret it may equal or hold.
func (t terms) keep(at place, value string) bool {
	return slices.ContainsFunc(t.comparedWith(at), func(p place) bool { return t.keepAt(p, value) })
}

// isFree reports whether a string of an object is free text.
func (t terms) isFree(at place, value string) bool {
	return !slices.ContainsFunc(t.comparedWith(at), func(p place) bool { return p.classOf(value) != freetext.Free })
}

// comparedWith returns a place, and those with whose values its own is compared. A value must be recorded alike in all of them.
func (t terms) comparedWith(at place) []place {
	places := []place{at}
	for _, m := range t.moves {
		if at.startsWith(m.from) {
			places = append(places, slices.Concat(m.to, at[len(m.from):]))
		}
	}
	return places
}

func (t terms) keepAt(at place, value string) bool {
	isHere := func(stated place) bool { return len(stated) == len(at) && at.startsWith(stated) }
	isSignal := slices.ContainsFunc(t.signals, func(s signal) bool { return s.value == value && isHere(s.at) })
	isStatedKey := at.above(1).isEntry && at.above(0).isField(explain.ListKeys...) && slices.Contains(t.names, value)
	if isSignal || isStatedKey {
		return true
	}
	return (holdsIdentifier(at) || slices.ContainsFunc(t.images, isHere)) && identifierForm.MatchString(value)
}

// holdsIdentifier reports whether a place is that of an image, a label, the key of a list's entry, or the name of a ConfigMap or Secret.
func holdsIdentifier(at place) bool {
	field, parent, grandparent := at.above(0), at.above(1), at.above(2)
	switch {
	case parent.isField("labels") && grandparent.isField("metadata"):
		return true
	case parent.isField("annotations"):
		return false
	case field.isField("image", "secretName"):
		return true
	case field.isField("key"):
		// In a list of any other kind, it may be a key in the sense of a password.
		isMountedFile := grandparent.isField("items") && at.above(3).isField("configMap", "secret")
		return isMountedFile || grandparent.isField("tolerations", "matchExpressions", "matchFields")
	case parent.isEntry:
		return field.isField(explain.ListKeys...)
	}
	return field.isField("name") && parent.isField("configMap", "configMapRef", "secret", "secretRef")
}

// keepSetting is keep for a setting of a config file or of a database.
func (t terms) keepSetting(key, value string) bool {
	// The key of an entry's name shows that name in any case.
	isName := strings.HasSuffix(key, "].name") && (strings.Contains(key, "["+value+"]") || strings.Contains(key, "["+value+"#"))
	isHook := slices.ContainsFunc(t.hooks, func(h profile.Hook) bool { return h.Setting == key && h.Value == value })
	return isName || isHook || slices.ContainsFunc(t.config, func(rule profile.ConfigRule) bool { return looksFor(rule, key, value) })
}

// looksFor reports whether a rule takes a setting as a sign that another is stale.
func looksFor(rule profile.ConfigRule, key, value string) bool {
	return strings.HasPrefix(key, rule.List+"[") && slices.ContainsFunc(rule.Stale, func(stale profile.Stale) bool {
		return strings.HasSuffix(key, "]."+stale.When) && slices.ContainsFunc(stale.Is, func(is string) bool { return strings.EqualFold(is, value) })
	})
}
