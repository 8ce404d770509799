package release

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/fakes/standin"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

const builtinPrefix = "builtin:"

// loadBuiltin loads a stand-in operator, given as builtin:NAME@VERSION[+FLAW...]. Its program is this executable.
func loadBuiltin(ref, place string, problems *input.Problems) *Release {
	report := func(message string) { problems.Add(place, fmt.Sprintf("release %q: %s", ref, message)) }
	parts := strings.Split(strings.TrimPrefix(ref, builtinPrefix), "+")
	name, version, _ := strings.Cut(parts[0], "@")
	flaws := parts[1:]

	s, found := findStandIn(name)
	if !found {
		report(input.Unknown("stand-in", name, standInNames()))
		return nil
	}
	mistakes := checkVariant(s, version, flaws)
	program, err := os.Executable()
	if err != nil {
		mistakes = append(mistakes, err.Error())
	}
	for _, mistake := range mistakes {
		report(mistake)
	}
	if len(mistakes) > 0 {
		return nil
	}

	r := &Release{Label: ref, Program: program, Name: standin.Command, origin: ref}
	manifests := input.ParseManifests(ref, []byte(s.Manifests(version, flaws)), problems)
	if s.Chart {
		r.Tracked = manifests
	}
	r.setManifests(manifests, place, problems)
	r.Identity = append([]string{name, version}, flaws...)
	r.Pod.Spec.Containers[0].Args = r.Identity
	return r
}

func findStandIn(name string) (standin.StandIn, bool) {
	for _, s := range standin.All() {
		if s.Name == name {
			return s, true
		}
	}
	return standin.StandIn{}, false
}

func standInNames() (names []string) {
	for _, s := range standin.All() {
		names = append(names, s.Name)
	}
	return names
}

// checkVariant returns a message for the version, and for each flaw, that a stand-in does not have.
func checkVariant(s standin.StandIn, version string, flaws []string) (mistakes []string) {
	if !slices.Contains(s.Versions, version) {
		mistakes = append(mistakes, input.Unknown("version", version, s.Versions))
	}
	var known []string
	for _, nameAndEffect := range s.Flaws {
		known = append(known, nameAndEffect[0])
	}
	for _, flaw := range flaws {
		if !slices.Contains(known, flaw) {
			mistakes = append(mistakes, input.Unknown("flaw", flaw, known))
		}
	}
	return mistakes
}

// Pruned returns the objects that an upgrade from one stand-in to the next deletes.
func Pruned(r, next *Release) []input.Manifest {
	if r.Tracked == nil || next.Tracked == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Tracked), func(old input.Manifest) bool {
		return slices.ContainsFunc(next.Tracked, func(m input.Manifest) bool {
			sameNamespace := cmp.Or(m.Namespace, next.Pod.Namespace) == cmp.Or(old.Namespace, r.Pod.Namespace)
			return sameNamespace && m.Name == old.Name && m.GVK.GroupKind() == old.GVK.GroupKind()
		})
	})
}
