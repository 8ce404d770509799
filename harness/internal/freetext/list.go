package freetext

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A List says what some objects still hold after their free text has been filtered. Its zero value is empty.
type List struct {
	// Each has its distinct values by their names.
	values, identifiers map[string]sets.Set[string]
}

// AddValue adds a word of free text.
func (l *List) AddValue(name, word string) { l.values = added(l.values, name, word) }

// AddIdentifier adds a string that is no free text, unless it is a keyword or a number, or says of what kind an object is.
func (l *List) AddIdentifier(t Text) {
	text := t.Node.Value
	if !isTrivial(text) && !isNumber(text) && !slices.Contains([]string{"apiVersion", "kind", "uid"}, t.Name) {
		l.identifiers = added(l.identifiers, t.Name, text)
	}
}

func added(byName map[string]sets.Set[string], name, text string) map[string]sets.Set[string] {
	if byName == nil {
		byName = map[string]sets.Set[string]{}
	}
	if byName[name] == nil {
		byName[name] = sets.New[string]()
	}
	byName[name].Insert(text)
	return byName
}

// Text returns the list for a person to read. It has a line for each name.
func (l *List) Text() []byte {
	var out bytes.Buffer
	out.WriteString("Read this before you share the folder. It lists the text that was kept, but for keys, small numbers, and keywords such as true or TCP.\n")
	section := func(title string, byName map[string]sets.Set[string]) {
		fmt.Fprintf(&out, "\n%s\n", title)
		if len(byName) == 0 {
			out.WriteString("  none\n")
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			fmt.Fprintf(&out, "  %s: %s\n", cmp.Or(printable(name), "in comments"), printable(strings.Join(sets.List(byName[name]), " ")))
		}
	}
	section("In variables, arguments, annotations, config files and other free text:", l.values)
	section("Names, labels, images, paths and values of enums:", l.identifiers)
	return out.Bytes()
}

// printable quotes a text that would break its line, or that a terminal would act on.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
