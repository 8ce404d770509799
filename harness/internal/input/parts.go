package input

import (
	"bytes"
	"iter"
	"regexp"
)

// prompt matches a line of a shell session, with or without a command: sh, zsh and PowerShell. A Markdown fence counts as one.
var prompt = regexp.MustCompile(`(?m)\A(?:(?:\([\w.-]+\) )?(?:[$%❯➜]|PS [^>\n]*>|[A-Z]:\\[^>\n]*>|\[?[\w.-]+@[\w.-]+[: ][^\n$#%"']*[$#%])(?:[ \t]*\r?$|[ \t]|(?:kubectl|oc) )|(?:kubectl|oc) get |\x60{3}\w*\r?$)`)

// A part is a stretch of a file that one parser takes: one JSON value, or YAML documents.
type part struct {
	text        []byte
	linesBefore int
	isJSON      bool
	// brokenJSON is the first mistake in a document of a YAML part that begins as JSON does. It may be YAML all the same.
	brokenJSON *jsonMistake
}

// A section is the text between two boundaries, which are the lines that start a YAML document and pasted prompts.
type section struct {
	span
	// marked says that the section starts with "---".
	marked bool
}

// sectionsOf cuts a text before each "---", and around each prompt. The prompts belong to no section.
func sectionsOf(text []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		var current section
		for line := range bytes.Lines(text) {
			next := current.end + len(line)
			marked := isMarker(line, "---")
			// No prompt is indented, which spares most lines the slow pattern.
			if !marked && (line[0] <= ' ' || !prompt.Match(line)) {
				current.end = next
				continue
			}
			if !yield(current) {
				return
			}
			if marked {
				current = section{span: span{current.end, next}, marked: true}
			} else {
				current = section{span: span{next, next}}
			}
		}
		yield(current)
	}
}

// isMarker reports whether a text starts with the marker of a document's start or end.
func isMarker(text []byte, marker string) bool {
	rest, found := bytes.CutPrefix(text, []byte(marker))
	return found && (len(rest) == 0 || rest[0] <= ' ')
}

// partsOf divides a text into JSON and YAML. A section is JSON if it holds nothing but JSON objects and arrays,
// and comments around them. Sections of YAML that follow each other stay together, since they share their anchors.
func partsOf(text []byte) iter.Seq[part] {
	return func(yield func(part) bool) {
		lines := lineCounter{text: text}
		var pending span
		var broken *jsonMistake
		flush := func() bool {
			return pending.start == pending.end ||
				yield(part{text: text[pending.start:pending.end], linesBefore: lines.before(pending.start), brokenJSON: broken})
		}
		for s := range sectionsOf(text) {
			if !s.marked {
				if !flush() {
					return
				}
				pending, broken = span{s.start, s.start}, nil
			}
			body := s.span
			if s.marked {
				body.start += len("---")
			}
			isJSON, mistake := isJSONStream(text, body)
			if !isJSON {
				if broken == nil && mistake != nil {
					broken = mistake
					broken.firstLine = lines.peek(s.start) + 1
					broken.line = lines.peek(mistake.offset) + 1
				}
				pending.end = s.end
				continue
			}
			// The marker goes with the YAML before it, which may be a directive that needs one.
			pending.end = body.start
			if !flush() {
				return
			}
			for value := range jsonValues(text, body) {
				if !yield(part{text: text[value.start:value.end], linesBefore: lines.before(value.start), isJSON: true}) {
					return
				}
			}
			pending, broken = span{s.end, s.end}, nil
		}
		flush()
	}
}

// A lineCounter finds the lines of offsets that do not decrease, in one pass over the text.
type lineCounter struct {
	text          []byte
	offset, lines int
}

// before returns the number of line breaks before an offset, and moves on to it.
func (c *lineCounter) before(offset int) int {
	c.lines = c.peek(offset)
	c.offset = offset
	return c.lines
}

// peek is before that does not move on.
func (c *lineCounter) peek(offset int) int { return c.lines + countLines(c.text[c.offset:offset]) }
