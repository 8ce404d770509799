package freetext

import (
	"bytes"
	"encoding/json"
	"html"
	"regexp"
	"strings"
)

// A form says how a value stands in its text.
type form int

const (
	// setting is the value of a variable, of an annotation, or of a key in a file.
	setting form = iota
	// field is the value of any other field of an object, such as an argument of a command.
	field
	// prose is a part of a comment, or of a line that assigns nothing, such as one of a script.
	prose
)

// A value is a part of a text that has no structure but its spaces.
type value struct {
	// name is the nearest one: that of the key in a file, of the variable or of the field.
	name, text string
	form       form
	// inSetting says that the whole text is a setting, as a config file or the value of a variable is.
	inSetting bool
}

// A rewriter returns the text that takes the place of a value.
type rewriter func(value) string

const (
	keyPattern    = `[\w./@-]+`
	quotedPattern = `"(?:[^"\\]|\\.)*"|'[^']*'`
)

var (
	fileName = regexp.MustCompile(`\.(?:conf|cnf|cfg|ini|env|properties|toml|ya?ml|sh|sql)$`)
	// spacedAssignment matches a config file of one line. A password may well have an equals sign, but hardly between spaces.
	spacedAssignment = regexp.MustCompile(`^` + keyPattern + ` = `)

	jsonToken = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(\s*:)?|-?\d[\d.eE+-]*`)

	xmlDocument = regexp.MustCompile(`(?s)^<[\w?!].*(?:</[\w:.-]+\s*>|/>|-->)$`)
	// xmlToken has a group for each of a comment, CDATA section or declaration, a tag, and the text between tags.
	xmlToken     = regexp.MustCompile(`(?s)(<!--.*?-->|<!\[CDATA\[.*?\]\]>|<![A-Z][^<>\[]*[>\[])|<(/?[\w?][\w:.-]*)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*\s*[/?]?)>|(<|[^<]+)`)
	xmlSection   = regexp.MustCompile(`(?s)^(<!--|<!\[CDATA\[|<!)(.*?)(-->|\]\]>|[>\[])$`)
	xmlAttribute = regexp.MustCompile(`([\w:.-]+)(\s*=\s*["'])([^"]*"|[^']*')`)

	commentLine = regexp.MustCompile(`^(\s*(?:#+|//+|;+|--\s))(.*)$`)
	sectionLine = regexp.MustCompile(`^\s*\[\[?[\w .:"-]+\]\]?\s*$`)
	// keyLine has groups for all before the value, for the key, for the separator, and for the value.
	keyLine = regexp.MustCompile(`^(\s*(?:- +)*(?:export +)?["']?(` + keyPattern + `)["']?\s*(=|:(?:\s|$))\s*)(.*)$`)
	// base64Line matches a full line of base 64, which the next line may go on with.
	base64Line = regexp.MustCompile(`^\s*[\w+/-]{16,}$`)
	// opensBlock matches a value that the next lines go on with.
	opensBlock = regexp.MustCompile(`^(?:[|>][\d+-]*|\[|"""|''')?\s*$|\\$`)
	// token matches a quoted string or a bare word, and in its second group what shows that it is a key.
	token = regexp.MustCompile(`(` + quotedPattern + `|(?:\\.|[^\s"'(){}\[\],;=])+)(=[^\s=]|\s+=\s*[^\s=]|:\s)?`)
)

// rewrite replaces each value in a text, and keeps the text's structure. It knows JSON, XML, and files made of lines.
func rewrite(v value, with rewriter) string {
	trimmed := strings.TrimSpace(v.text)
	switch {
	case trimmed == "":
		return v.text
	case isSuspect(v.name) && !strings.Contains(trimmed, "\n") && trimmed[0] != '{':
		// A credential may happen to look like a line of a file.
		return with(v)
	case strings.ContainsAny(trimmed[:1], "{[") && json.Valid([]byte(trimmed)):
		return rewriteJSON(v, with)
	case xmlDocument.MatchString(trimmed):
		return rewriteXML(v, with)
	case strings.Contains(v.text, "\n") || fileName.MatchString(v.name) || spacedAssignment.MatchString(trimmed):
		return rewriteLines(v, with)
	}
	return with(v)
}

// rewriteKey leaves a key that reads like a name. Anything else in a key's place may be a token, or a line of base 64.
func rewriteKey(key string, with rewriter) string {
	if isName(key) {
		return key
	}
	return with(value{text: key, form: prose})
}

func rewriteJSON(document value, with rewriter) string {
	key, entryName := document.name, ""
	return replaceMatches(jsonToken, document.text, func(match []string) string {
		text := match[0]
		if match[1] != "" {
			// The document is valid.
			_ = json.Unmarshal([]byte(match[1]), &text)
		}
		var rewritten string
		switch {
		case match[2] != "":
			key, rewritten = text, rewriteKey(text, with)
		case key == "value" && entryName != "":
			rewritten = rewrite(value{name: entryName, text: text}, with)
		default:
			rewritten = rewrite(value{name: key, text: text, form: document.form}, with)
		}
		if match[2] == "" && key == "name" {
			entryName = text
		} else if match[2] == "" {
			entryName = ""
		}
		if rewritten == text {
			return match[0]
		}
		return quoteJSON(rewritten) + match[2]
	})
}

func quoteJSON(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	// A string always encodes.
	_ = encoder.Encode(text)
	return strings.TrimSuffix(quoted.String(), "\n")
}

// rewriteXML takes an element or an attribute called name for the key of the values that follow it, as Hadoop's files have it.
func rewriteXML(document value, with rewriter) string {
	var element, property string
	rewriteText := func(holder, escaped string) string {
		text := html.UnescapeString(escaped)
		v := value{name: holder, text: text}
		if holder == "value" && property != "" {
			v.name = property
		}
		var rewritten string
		if holder == "name" && isName(text) {
			property, rewritten = strings.TrimSpace(text), text
		} else {
			rewritten = rewriteWordsOrDocument(v, with)
		}
		if rewritten == text {
			return escaped
		}
		return html.EscapeString(rewritten)
	}
	return replaceMatches(xmlToken, document.text, func(match []string) string {
		if section := xmlSection.FindStringSubmatch(match[1]); section != nil {
			return section[1] + with(value{text: section[2], form: prose}) + section[3]
		}
		if match[2] == "" {
			return rewriteText(element, match[0])
		}
		if match[2] == "?xml" {
			return match[0]
		}
		element = match[2]
		attributes := replaceMatches(xmlAttribute, match[3], func(attribute []string) string {
			text, quote := attribute[3][:len(attribute[3])-1], attribute[3][len(attribute[3])-1:]
			return attribute[1] + attribute[2] + rewriteText(attribute[1], text) + quote
		})
		return "<" + element + attributes + ">"
	})
}

// rewriteWordsOrDocument is rewrite for the text of an element, whose line breaks may be only those around it.
func rewriteWordsOrDocument(v value, with rewriter) string {
	whole := v.text
	v.text = strings.TrimSpace(whole)
	return strings.Replace(whole, v.text, rewrite(v, with), 1)
}

// rewriteLines reads properties, INI, TOML, YAML and scripts by what they have in common, so a malformed file is read as well as any.
func rewriteLines(file value, with rewriter) string {
	var out strings.Builder
	// name is that of the value which a line with no key belongs to, and entryName what the last line has given as a name.
	name, entryName := file.name, ""
	lineBefore := ""
	for whole := range strings.Lines(file.text) {
		line := strings.TrimRight(whole, "\r\n")
		comment, assignment := commentLine.FindStringSubmatch(line), keyLine.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "#!"):
			out.WriteString(with(value{text: line, form: prose}))
		case comment != nil && keyLine.MatchString(comment[2]):
			out.WriteString(comment[1] + rewriteLines(value{text: comment[2]}, func(v value) string {
				v.form = prose
				return with(v)
			}))
		case comment != nil:
			out.WriteString(comment[1] + with(value{text: comment[2], form: prose}))
		case sectionLine.MatchString(line) && isName(line):
			out.WriteString(line)
		case assignment != nil && isAssignment(assignment[2], assignment[3], assignment[4], lineBefore):
			key, text := assignment[2], assignment[4]
			if key == "value" && entryName != "" {
				key = entryName
			}
			out.WriteString(assignment[1] + rewriteAssigned(key, text, assignment[3] == "=", with))
			name, entryName = file.name, ""
			if key == "name" {
				entryName = strings.Trim(text, `"' `)
			}
			if opensBlock.MatchString(text) {
				name = key
			}
		default:
			out.WriteString(rewriteTokens(value{name: name, text: line, form: prose}, with))
		}
		out.WriteString(whole[len(line):])
		lineBefore = line
	}
	return out.String()
}

// isAssignment tells a key with its value from the last line of something in base 64, which ends in padding.
func isAssignment(key, separator, text, lineBefore string) bool {
	mayBePadding := separator == "=" && strings.Trim(text, "=") == ""
	switch {
	case !isName(key):
		return false
	case !mayBePadding:
		return true
	case text != "" || base64Line.MatchString(lineBefore):
		return false
	}
	return !isMixedCase(key) || strings.ContainsAny(key, "._")
}

// rewriteAssigned rewrites what follows a key on its line. If the file may be TOML, in which no word stands bare,
// what takes the place of a number is quoted.
func rewriteAssigned(key, text string, mayBeTOML bool, with rewriter) string {
	if text == "" || strings.ContainsAny(text[:1], `"'{[`) {
		return rewriteTokens(value{name: key, text: text}, with)
	}
	text, comment, hasComment := strings.Cut(text, " #")
	rewritten := with(value{name: key, text: text})
	if mayBeTOML && rewritten != text && strings.Trim(text, "0123456789._ ") == "" {
		rewritten = `"` + strings.TrimSpace(rewritten) + `"`
	}
	if hasComment {
		rewritten += " #" + with(value{text: comment, form: prose})
	}
	return rewritten
}

// rewriteTokens rewrites a line that is held together by quotes, brackets and commas. Any of its tokens may be a key.
func rewriteTokens(line value, with rewriter) string {
	var out strings.Builder
	// next is what the next token is, but for its text.
	rest, next := line.text, line
	for {
		at := token.FindStringSubmatchIndex(rest)
		if at == nil {
			return out.String() + rest
		}
		start, end, isKey := at[2], at[3], at[4] >= 0
		if strings.ContainsAny(rest[start:start+1], `"'`) {
			start, end = start+1, end-1
		} else if rest[end-1] == ':' && end-1 > start && strings.HasPrefix(rest[end:], " ") {
			end, isKey = end-1, true
		}
		text := rest[start:end]
		out.WriteString(rest[:start])
		if isKey && isKeyInLine(text) {
			out.WriteString(text)
			next = value{name: text}
		} else {
			if text == "#" {
				line = value{form: prose}
			}
			next.text = text
			out.WriteString(with(next))
			next = line
			if isSuspect(text) && isName(text) {
				// Some files put only a space between a key and its value.
				next.name = text
			}
		}
		out.WriteString(rest[end:at[3]])
		rest = rest[at[3]:]
	}
}

// isKeyInLine reports whether a token before an equals sign or a colon is a key. A short flag may have its value joined to it.
func isKeyInLine(text string) bool {
	isShortFlag := strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") && !strings.HasPrefix(text, "-D")
	return isName(text) && !isNumber(text) && !isShortFlag && !strings.ContainsAny(text, " :")
}

// replaceMatches is ReplaceAllStringFunc for a function that takes the groups of each match.
func replaceMatches(pattern *regexp.Regexp, text string, replace func(match []string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		match := make([]string, len(at)/2)
		for i := range match {
			if at[2*i] >= 0 {
				match[i] = text[at[2*i]:at[2*i+1]]
			}
		}
		out.WriteString(text[done:at[0]] + replace(match))
		done = at[1]
	}
	return out.String() + text[done:]
}
