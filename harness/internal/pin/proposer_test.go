package pin

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rolldrill/rolldrill/harness/internal/explain"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/timeline"
	"github.com/rolldrill/rolldrill/harness/profile"
	"github.com/rolldrill/rolldrill/harness/result"
	"github.com/rolldrill/rolldrill/harness/trace"
)

var fe = timeline.Group{Namespace: "ns", Cluster: "a", Component: "fe"}

func toJSON(text string) json.RawMessage {
	value, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return value
}

// schemaOf reads a sketch of a spec's schema. A mapping stands for an object, a list for an array, and a word for a type. free takes anything.
func schemaOf(sketch json.RawMessage) input.Schema {
	if items := asList(sketch); items != nil {
		var schema input.Schema
		item, _ := json.Marshal(schemaOf(items[0]))
		_ = json.Unmarshal([]byte(`{"type":"array","items":`+string(item)+`}`), &schema)
		return schema
	}
	fields := asObject(sketch)
	if fields == nil {
		return input.Schema{Type: strings.TrimPrefix(Pin{Value: sketch}.text(), "free")}
	}
	schema := input.Schema{Type: "object", Properties: map[string]input.Schema{}}
	for name, inner := range fields {
		schema.Properties[name] = schemaOf(inner)
	}
	return schema
}

func releaseWith(sketch string) Release {
	schema := schemaOf(toJSON("spec: " + sketch))
	return Release{Schemas: map[string]*input.Schema{"Db": &schema}}
}

// newProposer is for one cluster, ns/a, with a spec.
func newProposer(spec string, old, next Release) *Proposer {
	header := trace.Header{Profile: profile.Profile{Resources: []string{"Db"}, Components: []profile.Component{{Name: "fe"}, {Name: "be"}, {Name: "fe-proxy"}}}}
	return NewProposer(timeline.Build(&trace.Trace{Header: header, Events: []trace.Event{
		{Seq: 1, Rev: 1, Object: &trace.Object{Kind: "Db", Namespace: "ns", Name: "a", UID: "1", Custom: true, Spec: toJSON(spec)}},
		{Seq: 2, Rev: 1, Step: &trace.Step{Action: "operator", Target: "new"}},
	}}), old, next)
}

// changed returns the targets between two pod templates of fe.
func changed(before, after string) []Target {
	var targets []Target
	for _, change := range explain.Diff(toJSON(before), toJSON(after)) {
		targets = append(targets, Target{Cause: timeline.Cause{Change: change, Object: "StatefulSet a-fe"}, Group: fe, before: toJSON(before)})
	}
	return targets
}

func container(fields string) string { return "spec: {containers: [{name: fe, " + fields + "}]}" }

// firstGuess words the edit that a search would begin with.
func firstGuess(choices []Choice) string {
	var pins []string
	for _, p := range (&Search{Choices: choices}).next().Edit {
		pins = append(pins, p.Field()+"="+p.text())
	}
	return strings.Join(pins, " ")
}

