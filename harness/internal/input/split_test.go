package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/hack/mutate"
)

const (
	head     = "apiVersion: v1\nitems:\n"
	itemA    = "- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: a\n  status: {phase: up}\n"
	itemB    = "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: b}\n"
	tail     = "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
	twoItems = head + itemA + itemB + tail
	jsonItem = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"a\"}, \"items\": [1, \"]\"]\n}"
	jsonList = "{\n\"apiVersion\": \"v1\",\n\"items\": [\n" + jsonItem + ",\n" + jsonItem + "\n],\n\"kind\": \"List\"\n}\n"
)

// splittable are texts that must be read item by item.
var splittable = map[string]string{
	"as kubectl prints it":   twoItems,
	"CRLF and a BOM":         "\ufeff" + strings.ReplaceAll(twoItems, "\n", "\r\n"),
	"indented":               tail + head + "  " + strings.ReplaceAll(itemA+itemB, "\n", "\n  "),
	"comments":               head + "\n# first\n" + itemA + "# second\n\n" + itemB + "  # last\n" + tail,
	"a list in a block":      head + itemA + "  data: |+\n    items:\n    - x\n\n\n" + itemB + "  data: >+\n    y\n\n" + tail,
	"no last line break":     tail + head + itemA + "  data: |\n    x",
	"between other objects":  itemB[2:17] + "kind: Pod\nmetadata: {name: p}\n---\n" + twoItems + "$ kubectl get cm\n" + twoItems + "---\nkind: Pod\n",
	"a list of one kind":     "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n",
	"a list in a list":       head + "- kind: List\n  items:\n  " + strings.ReplaceAll(itemA, "\n", "\n  ") + "\n" + itemB + tail,
	"mistakes in objects":    head + itemA + "- \n- text\n" + strings.Replace(itemB, "b}", "B_}", 1) + tail,
	"a Kustomization's list": strings.Replace(twoItems, "v1", "kustomize.config.k8s.io/v1beta1", 1),
	"JSON":                   jsonList,
	"JSON on one line":       strings.ReplaceAll(jsonList, "\n", ""),
	"an alias across items":  head + itemA + "  data: &d {k: v}\n" + itemB + "  data: *d\n" + tail,
	"a JSON array":           "[" + jsonItem + ", 1,\n" + jsonItem + "]",
	"JSON among YAML":        twoItems + "--- # a comment\n" + jsonList + "...\n---\n" + twoItems,
	"JSON twice":             "\n" + jsonList + jsonList,
}

// misleading are texts in which a cut would change what is read, or which have a mistake.
var misleading = map[string]string{
	"a dash in quotes":           head + itemA + "  data: \"x\n" + itemB + "  y\"\n" + tail,
	"a key in quotes":            head + itemA + "  data: 'x\nkind: List\ny: z'\n" + tail,
	"items in quotes":            "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\ndata: 'x\nitems:\n" + itemA + "'\n",
	"brackets at the margin":     head + "- {apiVersion: v1,\nkind: Pod, metadata: {name: p}}\n" + tail,
	"an anchor before the items": "x: &d {k: v}\n" + head + itemA + "  data: *d\n" + tail,
	"JSON that is no List":       strings.Replace(jsonList, "List", "Shelf", 1),
	"a JSON key twice":           strings.Replace(jsonList, `"kind": "List"`, `"kind": "List", "items": []`, 1),
	"an array of no objects":     "[1, " + jsonItem + "]",
	"an anchor that is renewed":  "x: &k PodList\n" + head + itemA + "  data: &k List\n- metadata: {name: b}\nkind: *k\n",
	"a directive":                "%TAG !! tag:example.com,2000:\n---\n" + head + itemA + "  data: !!int 1\n" + tail,
	"a lone CR":                  head + itemA + "  x: 1\r  y: 2\n" + itemB + tail,
	"a line separator":           head + itemA + "  x: \"1\u2028 2\"\n" + itemB + tail,
	"no List":                    head + itemA + itemB + "kind: Shelf\nmetadata: {name: s}\n",
	"a dash on its own":          head + itemA + "-\n " + itemB[1:] + tail,
	"a repeated key":             head + itemA + itemB + "  kind: Pod\n" + tail,
	"items twice":                head + itemA + "items:\n" + itemB + tail,
	"a syntax error":             head + itemA + itemB + " x: y\n" + tail,
	"an error after the list":    head + "- text\n" + tail + "---\n[",
	"too deep":                   head + "- " + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "\n" + tail,
	"JSON that is cut short":     jsonList[:len(jsonList)-30],
}

// spellOut returns all that a reader can learn of some manifests.
func spellOut(manifests []Manifest) string {
	var out strings.Builder
	var write func(node *yaml.Node)
	write = func(node *yaml.Node) {
		fmt.Fprintf(&out, "(%d %d %d %s %q", node.Line, node.Kind, node.Style, node.Tag, node.Value)
		for _, child := range node.Content {
			write(child)
		}
		out.WriteString(")")
	}
	for _, m := range manifests {
		fmt.Fprintln(&out, m.File, m.GVK, m.Namespace, m.Name, m.confidential)
		write(m.Peek(""))
		if m.Status != nil {
			write(m.Status.Peek(""))
		}
	}
	return out.String()
}

func expectSameAsWhole(t *testing.T, text string) {
	var want, got Problems
	g := NewWithT(t)
	g.Expect(spellOut(ParsePacked("f", []byte(text), &got))).To(Equal(spellOut(ParseManifests("f", []byte(text), &want))))
	g.Expect(got).To(Equal(want))
}

// isSplit reports whether some part of a text is read item by item.
func isSplit(text string) bool {
	k := packer{parser: newParser("f", NewFleetBudget(), &Problems{})}
	return slices.ContainsFunc(slices.Collect(k.parts([]byte(text))), k.addItemByItem)
}

func TestAListIsSplitOnlyWhereThatChangesNothing(t *testing.T) {
	for wantSplit, texts := range map[bool]map[string]string{true: splittable, false: misleading} {
		for name, text := range texts {
			t.Run(name, func(t *testing.T) {
				expectSameAsWhole(t, text)
				NewWithT(t).Expect(isSplit(text)).To(Equal(wantSplit))
			})
		}
	}
}

func TestObjectsAreCountedOnceAgainstTheirLimit(t *testing.T) {
	for _, text := range []string{twoItems, jsonList, misleading["an anchor before the items"] + "---\n" + itemB} {
		for room, want := range map[int]int{2: 0, 1: 1} {
			var problems Problems
			budget := NewFleetBudget()
			budget.objects = maxObjects - room
			newParser("f", budget, &problems).parsePacked([]byte(text))
			pastLimit := slices.DeleteFunc(problems, func(line string) bool { return !strings.HasSuffix(line, "limit of 500 thousand objects") })
			NewWithT(t).Expect(pastLimit).To(HaveLen(want), text)
		}
	}
}

// FuzzSplitting requires that reading item by item changes nothing.
func FuzzSplitting(f *testing.F) {
	seeds := slices.Concat(slices.Sorted(maps.Values(splittable)), slices.Sorted(maps.Values(misleading)))
	mutate.AddStrings(f, 1500, seeds...)
	f.Fuzz(expectSameAsWhole)
}
