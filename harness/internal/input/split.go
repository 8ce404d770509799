package input

import (
	"bytes"
	"crypto/rand"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The YAML library builds the nodes of a whole document at once, and kubectl prints a fleet as one List.
// So the items are cut out of the text and parsed one by one. Where to cut is a guess, which the library then confirms:
//
//   - The text is parsed with a random marker in place of each list's items. The marker must turn up as the only item
//     of a document that is a List. So the cut began at the start of the items, and not inside a string or another field.
//   - Each piece must parse as one sequence. So no cut fell inside quotes or brackets. A plain or block scalar
//     cannot reach over a cut, since its lines are indented further than the dash of its item.
//   - There must be no alias, no directive and no unusual line break, by which one piece could affect another.
//
// If anything fails, or the YAML has any mistake, the caller parses the text whole.

// A piece is the text of one item, or of several if a cut was missed.
type piece struct {
	text        []byte
	linesBefore int
	isJSON      bool
}

// parseItemByItem is ParsePacked for normalized text with Lists in it. If it returns false, it has reported nothing.
func parseItemByItem(file string, text []byte, problems *Problems) ([]Manifest, bool) {
	lists := findLists(text)
	if lists == nil || !hasOnlyPlainLines(text) {
		return nil, false
	}
	outline, pieces := cutOut(text, lists)
	var manifests []Manifest
	var ofYAML, ofObjects Problems
	// With no budget, an alias is a mistake.
	e := expander{problems: &ofYAML}
	for d := range e.documents(file, outline, 0) {
		marker := d.Text("items[0]")
		if pieces[marker] == nil {
			manifests = append(manifests, packedManifestsOf([]*Document{d}, &ofObjects)...)
			continue
		}
		items, isList := d.listItems()
		if !isList || len(items) != 1 {
			return nil, false
		}
		for _, p := range pieces[marker] {
			sequence := p.parse(file)
			if sequence == nil {
				return nil, false
			}
			d.Find("items").Content = sequence.Content
			manifests = append(manifests, packedManifestsOf([]*Document{d}, &ofObjects)...)
		}
		delete(pieces, marker)
	}
	if ofYAML != nil || len(pieces) > 0 {
		return nil, false
	}
	problems.addAll(ofObjects)
	return manifests, true
}

// hasOnlyPlainLines reports whether a text has no directive, and no line break that YAML counts besides LF and CRLF.
func hasOnlyPlainLines(text []byte) bool {
	hasLoneCR := bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n"))
	hasOther := slices.ContainsFunc([]string{"\n%", "\u0085", "\u2028", "\u2029"}, func(s string) bool { return bytes.Contains(text, []byte(s)) })
	return !hasLoneCR && !hasOther && !bytes.HasPrefix(text, []byte("%"))
}

// cutOut returns a text with a marker in place of each list's items, and the pieces for each marker. Lines keep their numbers.
func cutOut(text []byte, lists []listText) (outline []byte, pieces map[string][]piece) {
	pieces = map[string][]piece{}
	var copied, counted, lines int
	for _, list := range lists {
		marker := "items" + rand.Text()
		breaks := bytes.Repeat([]byte("\n"), countLines(text[list.start:list.end]))
		outline = append(outline, slices.Concat(text[copied:list.start], list.dash, []byte(marker), breaks)...)
		copied = list.end
		for _, item := range list.items {
			lines += countLines(text[counted:item.start])
			counted = item.start
			pieces[marker] = append(pieces[marker], piece{text: text[item.start:item.end], linesBefore: lines, isJSON: list.dash == nil})
		}
	}
	return append(outline, text[copied:]...), pieces
}

// parse returns the piece as a sequence whose nodes have their lines in the file. It returns nil if the piece is anything else.
func (p piece) parse(file string) *yaml.Node {
	text := p.text
	if p.isJSON {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	var problems Problems
	e := expander{problems: &problems}
	documents := slices.Collect(e.documents(file, text, 1))
	if problems != nil || len(documents) != 1 || documents[0].Root.Kind != yaml.SequenceNode {
		return nil
	}
	moveDown(documents[0].Root, p.linesBefore)
	return documents[0].Root
}

func moveDown(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		moveDown(child, lines)
	}
}
