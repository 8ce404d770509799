package reports

import (
	"regexp"
	"strings"

	"github.com/rolldrill/rolldrill/harness/result"
)

// Text from a trace reaches Markdown only through the functions of this file. A backslash would not keep a forge
// from making a link or a mention, so whatever is not a plain word is written as code.

var (
	backticks = regexp.MustCompile("`+")
	// proseWord keeps the two halves of a mask together.
	proseWord = regexp.MustCompile(`(?:\[masked |\S)+`)
	// punctuated splits a word from the punctuation around it, which means nothing in Markdown.
	punctuated = regexp.MustCompile(`^(\(?)(.*?)((?:'s?)?\)?[,.:;]?)$`)
	// plainWord allows dots only before digits, as in a version, since a name such as example.com may become a link.
	plainWord = regexp.MustCompile(`^[\pL\d]+(?:['-][\pL\d]+|\.\d+)*$`)
	// linkedWord matches the plain words that forges link all the same: commits, tickets and addresses.
	linkedWord = regexp.MustCompile(`^(?:[0-9a-fA-F]{7,}|[A-Za-z]*[A-Z]-\d+|(?i:gh-\d+|www\..*)|\d+(?:\.\d+){3})$`)
	listMarker = regexp.MustCompile(`^\d+\)?\.?$`)
)

// prose writes text on one line, with its plain words as they are and the others as code.
func prose(text string) string {
	words := proseWord.FindAllString(oneLine(text), -1)
	for i, word := range words {
		parts := punctuated.FindStringSubmatch(word)
		before, core, after := parts[1], parts[2], parts[3]
		switch {
		case core == "", i == 0 && after != "" && listMarker.MatchString(word):
			words[i] = inlineCode(word)
		case !plainWord.MatchString(core) || linkedWord.MatchString(core):
			words[i] = before + inlineCode(core) + after
		}
	}
	return strings.Join(words, " ")
}

// inlineCode writes text as code, on one line.
func inlineCode(text string) string {
	text = oneLine(text)
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// codeBlock writes text as it is, with an indent before each line.
func codeBlock(indent, language, text string) string {
	fence := fenceFor(text, 3)
	text = fence + language + "\n" + strings.TrimRight(result.Plain(text), "\n") + "\n" + fence
	return indent + strings.ReplaceAll(text, "\n", "\n"+indent) + "\n"
}

// fenceFor returns a row of at least minLength backticks that is longer than any such row in text.
func fenceFor(text string, minLength int) string {
	length := minLength
	for _, row := range backticks.FindAllString(text, -1) {
		length = max(length, len(row)+1)
	}
	return strings.Repeat("`", length)
}

// tableRow takes cells that are Markdown already. A bar would end its cell even within code, so a broken bar stands for it.
func tableRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", "¦") + " |"
	}
	return row + "\n"
}

func tableHead(cells ...string) string {
	return tableRow(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

// clip cuts a text that is longer than so many bytes.
func clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "..."
}

// within joins as many parts as fit into so many bytes. It cuts only between two parts, so it never leaves a code block open.
func within(budget int, parts []string) string {
	var out strings.Builder
	for _, part := range parts {
		if out.Len()+len(part) > budget {
			return out.String() + "\nThe rest is in report.html.\n"
		}
		out.WriteString(part)
	}
	return out.String()
}