func TestTheFieldThatCarriesAnOldValue(t *testing.T) {
	preStop := changed(container("lifecycle: {preStop: {exec: {command: [old]}}}"), container("lifecycle: {preStop: {exec: {command: [new]}}}"))
	variable := changed(container("env: [{name: TZ, value: UTC}]"), container("env: [{name: TZ, value: CET}]"))
	const images = "{metadata: {labels: {app/version: '%'}}, spec: {containers: [{name: fe, image: 'db:v%'}, {name: config-reloader, image: 'reload:r%'}]}}"
	versions := changed(strings.ReplaceAll(images, "%", "1.0"), strings.ReplaceAll(images, "%", "2.0"))
	for name, c := range map[string]struct {
		schema, spec string
		targets      []Target
		want         string
	}{
		"of the right component": {
			"{beSpec: {lifecycle: free}, dbFEProxySpec: {lifecycle: free}, dbFESpec: {command: [string], lifecycle: free}}", "{}", preStop,
			`spec.dbFESpec.lifecycle.preStop.exec.command=["old"]`,
		},
		"in an override of the workload": {
			"{override: {statefulSet: {spec: {template: {spec: {initContainers: [free], containers: [free]}}}}}}", "{}", preStop,
			`spec.override.statefulSet.spec.template.spec.containers[fe].lifecycle.preStop.exec.command=["old"]`,
		},
		"in a template of any form": {"{podTemplate: free}", "{}", preStop, `spec.podTemplate.spec.containers[fe].lifecycle.preStop.exec.command=["old"]`},
		"in the entry for the component": {
			"{groups: [{name: string, lifecycle: free}]}", "{groups: [{name: be}, {name: fe}]}", preStop,
			`spec.groups[fe].lifecycle.preStop.exec.command=["old"]`,
		},
		"not another field of that name": {"{fe: {command: [string], initContainers: [free], lifecycle: {postStart: {exec: {command: [string]}}}}}", "{}", preStop, ""},
		"not one that only begins alike": {"{fe: {imagePullPolicy: string}}", "{}", changed(container("image: a"), container("image: b")), ""},
		"not one of another type":        {"{lifecycle: string}", "{}", preStop, ""},
		"of a like name":                 {"{feEnvVars: [{name: string, value: string}]}", "{}", variable, "spec.feEnvVars[TZ].value=UTC"},
		"not in a list with a secret":    {"{env: [free]}", "{env: [{name: DB_PASSWORD, value: '[masked 12ab]'}]}", variable, ""},
		"not for what is added":          {"{env: [free]}", "{}", changed(container("env: [{name: A}]"), container("env: [{name: A}, {name: B}]")), ""},
		"the whole probe, if its handler changes": {
			"{startupProbe: free}", "{}", changed(container("startupProbe: {exec: {command: [up]}, period: 1}"), container("startupProbe: {httpGet: {path: /up}, period: 1}")),
			`spec.startupProbe={"exec":{"command":["up"]},"period":1}`,
		},
		"one version for an image and its label": {
			"{image: string, tag: string, version: string, podMetadata: {labels: free}, containers: [free], tlsConfig: {maxVersion: string}}", "{}", versions,
			"spec.version=v1.0 spec.containers[config-reloader].image=reload:r1.0",
		},
		"the image of an init container": {
			"{image: string, initImage: string}", "{}",
			changed("spec: {initContainers: [{name: setup, image: a}]}", "spec: {initContainers: [{name: setup, image: b}]}"), "spec.initImage=a",
		},
		"a size": {"{be: {replicas: integer}, fe: {replicas: integer}}", "{}", changed("spec: {replicas: 5}", "spec: {replicas: 1}"), "spec.fe.replicas=5"},
		"never a digest": {
			"{annotations: free}", "{}", changed("metadata: {annotations: {config-hash: 12ab34cd}}", "metadata: {annotations: {config-hash: 56ef78ab}}"), "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := releaseWith(c.schema)
			NewWithT(t).Expect(firstGuess(newProposer(c.spec, r, r).Choices(c.targets))).To(Equal(c.want))
		})
	}
	pruned := newProposer("{}", releaseWith("{lifecycle: free}"), releaseWith("{image: string}"))
	NewWithT(t).Expect(firstGuess(pruned.Choices(preStop))).To(BeEmpty())
}

func chartWith(defaults, effective, operatorImage string) Release {
	r := releaseWith("{fe: {image: string, lifecycle: free}}")
	r.Values, r.Renders, r.Operator.Image = Values{toJSON(defaults), toJSON(effective)}, []string{"Db/a"}, operatorImage
	return r
}

