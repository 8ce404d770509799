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

// options returns the options that are set, as name and value.
func options(spec trace.Invariant) [][2]string {
	budget := ""
	if spec.Max != nil {
		budget = strconv.Itoa(*spec.Max)
	}
	var values []string
	for _, value := range spec.Values {
		values = append(values, value.Field)
	}
	return slices.DeleteFunc([][2]string{
		{"allow", strings.Join(spec.Allow, ",")},
		{"across", spec.Across},
		{"component", spec.Component},
		{"max", budget},
		{"of", spec.Of},
		{"values", strings.Join(values, ",")},
		{"objects", strings.Join(spec.Objects, ",")},
	}, func(option [2]string) bool { return option[1] == "" })
}

func optionText(spec trace.Invariant) string {
	var words []string
	for _, option := range options(spec) {
		words = append(words, option[0]+"="+option[1])
	}
	return strings.Join(words, " ")
}

// Validate returns what is wrong with a built-in invariant's name or options. The profile may be nil.
func Validate(spec trace.Invariant, p *profile.Profile) (faults []string) {
	def, known := definitions[spec.Name]
	if !known {
		return []string{input.Unknown("invariant", spec.Name, Names())}
	}
	for _, option := range options(spec) {
		if !slices.Contains(def.options, option[0]) {
			faults = append(faults, spec.Name+": "+input.Unknown("option", option[0], def.options))
		}
	}
	if across := []string{"components", "clusters"}; spec.Across != "" && !slices.Contains(across, spec.Across) {
		faults = append(faults, "across: "+input.Unknown("value", spec.Across, across))
	}
	if spec.Max != nil && (*spec.Max < 0 || *spec.Max == 0 && spec.Name == "no-overlap") {
		faults = append(faults, fmt.Sprintf("max: %d is too small", *spec.Max))
	}
	if spec.Name == "values-survive" && (spec.Values == nil || slices.ContainsFunc(spec.Values, func(v trace.Value) bool { return v.Field == "" })) {
		faults = append(faults, "values-survive needs values, each with an object and a field")
	}
	for _, pattern := range spec.Allow {
		if _, err := path.Match(pattern, ""); err != nil && !isField(pattern) || pattern == "" {
			faults = append(faults, fmt.Sprintf("allow: %q is no component, pod pattern or template field", pattern))
		}
	}
	if p == nil {
		return faults
	}
	var components []string
	for _, c := range p.Components {
		components = append(components, c.Name)
	}
	if spec.Component != "" && components != nil && !slices.Contains(components, spec.Component) {
		faults = append(faults, input.Unknown("component", spec.Component, components))
	}
	if lack := lacks(p, def.needs); lack != "" {
		faults = append(faults, spec.Name+lack)
	}
	return faults
}

// lacks returns the end of a sentence about a field that a profile does not have, or "".
func lacks(p *profile.Profile, field string) string {
	switch {
	case field == "order" && len(p.Order) < 2:
		return " needs a profile whose order has two stages or more"
	case field == "quorum" && !slices.ContainsFunc(p.Components, func(c profile.Component) bool { return c.Quorum != "" }):
		return ` needs a profile with "quorum: majority" on a component`
	case field == "database" && p.Database == "", field == "hooks" && len(p.Hooks) == 0,
		field == "versions" && p.Versions == nil, field == "healthy" && p.Healthy == nil,
		field == "pause" && p.Pause == nil, field == "config" && len(p.Config) == 0:
		return fmt.Sprintf(" needs a profile with the field %q", field)
	}
	return ""
}
