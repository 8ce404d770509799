package profiles

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

var (
	fieldPath  = regexp.MustCompile(`^spec(\.[\w-]+)+$`)
	statusPath = regexp.MustCompile(`^status(\.[\w-]+(\[[^\].]+\])?)+$`)
)

// A complaint takes a path that is relative to the part being checked.
type complaint func(path, message string)

func (c complaint) at(format string, index int) complaint {
	return func(path, message string) { c(fmt.Sprintf(format, index)+path, message) }
}

func (c complaint) oneOf(path, what, value string, valid ...string) {
	if value != "" && !slices.Contains(valid, value) {
		c(path, input.Unknown(what, value, valid))
	}
}

func check(p *profile.Profile, complain complaint) {
	if len(p.Resources) == 0 {
		complain("resources", "name at least one custom kind")
	}
	var names []string
	for i, c := range p.Components {
		at := complain.at("components[%d].", i)
		if c.Name == "" || slices.Contains(names, c.Name) {
			at("name", fmt.Sprintf("%q: each component needs a name of its own", c.Name))
		}
		names = append(names, c.Name)
		checkComponent(c, at)
	}
	checkStages("order", p.Order, names, complain)
	checkStages("startOrder", p.StartOrder, names, complain)
	complain.oneOf("database", "database", p.Database, "starrocks")
	if p.Hooks != nil && p.Database == "" {
		complain("hooks", "hooks need a database to be sent to")
	}
	for i, hook := range p.Hooks {
		checkHook(hook, names, complain.at("hooks[%d]", i))
	}
	if v := p.Versions; v != nil {
		if min(v.MinorsUp, v.MinorsDown) < 0 {
			complain("versions", "minorsUp and minorsDown cannot be negative")
		}
		checkHops("versions.forbidden[%d].", v.Forbidden, complain)
		checkHops("versions.discouraged[%d].", v.Discouraged, complain)
	}
	if s := p.Pause; s != nil && (len(slices.DeleteFunc([]string{s.Field, s.Annotation, s.Label}, func(v string) bool { return v == "" })) != 1 ||
		s.Field != "" && !fieldPath.MatchString(s.Field)) {
		complain("pause", "want one of field (a path such as spec.paused), annotation and label")
	}
	for i, rule := range p.Config {
		if _, err := path.Match(rule.Files, ""); err != nil || rule.Files == "" || rule.List == "" {
			complain.at("config[%d]", i)("", "want files, a pattern such as *.toml, and list, the key of a list in them")
		}
		for j, stale := range rule.Stale {
			if stale.Field == "" || stale.When == "" || stale.Is == nil {
				complain.at("config[%d]", i).at(".stale[%d]", j)("", "want field, when and is")
			}
		}
	}
	for i, ref := range p.Companions {
		if !strings.HasPrefix(ref, "builtin:") {
			complain.at("companions[%d]", i)("", fmt.Sprintf("%q: want a builtin: release; others belong in release.yaml", ref))
		}
	}
	if h := p.Healthy; h != nil && (!statusPath.MatchString(h.Field) || h.Value == "") {
		complain("healthy", fmt.Sprintf("field %q, value %q: want a path such as status.phase, and its value when all is well", h.Field, h.Value))
	}
}

func checkStages(field string, stages [][]string, components []string, complain complaint) {
	var staged []string
	for i, stage := range stages {
		for j, name := range stage {
			at := fmt.Sprintf("%s[%d][%d]", field, i, j)
			if !slices.Contains(components, name) {
				complain(at, input.Unknown("component", name, components))
			} else if slices.Contains(staged, name) {
				complain(at, fmt.Sprintf("%q is listed twice", name))
			}
			staged = append(staged, name)
		}
	}
}

func checkHook(h profile.Hook, components []string, complain complaint) {
	if setting := h.Setting != ""; setting == (h.Pre+h.Post != "") || setting != (h.Value != "") || !setting && h.During != nil {
		complain("", "a hook has either setting, value and perhaps during, or pre and post")
	}
	for _, field := range [][2]string{{".pre", h.Pre}, {".post", h.Post}} {
		if _, err := regexp.Compile(field[1]); err != nil {
			complain(field[0], err.Error())
		}
	}
	complain.oneOf(".when", "value", h.When, "minor", "downgrade")
	for _, name := range h.During {
		complain.oneOf(".during", "component", name, components...)
	}
	for _, name := range h.Components {
		complain.oneOf(".components", "component", name, components...)
	}
}

func checkHops(format string, hops []profile.Hop, complain complaint) {
	for i, hop := range hops {
		for _, field := range [][2]string{{"from", hop.From}, {"to", hop.To}} {
			if _, err := semver.NewConstraint(cmp.Or(field[1], "*")); err != nil {
				complain.at(format, i)(field[0], fmt.Sprintf("%q: want versions such as \">=3.3.9 <3.4\"", field[1]))
			}
		}
	}
}

func checkComponent(c profile.Component, complain complaint) {
	if len(c.Selector) == 0 {
		complain("selector", "give at least one pod label")
	} else if _, err := labels.ValidatedSelectorFromSet(c.Selector); err != nil {
		complain("selector", err.Error())
	}
	complain.oneOf("quorum", "rule", c.Quorum, "majority")
	if c.MaxUnavailable != nil {
		if n, err := intstr.GetScaledValueFromIntOrPercent(c.MaxUnavailable, 100, false); err != nil || n < 0 {
			complain("maxUnavailable", fmt.Sprintf("%q: want a count or a percentage", c.MaxUnavailable))
		}
	}
	for _, field := range [][2]string{{"replicas", c.Replicas}, {"image", c.Image}} {
		if field[1] != "" && !fieldPath.MatchString(field[1]) {
			complain(field[0], fmt.Sprintf("%q: want a path such as spec.%s", field[1], field[0]))
		}
	}
}
