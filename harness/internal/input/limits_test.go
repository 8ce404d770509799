package input_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/input"
)

// aliased returns a ConfigMap with an anchor for a value, and a list that has an item a number of times. VALUE stands for 100 kB.
func aliased(value, item string, times int) string {
	value = strings.Replace(value, "VALUE", strings.Repeat("x", 100_000), 1)
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\nx: &a " + value + "\ny: [" + strings.Repeat(item+", ", times) + "]\n"
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestInputPastALimitIsRefusedBeforeItTakesMemory(t *testing.T) {
	const ofAliases = "f:5: what aliases expand to is over the limit of 64 MiB"
	manyValues := "[" + strings.Repeat("0,", 1_000_000) + "0]"
	for name, c := range map[string]struct{ text, want string }{
		"aliases of a string":  {aliased("VALUE", "*a", 60_000), ofAliases},
		"aliased keys":         {aliased("VALUE", "{*a : 1}", 10_000), ofAliases},
		"merge keys":           {aliased("{k: VALUE}", "{<<: *a}", 10_000), ofAliases},
		"aliases of a tag":     {aliased("!VALUE v", "*a", 10_000), ofAliases},
		"aliases of a comment": {aliased("[v, # VALUE\n w]", "*a", 10_000), "f:6: what aliases expand to is over the limit of 64 MiB"},
		"many documents":       {strings.Repeat("---\n"+aliased("VALUE", "*a", 400), 2), "f:12: what aliases expand to is over the limit of 64 MiB"},
		"a large YAML value":   {configMap + "---\na: " + manyValues, "f:8: the document is over the limit of 1 million entries"},
		"a large JSON value":   {"\n{\"a\": " + manyValues + "}", "f:2: the document is over the limit of 1 million entries"},
		"a large item":         {"kind: List\nitems:\n- " + manyValues, "f:3: the item is over the limit of 1 million entries"},
		"a large broken List":  {"{\"items\":\n" + manyValues + "\nx", "f:3: not valid JSON"},
		"a large file":         {strings.Repeat("- 1\n", 20_000_001), "f: the input is over the limit of 20 million entries"},
	} {
		t.Run(name, func(t *testing.T) {
			var problems input.Problems
			data := []byte(c.text)
			allocated := allocatedBy(func() { input.ParsePacked("f", data, &problems) })
			NewWithT(t).Expect(problems).To(ContainElement(HavePrefix(c.want)))
			NewWithT(t).Expect(allocated).To(BeNumerically("<", 400<<20))
			NewWithT(t).Expect(input.NewBudget().CheckLimits("f", data)).To(MatchError(ContainSubstring("over the limit")))
		})
	}
}

func TestCheckLimitsLeavesOtherMistakesToTheOtherReader(t *testing.T) {
	for _, text := range []string{"a: 1\na: 2\n", "a: [", "\x00\xff", aliased("VALUE", "*a", 100)} {
		NewWithT(t).Expect(input.NewBudget().CheckLimits("f", []byte(text))).To(Succeed())
	}
}

func TestAListMayBeLargerThanADocument(t *testing.T) {
	commas := strings.Repeat(",", 300_000)
	const yamlItem = "- {metadata: {name: a}, data: %s, binaryData: {k: %q}}\n"
	jsonItem := fmt.Sprintf(`{"metadata": {"name": "a"}, "data": {"k": "v"}, "x": %q}`, commas)
	for _, text := range []string{
		"apiVersion: v1\nkind: ConfigMapList\nitems:\n" + fmt.Sprintf(yamlItem, "&d {k: v}", commas) + strings.Repeat(fmt.Sprintf(yamlItem, "*d", commas), 3),
		`{"items": [` + strings.Repeat(jsonItem+",", 3) + jsonItem + `], "apiVersion": "v1", "kind": "ConfigMapList"}`,
	} {
		var problems input.Problems
		manifests := input.ParsePacked("f", []byte(text), &problems)
		NewWithT(t).Expect(problems).To(BeEmpty())
		NewWithT(t).Expect(manifests).To(HaveLen(4))
		NewWithT(t).Expect(manifests[3].Text("data.k")).To(Equal("v"))
	}
}

func TestFilesShareABudget(t *testing.T) {
	for text, want := range map[string]string{
		configMap + "# " + strings.Repeat(",", 600_000): `here: cannot read "b.yaml": the input is over the limit of 1 million entries`,
		aliased("VALUE", "*a", 400):                     "b.yaml:5: the input, with what its aliases expand to, is over the limit of 64 MiB",
	} {
		var problems input.Problems
		files := fstest.MapFS{"a.yaml": {Data: []byte(text)}, "b.yaml": {Data: []byte(text)}}
		budget := input.NewBudget()
		NewWithT(t).Expect(budget.ReadManifests(files, "a.yaml", "here", &problems)).To(HaveLen(1))
		NewWithT(t).Expect(budget.ReadManifests(files, "b.yaml", "here", &problems)).To(BeEmpty())
		NewWithT(t).Expect(problems).To(ConsistOf(want))
	}
}

// endless is a file system whose files never end.
type endless struct{ fs.File }

func (endless) Open(string) (fs.File, error) {
	file, err := fstest.MapFS{"f": {}}.Open("f")
	return endless{file}, err
}

func (endless) Read(buffer []byte) (int, error) { return copy(buffer, "a: b\na: b\na: b\n"), nil }

func TestAFileIsNotReadPastTheLimit(t *testing.T) {
	g := NewWithT(t)
	_, err := input.ReadFile(endless{}, "f")
	g.Expect(err).To(MatchError("the input is over the limit of 1 million entries"))

	sparse := filepath.Join(t.TempDir(), "f")
	g.Expect(os.WriteFile(sparse, nil, 0o644)).To(Succeed())
	g.Expect(os.Truncate(sparse, 1<<30)).To(Succeed())
	var problems input.Problems
	g.Expect(allocatedBy(func() { input.ReadManifests(input.Host, sparse, "here", &problems) })).To(BeNumerically("<", 1<<20))
	g.Expect(problems).To(ConsistOf(HaveSuffix("the input is over the limit of 384 MiB")))
}
