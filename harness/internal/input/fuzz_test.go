package input_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// FuzzManifests requires that each mistake names the file, and that an object with no mistake can be sent.
func FuzzManifests(f *testing.F) {
	mutate.AddStrings(f, 1500,
		configMap, inUTF16(binary.LittleEndian, "\ufeff"+configMap), "$ kubectl get cm\n"+configMap+"---\n{\"kind\": \"List\", \"items\": []}\n",
		"{kind: List, items: [{<<: &a {apiVersion: v1, kind: Pod}, metadata: {name: p}, spec: {containers: [*a]}}]}",
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: YWJj}, status: {a: 1}}",
		queue+"  paused: on\n  port: 80\n  tags: [a, b]\n  ports: [{port: 1}, {port: 2}]\n  store: {disk: a}\n  ratio: 0.5\n",
		queue+"  child: {apiVersion: v1, kind: A, metadata: {name: a, labels: {b: c}}}\n  free: {fixed: {}}\n  labels: {a: b}\n",
	)
	kinds := kindsWithQueue()
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		var problems input.Problems
		for _, m := range input.ParsePacked("f", []byte(text), &problems) {
			kinds.Check(m, &problems)
			g.Expect(json.Valid(m.JSON())).To(BeTrue())
		}
		for _, problem := range problems[:min(len(problems), 1000)] {
			g.Expect(problem).To(MatchRegexp(`^f(:[1-9]\d*)?: .`))
		}
	})
}

// FuzzJSON compares the reader with encoding/json, on every valid object or array.
func FuzzJSON(f *testing.F) {
	mutate.AddStrings(f, 1500, strings.ReplaceAll(awkwardObject, longKey, "k"), `[1e3, -0.5, 10, true, null, {}, [[]], "\\\"", "a # b", "---"]`, "{\"a\":\r\n[ ]\t}")
	f.Fuzz(func(t *testing.T, text string) {
		var problems input.Problems
		documents := input.Parse("f", []byte(text), &problems)
		var want, got any
		start := bytes.TrimSpace([]byte(text))
		if !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil || start[0] != '{' && start[0] != '[' {
			return
		}
		g := NewWithT(t)
		if problems != nil {
			g.Expect(problems).To(HaveEach(MatchRegexp("is already set|nested over")))
			return
		}
		g.Expect(documents).To(HaveLen(1))
		g.Expect(json.Unmarshal(documents[0].JSON(), &got)).To(Succeed())
		g.Expect(got).To(Equal(want))
	})
}

// FuzzPacking requires that a packed document says what its nodes said.
func FuzzPacking(f *testing.F) {
	mutate.AddStrings(f, 500, nested, "a: !own [!!binary YQ==, 2026-01-02, 1.5, ~, "+strings.Repeat("x", 300)+"]\nspec: &s {b: 'c'}\nd: *s\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, plain := range input.Parse("f", []byte(text), &input.Problems{}) {
			packed := plain.Clone()
			packed.Pack()
			NewWithT(t).Expect(packed.JSON()).To(Equal(plain.JSON()))
			for _, path := range []string{"a[0]", "spec.b", "spec.ports[0].name"} {
				NewWithT(t).Expect(packed.Place(path) + packed.Text(path)).To(Equal(plain.Place(path) + plain.Text(path)))
			}
		}
	})
}
