package input_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

const queueCRD = `
spec:
  group: example.com
  names: {kind: Queue}
  versions:
  - name: v1
    served: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [size, mode]
            properties:
              size: {type: integer, format: int32, minimum: 1, maximum: 9999}
              count: {type: integer, format: int32}
              mode: {type: string, enum: [fast, safe], default: safe}
              ratio: {type: number, minimum: 0, exclusiveMinimum: true}
              paused: {type: boolean}
              name: {type: string, pattern: '^[a-z]+$', maxLength: 5}
              since: {type: string, format: date-time}
              odd: {type: string, format: int-or-string}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              notes: {type: array, items: {type: string, nullable: true}}
              tags: {type: array, maxItems: 2, x-kubernetes-list-type: set, items: {type: string}}
              labels: {type: object, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {fixed: {type: object}}}
              child: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
              store: {type: object, properties: {disk: {type: string}, s3: {type: string}}, oneOf: [{required: [disk]}, {required: [s3]}]}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, required: [port, protocol], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
`

// queue ends on line 5, inside spec.
const queue = "apiVersion: example.com/v1\nkind: Queue\nmetadata: {name: q}\nspec:\n  size: 1\n"

func kindsWithQueue() *input.Kinds {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := json.Unmarshal(input.ParseOne("crd", []byte(queueCRD), &input.Problems{}).JSON(), &crd); err != nil {
		panic(err)
	}
	kinds := input.NewKinds()
	kinds.Define(&crd)
	return kinds
}

func TestWhatTheAPIServerTakesIsTakenAndLeftAsItIs(t *testing.T) {
	for field, want := range map[string]string{
		"mode: null":                             `"mode":null`,
		"labels: {a: null}":                      `"labels":{"a":null}`,
		"notes: [null]":                          `"notes":[null]`,
		"port: 80":                               `"port":80`,
		"port: http":                             `"port":"http"`,
		"count: 1e3":                             `"count":1000`,
		"count: 0x10":                            `"count":16`,
		"ratio: 2":                               `"ratio":2`,
		"paused: yes":                            `"paused":true`,
		"name: no":                               `"name":"no"`,
		"odd: x":                                 `"odd":"x"`,
		"since: 2026-01-02T03:04:05Z":            `"since":"2026-01-02T03:04:05Z"`,
		"free: {a: {b: null}}":                   `"free":{"a":{"b":null}}`,
		"child: {apiVersion: v1, kind: A, b: 1}": `"child":{"apiVersion":"v1","kind":"A","b":1}`,
		"ports: [{port: 1}, {port: 2}]":          `"ports":[{"port":1},{"port":2}]`,
	} {
		objects, problems := read(queue + "  " + field)
		NewWithT(t).Expect(problems).To(BeEmpty(), field)
		NewWithT(t).Expect(objects).To(ConsistOf(HaveSuffix(`"spec":{"size":1,` + want + "}}")))
	}
}

func TestWhatTheAPIServerRefusesIsReportedWithItsLine(t *testing.T) {
	for field, want := range map[string]string{
		"sise: 2":                           `f:6: spec: unknown field "sise"; did you mean "size"?`,
		"free:\n    fixed:\n      a.b: 1":   `f:8: spec.free.fixed: unknown field "a.b"`,
		"labels:\n    a: b\n    a.b/c: 1":   `f:8: spec.labels.a.b/c: want a string (quote it, if it looks like something else), got "1"`,
		"mode: quick":                       `f:6: spec.mode: want one of "fast", "safe", got "quick"`,
		"mode: {a: b}":                      `f:6: spec.mode: want a string (quote it, if it looks like something else), got a mapping`,
		"mode: !vault fast":                 `f:6: spec.mode: want a string (quote it, if it looks like something else), got "fast"`,
		"count: 1.5":                        `f:6: spec.count: want a whole number, got "1.5"`,
		"count: 3000000000":                 `f:6: Checked value must be of type integer with format int32 in spec.count`,
		"ratio: 0":                          `f:6: spec.ratio should be greater than 0`,
		"ratio: .inf":                       `f:6: spec.ratio: want a number, got ".inf"`,
		"paused: 'yes'":                     `f:6: spec.paused: want true or false, got "yes"`,
		"name: A":                           `f:6: spec.name: want a match for ^[a-z]+$, got "A"`,
		"name: abcdef":                      `f:6: spec.name should be at most 5 chars long`,
		"since: today":                      `f:6: spec.since: want a string of the format date-time, got "today"`,
		"port: true":                        `f:6: spec.port: want a whole number or a string, got "true"`,
		"tags: [a, b, c]":                   `f:6: spec.tags should have at most 2 items`,
		"tags:\n  - a\n  - a":               `f:8: spec.tags[1]: duplicate value`,
		"ports:\n  - port: 1\n  - {}":       `f:8: spec.ports[1]: field "port" is required`,
		"ports:\n  - port: 1\n  - port: 1":  `f:8: spec.ports[1]: duplicate value`,
		"store: {disk: a, s3: b}":           `f:6: "spec.store" must validate one and only one schema (oneOf). Found 2 valid alternatives`,
		"child: {apiVersion: v1, spec: {}}": `f:6: spec.child.kind: required value`,
	} {
		_, problems := read(queue + "  " + field)
		NewWithT(t).Expect(problems).To(ConsistOf(want))
	}
	for size, want := range map[string]string{"0": `want at least 1, got "0"`, "10000": `want at most 9999, got "10000"`, "null": `field "size" is required`} {
		_, problems := read(strings.Replace(queue, "size: 1", "size: "+size, 1))
		NewWithT(t).Expect(problems).To(ConsistOf(And(HavePrefix("f:5: spec"), HaveSuffix(want))))
	}
	_, problems := read(strings.Replace(queue, "spec:", "spek:", 1))
	NewWithT(t).Expect(problems).To(HaveExactElements(`f:1: field "spec" is required`, `f:4: unknown field "spek"; did you mean "spec"?`))
}

