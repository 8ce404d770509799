package partition

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rolldrill/rolldrill/harness/internal/dump"
)

// maxShortName is how many characters a name and its namespace may have together, and still count as far from the limits
// on the names that an operator makes of them. The tightest is 52, for a StatefulSet.
const maxShortName = 40

var (
	// referenceField matches the fields in which a user's object may hold the name of another.
	referenceField = regexp.MustCompile(`(?i)(name|ref|secret|configmap|account|claim|cluster)s?$`)
	// contentFields must be equal to the letter, as images must, even in an object that the operator made.
	contentFields = []string{"data", "stringData", "binaryData"}
)

// A shape is equal for two groups that differ only in the names and the namespaces of their clusters.
type shape [sha256.Size]byte

// representatives returns one group of each shape, with the others as its alike.
// It is the one with the longest name, which is the first to meet a limit.
func (x *index) representatives(groups []*group, common []*object) []*group {
	special := x.singledOut(common)
	byShape := map[shape][]*group{}
	for _, g := range groups {
		key := x.shapeOf(g, special)
		byShape[key] = append(byShape[key], g)
	}
	var chosen []*group
	for _, alike := range byShape {
		first := slices.MinFunc(alike, byLongestName)
		first.alike = slices.DeleteFunc(alike, func(g *group) bool { return g == first })
		chosen = append(chosen, first)
	}
	return chosen
}

func byLongestName(a, b *group) int {
	longest := func(g *group) address {
		return slices.MaxFunc(g.clusters, func(c, d *object) int { return len(c.Name) - len(d.Name) }).address
	}
	ofA, ofB := longest(a), longest(b)
	return cmp.Or(len(ofB.name)-len(ofA.name), len(ofB.namespace)-len(ofA.namespace), cmp.Compare(a.names[0], b.names[0]))
}

// singledOut returns the names that stand in the releases and in the common objects.
// An operator may watch only such a namespace, or have rights, a template or a class only for that name.
func (x *index) singledOut(common []*object) map[string]bool {
	var texts []string
	for _, document := range x.Releases {
		tree := treeOf(document)
		texts = append(texts, textsOf(tree)...)
		texts = append(texts, contentOf(tree)...)
	}
	for _, o := range common {
		tree := treeOf(o.Document)
		texts = append(texts, contentOf(tree)...)
		switch {
		case dump.IsCustom(o.Manifest):
			texts = append(texts, o.address.namespace)
			texts = append(texts, textsOf(tree)...)
		case o.address.namespace == "" && o.GVK.Kind != "Namespace":
			texts = append(texts, o.Name)
		}
	}
	names := map[string]bool{}
	for _, text := range texts {
		names[text] = true
		for _, label := range labelsOf(text) {
			names[label] = true
		}
	}
	return names
}

func (x *index) shapeOf(g *group, special map[string]bool) shape {
	r := x.newRenamer(g)
	var lines []string
	for _, o := range g.objects {
		lines = append(lines, r.rename(o.address.namespace)+" "+canonical(o.Document, r.rewriter(o)))
		for _, pod := range o.unready {
			lines = append(lines, "unready "+r.rename(pod.String()))
		}
	}
	slices.Sort(lines)
	for _, c := range g.clusters {
		lines = append(lines, r.rename(c.address.String())+" "+traits(c.address, special))
	}
	return sha256.Sum256([]byte(strings.Join(lines, "\n")))
}

// traits describes what an operator may make of a cluster's address. A dot, or a digit at the start, is not valid in a Service's name.
func traits(a address, special map[string]bool) string {
	text := fmt.Sprint(strings.Contains(a.name, "."), unicode.IsDigit(rune(a.name[0])))
	if len(a.name)+len(a.namespace) > maxShortName {
		text += fmt.Sprint(" lengths ", len(a.name), len(a.namespace))
	}
	if special[a.name] {
		text += " name " + a.name
	}
	if special[a.namespace] {
		text += " namespace " + a.namespace
	}
	return text
}

// A renamer replaces the names and the namespaces of a group's clusters with placeholders.
type renamer struct {
	placeholders map[string]string
	longestName  int
	// objects counts the group's objects by name.
	objects map[string]int
}

func (x *index) newRenamer(g *group) renamer {
	r := renamer{placeholders: map[string]string{}, longestName: x.longestName, objects: map[string]int{}}
	for _, c := range g.clusters {
		for _, name := range []string{c.Name, c.address.namespace} {
			if r.placeholders[name] == "" {
				// No document can hold this byte, which is not UTF-8.
				r.placeholders[name] = fmt.Sprintf("\xff%d\xff", len(r.placeholders))
			}
		}
	}
	for _, o := range g.objects {
		r.objects[o.Name]++
	}
	return r
}

// rename replaces each name in a text that is not part of a longer word.
func (r renamer) rename(text string) string {
	var out strings.Builder
	done := 0
	for phrase := range phrasesOf(text, r.longestName) {
		placeholder := r.placeholders[text[phrase.start:phrase.end]]
		if placeholder != "" && phrase.start >= done {
			out.WriteString(text[done:phrase.start] + placeholder)
			done = phrase.end
		}
	}
	return out.String() + text[done:]
}

// rewriter renames throughout an object that has an owner, since the operator made it of the cluster's names.
// In what the user wrote, a word that equals a name may mean anything. So only references to the group's other objects are renamed there.
func (r renamer) rewriter(o *object) rewriter {
	return func(path []string, text string) string {
		field := path[len(path)-1]
		isContent := slices.Contains(contentFields, path[0]) || field == "image"
		isOwnName := slices.Equal(path, []string{"metadata", "name"})
		namesOther := r.objects[text] > 1 || (r.objects[text] == 1 && text != o.Name)
		isReference := path[0] != "metadata" && ((namesOther && referenceField.MatchString(field)) || (field == "namespace" && text == o.address.namespace))
		if !isContent && (o.owners != nil || isOwnName || isReference) {
			return r.rename(text)
		}
		return text
	}
}
