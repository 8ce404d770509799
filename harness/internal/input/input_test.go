package input_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  day: 2026-01-02\n  text: |\n    x\n"

func read(text string) (objects []string, problems input.Problems) {
	kinds := kindsWithQueue()
	for _, m := range input.ParsePacked("f", []byte(text), &problems) {
		kinds.Check(m, &problems)
		objects = append(objects, string(m.JSON()))
	}
	return objects, problems
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = order.AppendUint16(wide, unit)
	}
	return string(wide)
}

func TestAFileThatIsNoTextIsRefusedWithTheCause(t *testing.T) {
	marked := inUTF16(binary.LittleEndian, "\ufeff"+configMap)
	for text, want := range map[string]string{
		inUTF16(binary.LittleEndian, configMap): "f:1: a zero byte: the file is binary, or in UTF-16 with no byte order mark",
		inUTF16(binary.BigEndian, configMap):    "f:1: a zero byte",
		configMap + "  city: K\xf6ln\n":         "f:8: the byte 0xf6 is not UTF-8",
		"\ufeff{\"a\":\n\"K\xf6ln\"}":           "f:2: the byte 0xf6 is not UTF-8",
		marked + "x":                            "f:8: half of a UTF-16 character",
		marked + "\x3d\xd8x\x00":                "f:8: half of a UTF-16 character",
		configMap + marked:                      "f:8: UTF-16 begins in the middle",
		"\xff\xfe\x00\x00a\x00\x00\x00":         "f:1: the file is in UTF-32",
		"\x1f\x8b\x08\x00":                      "f:1: the file is compressed with gzip",
		"a: b\n\x1b[32mc: d":                    "f:2: an escape character",
		"\x7fELF\x02":                           "f:1: the control character U+0002",
	} {
		objects, problems := read(text)
		NewWithT(t).Expect(objects).To(BeEmpty())
		NewWithT(t).Expect(problems).To(ConsistOf(HavePrefix(want)))
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"CRLF and a BOM":      "\ufeff" + strings.ReplaceAll(configMap, "\n", "\r\n"),
		"UTF-16":              inUTF16(binary.LittleEndian, "\ufeff"+configMap),
		"UTF-16, big-endian":  inUTF16(binary.BigEndian, "\ufeff"+configMap),
		"two files in UTF-16": inUTF16(binary.LittleEndian, "\ufeff# \ufffd\n\ufeff"+configMap),
		"CR":                  strings.ReplaceAll(configMap, "\n", "\r"),
		"a directive":         "%YAML 1.1\n---\n" + configMap + "...\n",
		"empty documents":     "---\n# nothing\n---\n" + configMap + "---\n",
		"a dump":              "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.Replace(configMap, "a}", "a, uid: u, resourceVersion: '4'}", 1), "\n", "\n  ") + "status: {}",
		"merge keys":          strings.Replace(configMap, "{name: a}", "{<<: [{name: a}, {name: b}]}", 1),
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(read(text)).To(ConsistOf(MatchJSON(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"day":"2026-01-02","text":"x\n"}}`)))
		})
	}
}

func TestPastedAndJoinedFiles(t *testing.T) {
	const a, b = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
	want, _ := read(a + "\n---\n" + b)
	for _, text := range []string{
		"```json\n" + a + "\n```\n```\n" + b + "\n```", a + "\n" + b, a + b, "[" + a + "," + b + "]", "\ufeff" + a + "\n---\n\ufeff" + b,
		"$ kubectl get cm a -o json\n" + a + "\n[ana@host dir]$ k get cm b\n" + b + "\n[ana@host dir]$ ",
		"PS C:\\Users\\ana> kubectl get cm\r\n" + a + "\r\nroot@node:/tmp# cat b\r\n" + b + "\r\nPS C:\\Users\\ana>\r\n",
		`{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}`,
	} {
		got, problems := read(text)
		NewWithT(t).Expect(problems).To(BeEmpty(), text)
		NewWithT(t).Expect(got).To(HaveExactElements(MatchJSON(want[0]), MatchJSON(want[1])), text)
	}
	_, problems := read("a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300))
	NewWithT(t).Expect(problems).To(ConsistOf(HaveSuffix(":1: values are nested over 200 deep")))
}

func TestMistakesNameTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		configMap + "  day: again\n":                                           `f:8: "day" is already set on line 5`,
		configMap + "  port: 80\n":                                             `f:8: data.port: want a string (quote it, if it looks like something else), got "80"`,
		configMap + "imutable: true\n":                                         `f:8: unknown field "imutable"; did you mean "immutable"?`,
		configMap + "\tx: y\n":                                                 "not valid YAML",
		"a:\n\tb: c\n":                                                         "a tab indents this line",
		strings.Replace(configMap, " v1", "\u00a0v1", 1):                       "there is a no-break space",
		strings.Replace(configMap, "v1", "v2", 1):                              `f:1: ConfigMap: unknown apiVersion "v2"; did you mean "v1"?`,
		strings.Replace(configMap, "a}", "A_}", 1):                             `f:3: metadata.name "A_"`,
		"{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: p@ss}}": "f:1: data.k: want base64, got a value that is not shown",
		"\n \n\t{\n\"kind\": \"Pod\"}\n\t":                                     "f:3: not a Kubernetes object",
		"- just\n- a list\n":                                                   "f:1: not a Kubernetes object",
		bomb:                                                                   "aliases expand",
		"a: &a [*a]":                                                           "aliases expand",
	} {
		_, problems := read(text)
		NewWithT(t).Expect(problems).To(ConsistOf(ContainSubstring(want)))
	}
}

func TestAnAliasStandsForWhatWasWrittenAndNotForWhatWasKept(t *testing.T) {
	const text = "apiVersion: v1\nkind: Pod\nmetadata: &m {name: a, uid: u}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata: *m\n"
	manifests := input.ParsePacked("f", []byte(text), &input.Problems{})
	NewWithT(t).Expect([]string{manifests[0].Text("metadata.uid"), manifests[1].Text("data.uid")}).To(Equal([]string{"", "u"}))
}

func TestACloneOfASecretShowsNoValue(t *testing.T) {
	var problems input.Problems
	m := input.ParseManifests("f", []byte("{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {k: p@ss}}"), &problems)[0]
	m.Document = m.Clone()
	input.NewKinds().Check(m, &problems)
	NewWithT(t).Expect(problems).To(ConsistOf("f:1: data.k: want base64, got a value that is not shown"))
}
