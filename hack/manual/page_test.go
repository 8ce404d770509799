// Package manual tests the README and the pages under docs against the program that they describe.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// root is the top of the checkout.
const root = "../.."

// notRun starts a block of commands that needs something of the reader's own, such as a cluster.
const notRun = "# Not run"

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	exitStatus  = regexp.MustCompile(`exits\s+with\s+status\s+(\d)`)
)

// A block is a fenced block of Markdown.
type block struct {
	language, text string
	line           int
	// after is the prose that follows, up to the next block.
	after string
}

// An example is a block of shell commands, with what the page says of their outcome.
type example struct {
	commands string
	line     int
	status   int
	// output is "" if the page shows none.
	output string
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(os.DirFS(root), name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

// sourceFiles lists the files of the checkout, without its history and what building and running leave in it.
func sourceFiles(t *testing.T) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		ignored := slices.Contains([]string{".git", "bin", "dist", "rolldrill-out"}, name)
		switch {
		case err != nil:
			return err
		case ignored && entry.IsDir():
			return fs.SkipDir
		case !ignored && entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return names
}

// pagesUnder lists the Markdown files under a folder.
func pagesUnder(t *testing.T, dir string) []string {
	t.Helper()
	pages := slices.DeleteFunc(sourceFiles(t), func(name string) bool { return !strings.HasPrefix(name, dir+"/") || path.Ext(name) != ".md" })
	NewWithT(t).Expect(pages).NotTo(BeEmpty())
	return pages
}

func blocksOf(page string) []block {
	var blocks []block
	found := fencedBlock.FindAllStringSubmatchIndex(page, -1)
	for i, at := range found {
		next := len(page)
		if i+1 < len(found) {
			next = found[i+1][0]
		}
		blocks = append(blocks, block{
			language: page[at[2]:at[3]], text: page[at[4]:at[5]], line: 1 + strings.Count(page[:at[0]], "\n"), after: page[at[1]:next],
		})
	}
	return blocks
}

// examplesOf returns the sh blocks of a page that are to be run. The paragraph after one gives its exit status
// in the words "exits with status N", unless that is 0. If the next block is of the language text, it is the output.
func examplesOf(page string) []example {
	var examples []example
	blocks := blocksOf(page)
	for i, b := range blocks {
		if !b.isRun() {
			continue
		}
		e := example{commands: b.text, line: b.line}
		paragraph, _, _ := strings.Cut(strings.TrimSpace(b.after), "\n\n")
		if said := exitStatus.FindStringSubmatch(paragraph); said != nil {
			// The pattern matches only a digit.
			e.status, _ = strconv.Atoi(said[1])
		}
		if i+1 < len(blocks) && blocks[i+1].language == "text" {
			e.output = blocks[i+1].text
		}
		examples = append(examples, e)
	}
	return examples
}

func (b block) isRun() bool { return b.language == "sh" && !strings.HasPrefix(b.text, notRun) }

// shows reports whether a page's text stands for an output. A line of three dots stands for any number of lines,
// and three dots within a line for any part of that line. All else must be equal.
func shows(shown, output string) bool {
	pattern := `\A`
	for line := range strings.Lines(shown) {
		if strings.TrimSpace(line) == "..." {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		}
	}
	return regexp.MustCompile(pattern + `\s*\z`).MatchString(output)
}

func TestExamplesAreReadFromMarkdown(t *testing.T) {
	page := strings.ReplaceAll(`# Title
~~~sh
first
~~~

It exits with
status 3.

~~~text
printed
~~~
~~~sh
# Not run: it needs a cluster.
kubectl get pods
~~~
~~~sh
second
~~~

It is silent.

Another command exits with status 1.
`, "~~~", "```")
	NewWithT(t).Expect(examplesOf(page)).To(Equal([]example{
		{commands: "first\n", line: 2, status: 3, output: "printed\n"},
		{commands: "second\n", line: 16},
	}))
}

func TestOnlyDotsStandForWhatIsLeftOut(t *testing.T) {
	const output = "GO (3 s)\ntwo\nthree\n"
	for shown, want := range map[string]bool{
		output:                     true,
		"GO (... s)\n...\n":        true,
		"...\ntwo\n  ...\nthree\n": true,
		"GO (3 s)\ntwo\n":          false,
		"two\nthree\n":             false,
		"GO ...\nthree\n":          false,
		"...\nthree\n...\ntwo\n":   false,
		"GO (. s)\n...\n":          false,
	} {
		NewWithT(t).Expect(shows(shown, output)).To(Equal(want), shown)
	}
}

// A block in another language would escape the test that runs the commands, and so would output that follows no command.
func TestEachBlockOfTheTasksIsOfAKindThatIsChecked(t *testing.T) {
	for _, name := range append(pagesUnder(t, "docs/tasks"), "README.md") {
		var previous block
		for _, b := range blocksOf(read(t, name)) {
			isOutput := b.language == "text" && previous.isRun()
			if !isOutput && !slices.Contains([]string{"sh", "yaml", "go"}, b.language) {
				t.Errorf("%s:%d: want a block of sh, yaml or go, or the text that the block before it prints", name, b.line)
			}
			previous = b
		}
	}
}

func TestTheExampleFilesAreShownAsTheyAre(t *testing.T) {
	shown := 0
	for _, name := range pagesUnder(t, "docs") {
		for _, b := range blocksOf(read(t, name)) {
			first, rest, _ := strings.Cut(b.text, "\n")
			if strings.HasPrefix(first, "# docs/examples/") {
				shown++
				NewWithT(t).Expect(rest).To(Equal(read(t, strings.TrimPrefix(first, "# "))), "%s:%d", name, b.line)
			}
		}
	}
	NewWithT(t).Expect(shown).NotTo(BeZero())
}
