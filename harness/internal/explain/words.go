package explain

import (
	"regexp"
	"strings"
)

var (
	wordInName = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|\d+`)
	// afterAcronym matches a word that follows an acronym, as in FESpec. The s of a plural, as in FEs, is no word.
	afterAcronym = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)
)

// Words returns the words of a field's name, in lower case.
func Words(name string) []string {
	words := wordInName.FindAllString(afterAcronym.ReplaceAllString(name, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// Spelling returns all of a name's words, joined and in the singular. It is among the Spellings of any name that contains this one.
func Spelling(name string) string { return Singular(strings.Join(Words(name), "")) }

// Spellings returns each run of a name's words, joined and in the singular: "dataNodes" gives data, datanode and node.
func Spellings(name string) []string {
	var runs []string
	all := Words(name)
	for first := range all {
		for last := first; last < len(all); last++ {
			runs = append(runs, Singular(strings.Join(all[first:last+1], "")))
		}
	}
	return runs
}

// Singular drops the s of a plural.
func Singular(word string) string {
	if len(word) <= len("ts") {
		return word
	}
	return strings.TrimSuffix(word, "s")
}
