package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	pagePath    = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

// anchorsOf returns the anchors that GitHub gives the headings of a page.
func anchorsOf(page string) []string {
	var anchors []string
	earlier := map[string]int{}
	for _, found := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(link.ReplaceAllString(found[1], "")), "")
		anchor := strings.ReplaceAll(words, " ", "-")
		if earlier[anchor] == 0 {
			anchors = append(anchors, anchor)
		} else {
			anchors = append(anchors, fmt.Sprintf("%s-%d", anchor, earlier[anchor]))
		}
		earlier[anchor]++
	}
	return anchors
}

// linksOf returns the targets of a page's relative links, as paths from the top of the checkout.
func linksOf(name, page string) []string {
	var targets []string
	prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(page, ""), "")
	for _, found := range link.FindAllStringSubmatch(prose, -1) {
		target := found[1]
		switch {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, name+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(name), target))
		}
	}
	return targets
}

// expectTarget checks that a file exists, and has the heading that an anchor after its name asks for.
func expectTarget(t *testing.T, source, target string) {
	t.Helper()
	name, anchor, _ := strings.Cut(target, "#")
	if _, err := fs.Stat(os.DirFS(root), name); err != nil {
		t.Errorf("%s refers to %s, which does not exist", source, name)
	} else if anchor != "" && !slices.Contains(anchorsOf(read(t, name)), anchor) {
		t.Errorf("%s refers to %s, but that page has no such heading", source, target)
	}
}

func TestLinksAndAnchorsAreReadAsGitHubReadsThem(t *testing.T) {
	g := NewWithT(t)
	page := "# The operator's `crds/`\n## Limits\n```sh\n# [a](comment)\n```\n## Limits\n" +
		"[`a`](../b.md#c), [d](#limits), [e](https://example.com), `f[0](g)`\n"
	g.Expect(anchorsOf(page)).To(Equal([]string{"the-operators-crds", "limits", "limits-1"}))
	g.Expect(linksOf("top/sub/a.md", page)).To(Equal([]string{"top/b.md#c", "top/sub/a.md#limits"}))
}

func TestEachLinkResolves(t *testing.T) {
	for _, name := range append(pagesUnder(t, "docs"), "README.md") {
		for _, target := range linksOf(name, read(t, name)) {
			expectTarget(t, name, target)
		}
	}
}

func TestEachPageThatTheCodeNamesExists(t *testing.T) {
	for _, name := range sourceFiles(t) {
		for _, target := range pagePath.FindAllString(read(t, name), -1) {
			expectTarget(t, name, target)
		}
	}
}

func TestTheReadmeListsEachPage(t *testing.T) {
	_, index, _ := strings.Cut(read(t, "README.md"), "\n## Manual\n")
	NewWithT(t).Expect(linksOf("README.md", index)).To(ContainElements(pagesUnder(t, "docs")))
}
