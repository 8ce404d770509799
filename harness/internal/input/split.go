package input

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The nodes of a whole document are built at once, and kubectl prints a fleet as one List. So the items are cut out
// of the text and parsed one by one. In JSON that is exact. In YAML, where to cut is a guess, which the library then confirms:
//
//   - The text is parsed with a random marker in place of each list's items. The marker must turn up as the only item
//     of a document that is a List. So the cut began at the start of the items, and not inside a string or another field.
//   - Each piece must parse as one sequence. So no cut fell inside quotes or brackets. A plain or block scalar
//     cannot reach over a cut, since its lines are indented further than the dash of its item.
//   - The pieces of a list go to one decoder, and so share their anchors. There must be no alias outside them,
//     no directive and no unusual line break, by which the rest of the text and a piece could affect each other.
//
// If anything fails, or the text has any mistake, the caller parses the text whole.

// itemDepth is the depth of an item in a List.
const itemDepth = 2

// addItemByItem adds the objects of a part that has Lists in it. If it returns false, it has added nothing.
func (k *packer) addItemByItem(part part) bool {
	// The attempt works on copies, so that it leaves no trace if it fails.
	attemptParser, attemptBudget := *k.parser, *k.budget
	attemptParser.budget = &attemptBudget
	attemptParser.problems = &Problems{}
	attempt := packer{parser: &attemptParser}
	add := attempt.addYAMLLists
	if part.isJSON {
		add = attempt.addJSONList
	}
	if !add(part) || len(*attempt.problems) > 0 {
		// If the text is too large to be parsed whole, its author must learn what kept it from being read in pieces.
		if len(*attempt.problems) > 0 && !fitsWhole(part) {
			k.problems.addAll(*attempt.problems)
		}
		return false
	}
	*k.budget = attemptBudget
	k.copied, k.comments = attempt.copied, attempt.comments
	k.manifests = append(k.manifests, attempt.manifests...)
	k.ofObjects.addAll(attempt.ofObjects)
	return true
}

func fitsWhole(part part) bool {
	_, err := checkDocumentSizes(part)
	return err == nil
}

// addItem adds one item of a List, and reports whether there is room for more.
func (k *packer) addItem(list *Document, item *yaml.Node) bool {
	return list.isKustomization() || k.add(list.item(item))
}

// addJSONList reports whether a JSON value is a List, and could be read.
func (k *packer) addJSONList(whole part) bool {
	array, found := findJSONItems(whole.text)
	if !found {
		return false
	}
	var list *Document
	depth := itemDepth
	if array.start == 0 {
		depth--
	}
	lines := lineCounter{text: whole.text, lines: whole.linesBefore}
	for item := range jsonValues(whole.text, array.inside()) {
		if list == nil {
			list = k.jsonOutline(whole, span{item.end, array.end - 1})
		}
		if list == nil {
			return false
		}
		node := k.jsonTree(part{text: whole.text[item.start:item.end], linesBefore: lines.before(item.start)}, depth)
		if node == nil || !k.addItem(list, node) {
			return false
		}
	}
	return list != nil
}

// jsonOutline parses a JSON value without the items that follow its first. It returns nil unless that is a List.
func (k *packer) jsonOutline(whole part, laterItems span) *Document {
	rest := size{bytes: len(whole.text) - (laterItems.end - laterItems.start)}
	if !k.passes(whole.linesBefore+1, treeLimit.check("the document", rest)) {
		return nil
	}
	outline := part{text: slices.Concat(whole.text[:laterItems.start], whole.text[laterItems.end:]), linesBefore: whole.linesBefore}
	d := &Document{File: k.file, Root: k.jsonTree(outline, 0)}
	if d.Root == nil || d.list() == nil {
		return nil
	}
	return d
}

// addYAMLLists reports whether a YAML part has Lists, and could be read.
func (k *packer) addYAMLLists(whole part) bool {
	lists := findLists(whole.text)
	if lists == nil || !hasOnlyPlainLines(whole.text) {
		return false
	}
	outline, pieces := cutOut(whole, lists)
	k.refusesAliases = true
	for d := range k.documents(outline) {
		marker := d.Text("items[0]")
		if pieces[marker] == nil {
			if !k.add(d) {
				return false
			}
			continue
		}
		if list := d.list(); list == nil || len(list.Content) != 1 {
			return false
		}
		k.refusesAliases = false
		if !k.addPieces(d, pieces[marker]) {
			return false
		}
		k.refusesAliases = true
		delete(pieces, marker)
	}
	return len(pieces) == 0
}

// addPieces adds the items of a List, and reports whether they could be read. A piece is one item, or several if a cut was missed.
func (k *packer) addPieces(list *Document, pieces []part) bool {
	var stream []io.Reader
	for _, piece := range pieces {
		if !k.passes(piece.linesBefore+1, treeLimit.check("the item", sizeOf(piece.text))) {
			return false
		}
		stream = append(stream, strings.NewReader("---\n"), bytes.NewReader(piece.text))
	}
	decoder := yaml.NewDecoder(io.MultiReader(stream...))
	for i := range pieces {
		// The pieces follow each other in the file, and in the stream a marker has been put before each.
		sequence := k.yamlTree(decoder, part{linesBefore: pieces[0].linesBefore - (i + 1)}, itemDepth-1)
		if sequence == nil || sequence.Kind != yaml.SequenceNode {
			return false
		}
		for _, item := range sequence.Content {
			if !k.addItem(list, item) {
				return false
			}
		}
	}
	// The library finds some mistakes only when it looks for the next document.
	return k.yamlTree(decoder, part{linesBefore: pieces[0].linesBefore - len(pieces)}, itemDepth-1) == nil
}

// hasOnlyPlainLines reports whether a text has no directive, and no line break that YAML counts besides LF and CRLF.
func hasOnlyPlainLines(text []byte) bool {
	hasLoneCR := bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n"))
	hasOther := slices.ContainsFunc([]string{"\n%", "\u0085", "\u2028", "\u2029"}, func(s string) bool { return bytes.Contains(text, []byte(s)) })
	return !hasLoneCR && !hasOther && !bytes.HasPrefix(text, []byte("%"))
}

// cutOut returns a part with a marker in place of each list's items, and the pieces for each marker. Lines keep their numbers.
func cutOut(whole part, lists []listText) (outline part, pieces map[string][]part) {
	pieces = map[string][]part{}
	outline.linesBefore = whole.linesBefore
	lines := lineCounter{text: whole.text, lines: whole.linesBefore}
	copied := 0
	for _, list := range lists {
		marker := "items" + rand.Text()
		// CR counts as a line break in YAML, and not as a line for the limit on a document's size.
		breaks := bytes.Repeat([]byte("\r"), countLines(whole.text[list.start:list.end]))
		outline.text = append(outline.text, slices.Concat(whole.text[copied:list.start], list.dash, []byte(marker), breaks)...)
		copied = list.end
		for _, item := range list.items {
			pieces[marker] = append(pieces[marker], part{text: whole.text[item.start:item.end], linesBefore: lines.before(item.start)})
		}
	}
	outline.text = append(outline.text, whole.text[copied:]...)
	return outline, pieces
}
