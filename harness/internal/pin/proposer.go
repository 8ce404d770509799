package pin

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/result"
)

// Release is what a release lets a user state.
type Release struct {
	// Schemas are by kind.
	Schemas  map[string]*input.Schema
	Operator corev1.Container
	// Values and Renders are set only if both releases are charts. Renders names the chart's objects, as Kind/name.
	Values  Values
	Renders []string
}

// Proposer proposes edits for the clusters of one run.
type Proposer struct {
	t         *timeline.Timeline
	old, next Release
	clusters  map[timeline.Group]*timeline.Object
	// components has the names of the profile's, and of all that the run has.
	components []string
	shifts     []shift
	values     carrier
	resources  map[timeline.Group]carrier
}

// NewProposer takes the run of an upgrade from one release to the next.
func NewProposer(t *timeline.Timeline, old, next Release) *Proposer {
	p := &Proposer{
		t: t, old: old, next: next, clusters: t.Objects.Clusters(t.Start),
		shifts: findShifts(old, next), values: valuesCarrier(old.Values.Effective), resources: map[timeline.Group]carrier{},
	}
	for _, c := range t.Profile.Components {
		p.components = append(p.components, c.Name)
	}
	for _, m := range t.Members {
		if !slices.Contains(p.components, m.Group.Component) {
			p.components = append(p.components, m.Group.Component)
		}
	}
	return p
}

// Document returns what a patch of a resource starts from, which is its state before the judged steps.
// It always has annotations and labels, so that a patch that removes one leaves the others.
func Document(t *timeline.Timeline, resource *timeline.Object) json.RawMessage {
	state := resource.AsOf(t.Start)
	metadata := map[string]json.RawMessage{}
	for name, pairs := range map[string]map[string]string{"annotations": state.Annotations, "labels": state.Labels} {
		encoded := map[string]json.RawMessage{}
		for key, value := range pairs {
			encoded[key] = encode(value)
		}
		metadata[name] = encode(encoded)
	}
	return field{{name: "metadata"}}.set(state.Rooted(), encode(metadata))
}

// resource returns the carrier of a group's cluster. It has no fields if there is no resource, or no schema for it.
func (p *Proposer) resource(group timeline.Group) carrier {
	c, known := p.resources[group.Whole()]
	cluster := p.clusters[group.Whole()]
	if known || cluster == nil || p.old.Schemas[cluster.Kind] == nil {
		return c
	}
	schema := p.old.Schemas[cluster.Kind]
	c = resourceCarrier(Place(cluster.Ref()), Document(p.t, cluster), schema, cmp.Or(p.next.Schemas[cluster.Kind], schema))
	p.resources[group.Whole()] = c
	return c
}

// Choices returns each target with the edits that might hold it back, the likeliest first.
func (p *Proposer) Choices(targets []Target) []Choice {
	choices := make([]Choice, len(targets))
	for i, t := range targets {
		choices[i] = Choice{Target: t, Edits: p.editsFor(t)}
	}
	shareVersions(choices)
	preferShared(choices)
	return choices
}

func (p *Proposer) editsFor(t Target) []Edit {
	// A digest that is pinned would keep every later change of config from the pods.
	if t.IsDigest() {
		return nil
	}
	s := p.scopeOf(t)
	var defaults Edit
	var settings, otherDefaults []Pin
	for _, shift := range p.shifts {
		switch {
		case shift.Place != InValues && shift.showsIn(t):
			settings = append(settings, shift.Pin)
		case shift.Place != InValues || !(scope{component: s.component, others: s.others}).admits(shift.field):
		case shift.showsIn(t):
			defaults = append(defaults, shift.Pin)
		case t.Author == result.AuthorChart:
			otherDefaults = append(otherDefaults, shift.Pin)
		}
	}
	var inValues, inResource []Pin
	// A key of a config file is no field of a pod.
	if t.DigestField == "" {
		inResource = match(p.resource(t.Group), t.offers(), s)
		if cluster := p.clusters[t.Group.Whole()]; cluster != nil && slices.Contains(p.old.Renders, cluster.Kind+"/"+cluster.Name) {
			// The chart's values for the operator's own pod have the same names as those for the product's.
			product := s
			product.others = append(slices.Clone(s.others), "operator")
			inValues = match(p.values, t.offers(), product)
		}
	}
	var edits []Edit
	if defaults != nil {
		edits = append(edits, defaults)
	}
	for _, pin := range slices.Concat(inValues, inResource, settings, otherDefaults) {
		edits = append(edits, Edit{pin})
	}
	return edits
}