func TestAChartsValuesComeBeforeItsResource(t *testing.T) {
	const oldDefaults = `{operator: {tag: "3.5"}, be: {config: "b = 1"}, tag: "", fe: {config: "a = 1", lifecycle: {}, debug: false}, db: {tag: "3.5.1"}}`
	const newDefaults = `{operator: {tag: "4.1"}, be: {config: "b = 2\nwait = 5"}, fe: {config: "a = 1\nwait = 5", lifecycle: {}, debug: true}, db: {tag: "4.1.1"}}`
	old, next := chartWith(oldDefaults, oldDefaults, "operator:3.5"), chartWith(newDefaults, newDefaults, "operator:4.1")
	p := newProposer("{}", old, next)
	g := NewWithT(t)

	image := changed(container("image: 'db:3.5.1'"), container("image: 'db:4.1.1'"))
	g.Expect(firstGuess(p.Choices(image))).To(Equal("db.tag=3.5.1"))
	g.Expect(p.Choices(image)[0].Edits[0].Overlay(old.Values.Effective)).To(MatchJSON(`{"db": {"tag": "3.5.1"}}`))
	g.Expect(p.Choices(image)[0].Edits).NotTo(ContainElement(WithTransform(Edit.Key, ContainSubstring("operator"))))
	hook := changed(container("lifecycle: {preStop: {sleep: 1}}"), container("lifecycle: {preStop: {sleep: 2}}"))
	g.Expect(firstGuess(p.Choices(hook))).To(Equal("fe.lifecycle.preStop.sleep=1"))
	g.Expect(firstGuess(InResources(p.Choices(hook)))).To(Equal("spec.fe.lifecycle.preStop.sleep=1"))
	key := Target{Group: fe, Cause: timeline.Cause{Change: explain.Change{Path: "wait", New: "5"}, DigestField: "metadata.annotations[hash]"}}
	g.Expect(firstGuess(p.Choices([]Target{key}))).To(Equal("fe.config=a = 1"))

	sidecar := changed(container("image: a"), "spec: {containers: [{name: fe, image: a}, {name: debugger}]}")
	sidecar[0].Author = result.AuthorChart
	g.Expect(p.Choices(sidecar)[0].Edits).To(ContainElement(WithTransform(Edit.Key, HaveSuffix("fe.debug false"))))

	next.Values.Effective = toJSON(strings.Replace(newDefaults, "4.1.1", "4.1.1-mine", 1))
	g.Expect(shiftedDefaults(old.Values, next.Values)).NotTo(ContainElement(HaveField("Field()", "db.tag")), "the user has chosen that tag")
}

func TestAFlagOrAVariableThatShowsInTheChange(t *testing.T) {
	operator := func(version string) Release {
		return Release{Operator: corev1.Container{
			Args: []string{"--helper", "helper:" + version, "--log=" + version + "-debug", "--watch"},
			Env:  []corev1.EnvVar{{Name: "DB_IMAGE", Value: "db:" + version}},
		}}
	}
	const images = "spec: {containers: [{name: fe, image: 'db:%'}, {name: helper, image: 'helper:%'}]}"
	choices := newProposer("{}", operator("1"), operator("2")).Choices(changed(strings.ReplaceAll(images, "%", "1"), strings.ReplaceAll(images, "%", "2")))
	g := NewWithT(t)
	g.Expect(firstGuess(choices)).To(Equal("DB_IMAGE=db:1 --helper=helper:1"))
	g.Expect(firstGuess(InResources(choices))).To(BeEmpty())
}

func TestAFreezeNeedsAStrategyForEachComponent(t *testing.T) {
	g := NewWithT(t)
	be := timeline.Group{Namespace: "ns", Cluster: "a", Component: "be"}
	r := releaseWith("{fe: {statefulSetUpdateStrategy: string}, be: {image: string}}")
	p := newProposer("{}", r, r)
	g.Expect(p.Freezes([]timeline.Group{fe})).To(HaveExactElements(WithTransform(Edit.Key, Equal(`Db/ns/a spec.fe.statefulSetUpdateStrategy "OnDelete"`))))
	g.Expect(p.Freezes([]timeline.Group{fe, be})).To(BeEmpty())
}

func TestAPatchKeepsTheRestOfAListAndCanBeUndone(t *testing.T) {
	g := NewWithT(t)
	document := toJSON("{metadata: {annotations: {}}, spec: {size: 3, env: [{name: A}]}}")
	edit := Edit{
		{field: field{{name: "spec"}, {name: "env"}, {name: "B", key: "name"}, {name: "value"}}, Value: encode("a&b")},
		{field: field{{name: "metadata"}, {name: "annotations"}, {name: "x/y"}}, Value: encode("on")},
	}
	patch, err := edit.Patch(document)
	g.Expect(patch, err).To(MatchJSON(toJSON("{metadata: {annotations: {x/y: 'on'}}, spec: {env: [{name: A}, {name: B, value: a&b}]}}")))
	g.Expect(edit[:1].Overlay(document)).To(MatchJSON(toJSON("{spec: {env: [{name: A}, {name: B, value: a&b}]}}")))
	g.Expect(Undo(document, patch)).To(MatchJSON(toJSON("{metadata: {annotations: {x/y: null}}, spec: {env: [{name: A}]}}")))
}
