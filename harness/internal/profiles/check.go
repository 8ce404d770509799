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
	specPath   = regexp.MustCompile(`^spec(\.[\w-]+)+$`)
	statusPath = regexp.MustCompile(`^status(\.[\w-]+(\[[^\].]+\])?)+$`)
)

// A reporter reports the mistakes in one part of a profile, such as a component.
type reporter struct {
	document *input.Document
	problems *input.Problems
	// path leads to that part. It is "" for the whole profile.
	path string
}

// field returns the reporter for a field of this part.
func (r reporter) field(name string) reporter {
	r.path = strings.TrimPrefix(r.path+"."+name, ".")
	return r
}

// index returns the reporter for an item of this part, which is a list.
func (r reporter) index(i int) reporter {
	r.path = fmt.Sprintf("%s[%d]", r.path, i)
	return r
}

func (r reporter) add(message string) { r.problems.Add(r.document.Place(r.path), r.path+": "+message) }

// oneOf reports a value that is set and is not among the valid ones.
func (r reporter) oneOf(what, value string, valid ...string) {
	if value != "" && !slices.Contains(valid, value) {
		r.add(input.Unknown(what, value, valid))
	}
}

// check finds the mistakes that the schema cannot show.
func check(p *profile.Profile, r reporter) {
	if len(p.Resources) == 0 {
		r.field("resources").add("name at least one custom kind")
	}
	var components []string
	for i, c := range p.Components {
		at := r.field("components").index(i)
		if c.Name == "" || slices.Contains(components, c.Name) {
			at.field("name").add(fmt.Sprintf("%q: each component needs a name of its own", c.Name))
		}
		components = append(components, c.Name)
		checkComponent(c, at)
	}
	checkStages(p.Order, components, r.field("order"))
	checkStages(p.StartOrder, components, r.field("startOrder"))
	r.field("database").oneOf("database", p.Database, "starrocks")
	if p.Hooks != nil && p.Database == "" {
		r.field("hooks").add("hooks need a database to be sent to")
	}
	for i, hook := range p.Hooks {
		checkHook(hook, components, r.field("hooks").index(i))
	}
	checkVersions(p, r.field("versions"))
	checkPause(p, r.field("pause"))
	checkConfigRules(p, r.field("config"))
	for i, ref := range p.Companions {
		if !strings.HasPrefix(ref, "builtin:") {
			r.field("companions").index(i).add(fmt.Sprintf("%q: want a builtin: release; others belong in release.yaml", ref))
		}
	}
	checkHealthy(p, r.field("healthy"))
}

func checkComponent(c profile.Component, r reporter) {
	if len(c.Selector) == 0 {
		r.field("selector").add("give at least one pod label")
	} else if _, err := labels.ValidatedSelectorFromSet(c.Selector); err != nil {
		r.field("selector").add(err.Error())
	}
	r.field("quorum").oneOf("rule", c.Quorum, "majority")
	if c.MaxUnavailable != nil {
		n, err := intstr.GetScaledValueFromIntOrPercent(c.MaxUnavailable, 100, false)
		if err != nil || n < 0 {
			r.field("maxUnavailable").add(fmt.Sprintf("%q: want a count or a percentage", c.MaxUnavailable))
		}
	}
	checkSpecPath("replicas", c.Replicas, r)
	checkSpecPath("image", c.Image, r)
}

func checkSpecPath(field, value string, r reporter) {
	if value != "" && !specPath.MatchString(value) {
		r.field(field).add(fmt.Sprintf("%q: want a path such as spec.%s", value, field))
	}
}

func checkStages(stages [][]string, components []string, r reporter) {
	var staged []string
	for i, stage := range stages {
		for j, name := range stage {
			at := r.index(i).index(j)
			if !slices.Contains(components, name) {
				at.add(input.Unknown("component", name, components))
			} else if slices.Contains(staged, name) {
				at.add(fmt.Sprintf("%q is listed twice", name))
			}
			staged = append(staged, name)
		}
	}
}

func checkHook(h profile.Hook, components []string, r reporter) {
	hasStatement := h.Pre != "" || h.Post != ""
	isSettingHook := h.Setting != "" && h.Value != "" && !hasStatement
	isStatementHook := hasStatement && h.Setting == "" && h.Value == "" && h.During == nil
	if !isSettingHook && !isStatementHook {
		r.add("a hook has either setting, value and perhaps during, or pre and post")
	}
	checkRegexp(h.Pre, r.field("pre"))
	checkRegexp(h.Post, r.field("post"))
	r.field("when").oneOf("value", h.When, "minor", "downgrade")
	for _, name := range h.During {
		r.field("during").oneOf("component", name, components...)
	}
	for _, name := range h.Components {
		r.field("components").oneOf("component", name, components...)
	}
}

func checkRegexp(pattern string, r reporter) {
	if _, err := regexp.Compile(pattern); err != nil {
		r.add(err.Error())
	}
}

func checkVersions(p *profile.Profile, r reporter) {
	if p.Versions == nil {
		return
	}
	if p.Versions.MinorsUp < 0 || p.Versions.MinorsDown < 0 {
		r.add("minorsUp and minorsDown cannot be negative")
	}
	checkHops(p.Versions.Forbidden, r.field("forbidden"))
	checkHops(p.Versions.Discouraged, r.field("discouraged"))
}

func checkHops(hops []profile.Hop, r reporter) {
	for i, hop := range hops {
		checkVersionRange(hop.From, r.index(i).field("from"))
		checkVersionRange(hop.To, r.index(i).field("to"))
	}
}

func checkVersionRange(versions string, r reporter) {
	if _, err := semver.NewConstraint(cmp.Or(versions, "*")); err != nil {
		r.add(fmt.Sprintf("%q: want versions such as \">=3.3.9 <3.4\"", versions))
	}
}

func checkPause(p *profile.Profile, r reporter) {
	if p.Pause == nil {
		return
	}
	ways := 0
	for _, way := range []string{p.Pause.Field, p.Pause.Annotation, p.Pause.Label} {
		if way != "" {
			ways++
		}
	}
	badField := p.Pause.Field != "" && !specPath.MatchString(p.Pause.Field)
	if ways != 1 || badField {
		r.add("want one of field (a path such as spec.paused), annotation and label")
	}
}

func checkConfigRules(p *profile.Profile, r reporter) {
	for i, rule := range p.Config {
		_, err := path.Match(rule.Files, "")
		if err != nil || rule.Files == "" || rule.List == "" {
			r.index(i).add("want files, a pattern such as *.toml, and list, the key of a list in them")
		}
		for j, stale := range rule.Stale {
			if stale.Field == "" || stale.When == "" || stale.Is == nil {
				r.index(i).field("stale").index(j).add("want field, when and is")
			}
		}
	}
}

func checkHealthy(p *profile.Profile, r reporter) {
	h := p.Healthy
	if h == nil {
		return
	}
	if !statusPath.MatchString(h.Field) || h.Value == "" {
		r.add(fmt.Sprintf("field %q, value %q: want a path such as status.phase, and its value when all is well", h.Field, h.Value))
	}
}