func (p *Proposer) scopeOf(t Target) scope {
	_, workload, _ := strings.Cut(t.Object, " ")
	workload, _, _ = strings.Cut(strings.TrimPrefix(workload, t.Group.Cluster), " ")
	s := scope{
		component: t.Group.Component,
		others:    p.components,
		words:     wordsOf(t.Path, t.Group.Component, workload),
		neutral:   wordsOf("spec", "pod", "template", "statefulSet", "override", "extra", "vars"),
	}
	if cluster := p.clusters[t.Group.Whole()]; cluster != nil {
		kind := slices.DeleteFunc(wordsOf(cluster.Kind), func(word string) bool { return slices.Contains(wordsOf(s.component), word) })
		s.neutral = append(s.neutral, kind...)
	}
	product := p.t.Profile.Component(t.Group.Component).Container
	if containers := asList(explain.Field(t.before, "spec.containers")); product == "" && containers != nil {
		product = explain.Text(containers[0], "name")
	}
	if t.container() != "" && t.container() != product {
		// The last word says what a container is for, as in config-reloader.
		s.sidecar = wordsOf(t.container()[strings.LastIndex(t.container(), "-")+1:])
		if strings.HasPrefix(t.Path, "spec.initContainers") {
			s.sidecar = append(s.sidecar, "init")
		}
	}
	return s
}

// shareVersions offers a pin of a component's version to its other targets that held that version, such as a label.
func shareVersions(choices []Choice) {
	for _, image := range choices {
		tag := image.oldTag()
		i := slices.IndexFunc(image.Edits, func(e Edit) bool {
			return e[0].text() == tag && slices.Contains(wordsOf(e[0].field.last().name), "version")
		})
		if tag == "" || i < 0 {
			continue
		}
		for j, other := range choices {
			if other.Group == image.Group && other.oldTag() == "" && strings.Contains(other.Old, strings.TrimPrefix(tag, "v")) {
				choices[j].Edits = slices.Insert(other.Edits, 0, image.Edits[i])
			}
		}
	}
}

// preferShared moves an edit ahead of others of its sort if it serves more targets, since that makes for fewer pins.
func preferShared(choices []Choice) {
	serves := map[string]int{}
	for _, c := range choices {
		for _, e := range c.Edits {
			serves[e.Key()]++
		}
	}
	for _, c := range choices {
		for rest := c.Edits; len(rest) > 0; {
			end := 1
			for end < len(rest) && rest[end][0].isLike(rest[0][0]) {
				end++
			}
			slices.SortStableFunc(rest[:end], func(a, b Edit) int { return serves[b.Key()] - serves[a.Key()] })
			rest = rest[end:]
		}
	}
}

// strategies are the values of an update strategy under which no pod is replaced.
var strategies = []string{`{"type":"RollingUpdate","rollingUpdate":{"partition":1000000}}`, `{"type":"OnDelete"}`, `"OnDelete"`}

// Freezes returns the edits that give some components an update strategy under which none of their pods is replaced.
// Each has a pin for every one of the components.
func (p *Proposer) Freezes(groups []timeline.Group) []Edit {
	var edits []Edit
	for _, strategy := range strategies {
		var edit Edit
		for _, group := range groups {
			t := Target{Group: group}
			t.Path = "spec.updateStrategy"
			pins := match(p.resource(group), []offer{{name: "updateStrategy", value: json.RawMessage(strategy)}}, p.scopeOf(t))
			edit = append(edit, pins[:min(1, len(pins))]...)
		}
		if len(edit) == len(groups) {
			edits = append(edits, edit)
		}
	}
	return edits
}
