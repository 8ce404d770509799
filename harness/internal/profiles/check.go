package profiles

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rolldrill/rolldrill/harness/internal/answers"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/profile"
)

var (
	specPath   = regexp.MustCompile(`^spec(\.[\w-]+)+$`)
	statusPath = regexp.MustCompile(`^status(\.[\w-]+(\[[^\].]+\])?)+$`)
	// hostPattern has a colon only as an IPv6 address does, so that a name with a port is refused.
	hostPattern = regexp.MustCompile(`^([\w.*-]+|[\w*]*(:[\w.*]*){2,})$`)
	// requestedResource is resource.group/subresource, or the path of a request for no resource.
	requestedResource = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*(/[a-z0-9-]+)?|/\S*)$`)

	// The last four verbs are those of requests for no resource.
	verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "head", "post", "put", "discover"}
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
		at.field("resource").oneOf("resource", c.Resource, p.Resources...)
	}
	checkStages(p.Order, components, r.field("order"))
	checkStages(p.StartOrder, components, r.field("startOrder"))
	r.field("database").oneOf("database", p.Database, "starrocks")
	if p.CatchUp != nil && p.Database == "" {
		r.field("catchUp").add("only the replicas of a database catch up, and the profile has none")
	}
	for i, hook := range p.Hooks {
		checkHook(hook, components, r.field("hooks").index(i))
		if hook.Setting != "" && p.Database == "" {
			r.field("hooks").index(i).add("a setting needs a database; for calls to pods, give pre and post")
		}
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
	for i, entry := range p.Harmless {
		checkHarmless(entry, r.field("harmless").index(i))
	}
	_, mistakes := answers.Compile(p)
	for _, mistake := range mistakes {
		r.field(mistake.Path).add(mistake.Message)
	}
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
	isStatementHook := hasStatement && h.Setting == "" && h.Value == ""
	if !isSettingHook && !isStatementHook {
		r.add("a hook has either setting and value, or pre and post")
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
	ways := countTrue(p.Pause.Field != "", p.Pause.Annotation != "", p.Pause.Label != "")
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

func checkHarmless(h profile.Harmless, r reporter) {
	if countTrue(h.Port != 0, h.Name != "", h.Exec != "", h.Request != "") != 1 {
		r.add("want exactly one of port, name, exec and request")
	}
	if h.Port < 0 || h.Port > math.MaxUint16 {
		r.field("port").add(fmt.Sprintf("%d: want a port from 1 to %d", h.Port, math.MaxUint16))
	}
	if h.Name != "" && !hostPattern.MatchString(h.Name) {
		r.field("name").add(fmt.Sprintf("%q: want a name or an address with no port, such as \"*.example.com\"", h.Name))
	}
	if h.Request == "" {
		return
	}
	verb, resource, hasVerb := strings.Cut(h.Request, " ")
	if !hasVerb {
		verb, resource = "", h.Request
	}
	r.field("request").oneOf("verb", verb, verbs...)
	if !requestedResource.MatchString(resource) || (hasVerb && verb == "") {
		r.field("request").add(fmt.Sprintf("%q: want a resource in the plural and perhaps a verb, such as nodes or \"list nodes\"", h.Request))
	}
}

func countTrue(conditions ...bool) int {
	count := 0
	for _, holds := range conditions {
		if holds {
			count++
		}
	}
	return count
}