func TestMistakesComeInTheOrderOfTheirLinesAndAreCutOut(t *testing.T) {
	objects, problems := read(queue + "  zone: a\n  paused: 3\n  count: x\n  age: 1\n")
	NewWithT(t).Expect(problems).To(HaveExactElements(HavePrefix("f:6:"), HavePrefix("f:7:"), HavePrefix("f:8:"), HavePrefix("f:9:")))
	NewWithT(t).Expect(objects).To(ConsistOf(HaveSuffix(`"spec":{"size":1,"paused":null,"count":null}}`)))
}

func TestAMergePatchNeedsNoFieldOutsideItsLists(t *testing.T) {
	for patch, want := range map[string][]string{
		"{}": nil,
		"spec: {store: {disk: null}, size: null, mode: null, child: {a: 1}, ports: [{port: 1}]}": nil,
		"spec: {ports: [{}]}": {`f:1: spec.ports[0]: field "port" is required`},
		"spec: {size: {}}":    {`f:1: spec.size: want a whole number, got a mapping`},
		"spec: {sise: 1}":     {`f:1: spec: unknown field "sise"; did you mean "size"?`},
	} {
		var problems input.Problems
		input.ParseOne("f", []byte(patch), &problems).CheckPatch(kindsWithQueue().Custom("Queue"), &problems)
		NewWithT(t).Expect([]string(problems)).To(Equal(want), patch)
	}
}

func TestBuiltInKindsTakeWhatTheirGoTypesTake(t *testing.T) {
	g := NewWithT(t)
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{args: [null], resources: {limits: {cpu: %s}}}]}}"
	for _, text := range []string{
		fmt.Sprintf(pod, "2"), fmt.Sprintf(pod, "0.5"), fmt.Sprintf(pod, "500m"),
		`{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {empty: "", wrapped: "YWJj\nYWJj", none: null}}`,
	} {
		_, problems := read(text)
		g.Expect(problems).To(BeEmpty(), text)
	}
	for _, cpu := range []string{"much", "[1]", "{}", "true"} {
		_, problems := read(fmt.Sprintf(pod, cpu))
		g.Expect(problems).To(ConsistOf(HavePrefix("f:1: spec.containers[0].resources.limits.cpu: want a quantity such as 2Gi, got ")), cpu)
	}
}

func TestNoMessageShowsTheValueOfASecret(t *testing.T) {
	_, problems := read("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {a: hunter2!, b: [hunter2]}\nstringData: {c: 4711}\nimmutable: hunter2\n")
	NewWithT(t).Expect(problems).To(HaveLen(4))
	NewWithT(t).Expect(problems).NotTo(ContainElement(MatchRegexp("hunter2|4711")))
}

func TestDecodeLeavesFaultyValuesAtZero(t *testing.T) {
	type file struct {
		Waits []metav1.Duration `json:"waits"`
		Wait  *metav1.Duration  `json:"wait"`
		Count int               `json:"count"`
	}
	for _, wait := range []string{"5", "-1s", "soon", "[1s]", "{}"} {
		g := NewWithT(t)
		var problems input.Problems
		var got file
		d := input.ParseOne("f", []byte("count: 2\nwait: "+wait), &problems)
		input.Decode(d, &got, &problems)
		g.Expect(problems).To(ConsistOf(HavePrefix("f:2: wait: want a duration such as 30s, got ")), wait)
		g.Expect(got).To(Equal(file{Count: 2}))
		g.Expect([]bool{d.HasMistakeUnder("wait"), d.HasMistakeUnder("count")}).To(Equal([]bool{true, false}))
	}
}

func TestALongListOfMistakesIsCutShort(t *testing.T) {
	_, problems := read(queue + "  notes:\n" + strings.Repeat("  - 1\n", 20_000))
	NewWithT(t).Expect(problems).To(HaveLen(1001))
	NewWithT(t).Expect(problems[999:]).To(HaveExactElements(HavePrefix("f:1006: spec.notes[999]"), "there are more mistakes than these 1000"))
}
