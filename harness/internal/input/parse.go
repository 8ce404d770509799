package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)

// Parse returns the file's documents, less empty and broken ones.
func Parse(file string, data []byte, problems *Problems) []*Document {
	return newParser(file, NewBudget(), problems).spendAndParse(data)
}

// ParseOne is Parse for a file that must hold exactly one mapping. It returns nil otherwise.
func ParseOne(file string, data []byte, problems *Problems) *Document {
	before := len(*problems)
	documents := Parse(file, data, problems)
	switch {
	case len(documents) > 1:
		problems.Add(documents[1].Place(""), "a second YAML document; this file takes one")
	case len(documents) == 1 && documents[0].Root.Kind != yaml.MappingNode:
		problems.Add(documents[0].Place(""), "want a mapping, got "+documents[0].describe(documents[0].Root))
	case len(documents) == 1:
		return documents[0]
	case len(*problems) == before:
		problems.Add(file+":1", "the file is empty")
	}
	return nil
}

// A parser reads one file.
type parser struct {
	file     string
	budget   *Budget
	problems *Problems
	// copied is what anchors and aliases have added so far. Its marks are nodes.
	copied   size
	comments int
	// refusesAliases makes any alias a failure.
	refusesAliases bool
	// failed says that nothing more is to be read. pastLimit is set as well, if a limit is the reason.
	failed    bool
	pastLimit error
}

func newParser(file string, budget *Budget, problems *Problems) *parser {
	return &parser{file: file, budget: budget, problems: problems}
}

// at returns the place of a line. Line 0 stands for the whole file.
func (p *parser) at(line int) string {
	if line == 0 {
		return p.file
	}
	return p.file + ":" + strconv.Itoa(line)
}

// fail reports a mistake after which the file cannot be read on.
func (p *parser) fail(line int, err error) {
	p.problems.Add(p.at(line), err.Error())
	p.failed = true
	if _, isLimit := errors.AsType[limitError](err); isLimit {
		p.pastLimit = fmt.Errorf("%s: %w", p.at(line), err)
	}
}

// passes fails if there is an error, and reports whether there was none.
func (p *parser) passes(line int, err error) bool {
	if err != nil {
		p.fail(line, err)
	}
	return err == nil
}

// spendAndParse returns all documents of data that has not been counted yet.
func (p *parser) spendAndParse(data []byte) (documents []*Document) {
	if !p.passes(0, p.budget.spend(sizeOf(data))) {
		return nil
	}
	for part := range p.parts(data) {
		documents = slices.AppendSeq(documents, p.documents(part))
	}
	return documents
}

// parts returns the parts of a file, until one of them fails.
func (p *parser) parts(data []byte) iter.Seq[part] {
	text, line, err := toText(data)
	if !p.passes(line, err) {
		text = nil
	}
	return func(yield func(part) bool) {
		for part := range partsOf(text) {
			if p.failed || !yield(part) {
				return
			}
		}
	}
}

// documents parses a part one document at a time.
func (p *parser) documents(part part) iter.Seq[*Document] {
	return func(yield func(*Document) bool) {
		if part.isJSON {
			if root := p.jsonTree(part, 0); root != nil {
				yield(&Document{File: p.file, Root: root})
			}
			return
		}
		if line, err := checkDocumentSizes(part); err != nil {
			// A large JSON List with a mistake in it comes here, and the mistake is what its author has to know of.
			if broken := part.brokenJSON; broken != nil && broken.firstLine == line {
				p.problems.Add(p.at(broken.line), "not valid JSON: "+broken.message)
			}
			p.fail(line, err)
			return
		}
		decoder := yaml.NewDecoder(bytes.NewReader(part.text))
		for {
			root := p.yamlTree(decoder, part, 0)
			if root == nil || !isNull(root) && !yield(&Document{File: p.file, Root: root}) {
				return
			}
		}
	}
}

// checkDocumentSizes returns the line and the error of the first document that is too large to be parsed at once.
func checkDocumentSizes(part part) (line int, err error) {
	for s := range sectionsOf(part.text) {
		if err := treeLimit.check("the document", sizeOf(part.text[s.start:s.end])); err != nil {
			return part.linesBefore + countLines(part.text[:s.start]) + 1, err
		}
	}
	return 0, nil
}

// jsonTree parses a JSON value that lies at some depth in its document. It returns nil if that fails.
func (p *parser) jsonTree(part part, depth int) *yaml.Node {
	line := part.linesBefore + 1
	if !p.passes(line, treeLimit.check("the document", sizeOf(part.text))) {
		return nil
	}
	root, err := jsonNodes(part.text)
	if !p.passes(line, err) {
		return nil
	}
	return p.finish(root, part.linesBefore, depth)
}

// yamlTree parses the next document of a decoder, which is reading the part. It returns nil at the end, and if that fails.
func (p *parser) yamlTree(decoder *yaml.Decoder, part part, depth int) *yaml.Node {
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		p.failOnSyntax(part, err)
		return nil
	}
	p.comments += countComments(&document)
	if p.comments > maxComments {
		p.fail(0, limitError("the file is over the limit of 1 million lines of comment"))
		return nil
	}
	return p.finish(document.Content[0], part.linesBefore, depth)
}

// finish gives new nodes their lines in the file, and expands them. It returns nil if that fails.
func (p *parser) finish(root *yaml.Node, linesBefore, depth int) *yaml.Node {
	moveDown(root, linesBefore)
	root = p.expandInPlace(root, depth)
	if p.failed {
		return nil
	}
	return root
}

// failOnSyntax moves the line number, which the YAML library gives only in its message, to the place.
// If the document begins as JSON does, and reads further as JSON, it was meant to be JSON.
func (p *parser) failOnSyntax(part part, err error) {
	line, message := 0, strings.TrimPrefix(err.Error(), "yaml: ")
	if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = m[2] + unseenCause(part.text, line)
	}
	if line > 0 || part.linesBefore > 0 {
		line = part.linesBefore + max(line, 1)
	}
	if broken := part.brokenJSON; broken != nil && broken.firstLine <= max(line, 1) && line <= broken.line {
		p.fail(broken.line, errors.New("not valid JSON: "+broken.message))
		return
	}
	p.fail(line, errors.New("not valid YAML: "+message))
}

// unseenCause names a character that looks like a space and is none, if it stands on the line of a syntax error or beside it.
func unseenCause(text []byte, errorLine int) string {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch {
		case number < errorLine-1:
		case number > errorLine+1:
			return ""
		case bytes.Contains(line, []byte("\u00a0")):
			return " (there is a no-break space on or next to this line)"
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			return " (a tab indents this line or one next to it; YAML takes only spaces)"
		}
	}
	return ""
}

func moveDown(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		moveDown(child, lines)
	}
}

func countComments(node *yaml.Node) (lines int) {
	for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
		if comment != "" {
			lines += 1 + strings.Count(comment, "\n")
		}
	}
	for _, child := range node.Content {
		lines += countComments(child)
	}
	return lines
}
