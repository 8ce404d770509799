package input_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

var longKey = strings.Repeat("k", 2000)

// awkwardData is JSON that a YAML parser refuses or changes. wantedData is what it says.
var (
	awkwardData = "{\"pair\": \"\\ud83d\\ude80\", \"slash\": \"a\\/b\", \"raw\": \"a\x7f \u0085 \u2028 \u2029 \u009f \ufffe b\",\n" +
		"\t\"<<\": \"\\u0000\", \"apart\"\n\t:\n\t\"yes\", \"" + longKey + "\": \"\"}"
	wantedData = map[string]string{
		"pair": "🚀", "slash": "a/b", "raw": "a\x7f \u0085 \u2028 \u2029 \u009f \ufffe b", "<<": "\x00", "apart": "yes", longKey: "",
	}
	awkwardObject = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": ` + awkwardData + "}"
)

func dataOf(t *testing.T, object []byte) map[string]string {
	var configMap struct{ Data map[string]string }
	NewWithT(t).Expect(json.Unmarshal(object, &configMap)).To(Succeed())
	return configMap.Data
}

func TestAllValidJSONReadsRightlyWhereverItStands(t *testing.T) {
	for name, text := range map[string]string{
		"alone":                 awkwardObject,
		"after a mark":          "\ufeff\t" + awkwardObject + "\r\n",
		"in a List":             `{"items": [` + awkwardObject + `], "kind": "List"}`,
		"in an array":           "[" + awkwardObject + "]",
		"in a stream":           `{"kind":"List","items":[]}` + awkwardObject + "\ufeff" + `{"kind":"List","items":[]}`,
		"after a prompt":        "$ kubectl get cm a -o json\n" + awkwardObject + "\n$ ",
		"in a fence":            "```json\n" + awkwardObject + "\n```\n",
		"between markers":       "kind: List\nitems: []\n---\n" + awkwardObject + "\n---\nkind: List\nitems: []\n",
		"on a marker's line":    "%YAML 1.1\n--- " + awkwardObject + "\n...\n",
		"among Helm's comments": "---\n# Source: chart/templates/a.yaml\n" + awkwardObject + " # done\n",
	} {
		t.Run(name, func(t *testing.T) {
			objects, problems := read(text)
			NewWithT(t).Expect(problems).To(BeEmpty())
			NewWithT(t).Expect(objects).To(HaveLen(1))
			NewWithT(t).Expect(dataOf(t, []byte(objects[0]))).To(Equal(wantedData))
		})
	}
}

func TestJSONSurvivesBeingWrittenAsYAML(t *testing.T) {
	g := NewWithT(t)
	var problems input.Problems
	ofNodes, err := yaml.Marshal(input.ParseOne("f", []byte(awkwardObject), &problems).Root)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(dataOf(t, input.ParseOne("f", ofNodes, &problems).JSON())).To(Equal(wantedData))

	asKubectl, err := input.JSONToYAML([]byte(`{"b": [1e3, "no"], "a": "\ud83d\ude80\/` + "\x7f \u0085" + `"}`))
	g.Expect(string(asKubectl), err).To(Equal("a: \"\\U0001F680/\\x7F \\N\"\nb:\n- 1000\n- \"no\"\n"))
	g.Expect(problems).To(BeEmpty())
}

func TestJSONNumbersStayNumbers(t *testing.T) {
	d := input.ParseOne("f", []byte(`{"n": [1e3, 1E+2, 2.0, -0.5, 9007199254740993, 18446744073709551615, 123456789012345678901234567890, 1e999]}`), &input.Problems{})
	NewWithT(t).Expect(string(d.JSON())).To(Equal(`{"n":[1000,100,2,-0.5,9007199254740993,18446744073709551615,123456789012345678901234567890,1e999]}`))
}

func TestMistakesInJSONNameTheirLine(t *testing.T) {
	// The object has four lines.
	wrongType := strings.Replace(awkwardObject, `"yes"`, "5", 1)
	for text, want := range map[string]string{
		wrongType: "f:4: data.apart: want a string",
		strings.ReplaceAll(wrongType, "\n", "\r\n"):                                  "f:4: data.apart: want a string",
		"$ cat a b\n" + awkwardObject + "\n\n" + wrongType:                           "f:10: data.apart: want a string",
		configMap + "---\n[" + awkwardObject + ",\n" + wrongType + "]":               "f:16: data.apart: want a string",
		awkwardObject + "\n---\n" + configMap + "  port: 80\n":                       "f:13: data.port: want a string",
		awkwardObject + "\n---\n" + configMap + "  a: b: c\n":                        "f:13: not valid YAML",
		strings.Replace(awkwardObject, "apart", "pair", 1):                           `f:2: "pair" is already set on line 1`,
		strings.Replace(awkwardObject, `"yes",`, `"yes"`, 1):                         `f:4: not valid JSON: invalid character '"' after object key:value pair`,
		strings.TrimSuffix(awkwardObject, "}"):                                       "f:4: not valid JSON: unexpected end of JSON input",
		awkwardObject + "\nError from server (Forbidden): secrets is forbidden\n":    "f:5: not valid JSON: text follows the end of a value",
		`{"apiVersion": v1, "kind": Pod,` + "\n" + `"metadata": {name: p},` + "\n@}": "f:3: not valid YAML",
	} {
		_, problems := read(text)
		NewWithT(t).Expect(problems).To(ConsistOf(HavePrefix(want)))
	}
}
