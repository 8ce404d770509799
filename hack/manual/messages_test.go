package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const inconclusivePage = "docs/inconclusive.md"

// minWords is the length from which a string is taken for a message, and not for a joint such as "%s of %s: %w".
const minWords = 3

var (
	firstCell = regexp.MustCompile(`(?m)^\|([^|]*)\|`)
	word      = regexp.MustCompile(`\pL{2,}`)
)

// quotedMessages returns the code spans in the first column of the page's tables.
func quotedMessages(t *testing.T) []string {
	t.Helper()
	var messages []string
	for _, cell := range firstCell.FindAllStringSubmatch(read(t, inconclusivePage), -1) {
		for _, span := range codeSpan.FindAllString(cell[1], -1) {
			messages = append(messages, strings.Trim(span, "`"))
		}
	}
	NewWithT(t).Expect(messages).NotTo(BeEmpty())
	return messages
}

// patternOf matches the strings of the code that have a message's words. Three dots stand for a part with a formatting verb.
func patternOf(message string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(message), `\.\.\.`, `%.+`))
}

// programFiles parses the Go files that are no tests.
func programFiles(t *testing.T, files *token.FileSet) []*ast.File {
	t.Helper()
	var parsed []*ast.File
	for _, name := range sourceFiles(t) {
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(files, name, read(t, name), parser.SkipObjectResolution)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		parsed = append(parsed, file)
	}
	return parsed
}

// stringsIn returns the string literals under a node. A sum of literals is also returned as a whole.
func stringsIn(top ast.Node) []string {
	var texts []string
	for node := range ast.Preorder(top) {
		if text := literal(node); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// literal returns the value of a string literal or of a sum of them, or else "".
func literal(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		// A number cannot be unquoted, and gives "".
		text, _ := strconv.Unquote(node.Value)
		return text
	case *ast.BinaryExpr:
		left, right := literal(node.X), literal(node.Y)
		if left != "" && right != "" {
			return left + right
		}
	}
	return ""
}

// raisesDoubt reports whether a node is a call that makes a run inconclusive.
func raisesDoubt(node ast.Node) bool {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return false
	}
	names := []string{"doubt", "Doubt", "GaveUp", "Blame"}
	switch function := call.Fun.(type) {
	case *ast.Ident:
		return slices.Contains(names, function.Name)
	case *ast.SelectorExpr:
		qualifier, isName := function.X.(*ast.Ident)
		return slices.Contains(names, function.Sel.Name) || isName && qualifier.Name == "doubt"
	}
	return false
}

func TestEachQuotedMessageIsInTheCode(t *testing.T) {
	var texts []string
	for _, file := range programFiles(t, token.NewFileSet()) {
		texts = append(texts, stringsIn(file)...)
	}
	for _, message := range quotedMessages(t) {
		if !slices.ContainsFunc(texts, patternOf(message).MatchString) {
			t.Errorf("%s quotes %q, which the code does not say", inconclusivePage, message)
		}
	}
}

// This sees the doubts whose words stand in the call that raises them, which most do.
func TestEachDoubtIsExplained(t *testing.T) {
	var patterns []*regexp.Regexp
	for _, message := range quotedMessages(t) {
		patterns = append(patterns, patternOf(message))
	}
	isMessage := func(text string) bool { return len(word.FindAllString(text, -1)) >= minWords }
	isQuoted := func(text string) bool {
		return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
	}
	files, doubts := token.NewFileSet(), 0
	for _, file := range programFiles(t, files) {
		for node := range ast.Preorder(file) {
			if !raisesDoubt(node) || !slices.ContainsFunc(stringsIn(node), isMessage) {
				continue
			}
			doubts++
			if !slices.ContainsFunc(stringsIn(node), isQuoted) {
				t.Errorf("%s: %s does not explain %q", files.Position(node.Pos()), inconclusivePage, stringsIn(node))
			}
		}
	}
	NewWithT(t).Expect(doubts).NotTo(BeZero())
}
