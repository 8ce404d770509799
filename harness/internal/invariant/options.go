package invariant

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/trace"
)

// option is one option of an invariant, with its value as text.
type option struct{ name, value string }

// setOptions returns the options that are set.
func setOptions(spec trace.Invariant) []option {
	budget := ""
	if spec.Max != nil {
		budget = strconv.Itoa(*spec.Max)
	}
	var fields []string
	for _, value := range spec.Values {
		fields = append(fields, value.Field)
	}
	all := []option{
		{"allow", strings.Join(spec.Allow, ",")},
		{"across", spec.Across},
		{"component", spec.Component},
		{"max", budget},
		{"of", spec.Of},
		{"values", strings.Join(fields, ",")},
		{"objects", strings.Join(spec.Objects, ",")},
	}
	return slices.DeleteFunc(all, func(o option) bool { return o.value == "" })
}

func optionText(spec trace.Invariant) string {
	var words []string
	for _, o := range setOptions(spec) {
		words = append(words, o.name+"="+o.value)
	}
	return strings.Join(words, " ")
}

// Validate returns what is wrong with a built-in invariant's name or options. The profile may be nil.
func Validate(spec trace.Invariant, p *profile.Profile) []string {
	def, known := definitions[spec.Name]
	if !known {
		return []string{input.Unknown("invariant", spec.Name, Names())}
	}
	var problems []string
	for _, o := range setOptions(spec) {
		if !slices.Contains(def.options, o.name) {
			problems = append(problems, spec.Name+": "+input.Unknown("option", o.name, def.options))
		}
	}
	problems = append(problems, valueProblems(spec)...)
	if p != nil {
		problems = append(problems, profileProblems(spec, def, p)...)
	}
	return problems
}

// valueProblems returns what is wrong with the values of options, whatever the profile.
func valueProblems(spec trace.Invariant) []string {
	var problems []string
	across := []string{"components", "clusters"}
	if spec.Across != "" && !slices.Contains(across, spec.Across) {
		problems = append(problems, "across: "+input.Unknown("value", spec.Across, across))
	}
	leastBudget := 0
	if spec.Name == "no-overlap" {
		leastBudget = 1
	}
	if spec.Max != nil && *spec.Max < leastBudget {
		problems = append(problems, fmt.Sprintf("max: %d is too small", *spec.Max))
	}
	lacksField := slices.ContainsFunc(spec.Values, func(v trace.Value) bool { return v.Field == "" })
	if spec.Name == "values-survive" && (spec.Values == nil || lacksField) {
		problems = append(problems, "values-survive needs values, each with an object and a field")
	}
	for _, entry := range spec.Allow {
		if !isField(entry) && !isPattern(entry) {
			problems = append(problems, fmt.Sprintf("allow: %q is no component, pod pattern or template field", entry))
		}
	}
	return problems
}

func isPattern(text string) bool {
	_, err := path.Match(text, "")
	return text != "" && err == nil
}

func profileProblems(spec trace.Invariant, def definition, p *profile.Profile) []string {
	var problems []string
	var components []string
	for _, c := range p.Components {
		components = append(components, c.Name)
	}
	// If a profile names no components, they are known only once there are pods.
	if spec.Component != "" && components != nil && !slices.Contains(components, spec.Component) {
		problems = append(problems, input.Unknown("component", spec.Component, components))
	}
	if !def.needs.metBy(p) {
		problems = append(problems, def.needs.explain(spec.Name))
	}
	return problems
}
