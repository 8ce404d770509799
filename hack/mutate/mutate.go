// Package mutate turns a fuzz target into a quick seeded test. Plain `go test` runs only the inputs that a target
// was given, so this package gives it damaged copies of its seeds as well. They are the same on every run and on
// every machine, so the subtest of a failure, such as FuzzParse/seed#212, names its input.
package mutate

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// AddBytes gives a target that takes one []byte the seeds and count mutations of them.
func AddBytes(f *testing.F, count int, seeds ...string) {
	for _, input := range Inputs(count, seeds...) {
		f.Add([]byte(input))
	}
}

// AddStrings gives a target that takes one string the seeds and count mutations of them.
func AddStrings(f *testing.F, count int, seeds ...string) {
	for _, input := range Inputs(count, seeds...) {
		f.Add(input)
	}
}

// Inputs returns the seeds, followed by count mutations of them. It serves targets that take several arguments.
// There must be at least one seed.
func Inputs(count int, seeds ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := slices.Clone(seeds)
	for i := range count {
		text := seeds[i%len(seeds)]
		for range 1 + random.IntN(3) {
			text = edit(random, text, seeds[random.IntN(len(seeds))])
		}
		inputs = append(inputs, text)
	}
	return inputs
}

// tokens are what parsers tend to treat specially.
var tokens = []string{
	"", " ", "\t", "\n", "\r\n", "\x00", "\xff", "\ufeff", "é", "İ", "😀", `"`, "'", "`", `\`, "#", "$", "${", "$(", "%",
	"(", ")", "[", "]", "{", "}", "<", ">", ",", ".", "..", "/", ":", ";", "=", "@", "+", "-", "*", "&", "|", "!", "?",
	"0", "-1", "1e999", "99999999999999999999", "null", "true", "[]", "{}", "---\n",
}

// edit makes one change to text. It may borrow a piece of other.
func edit(random *rand.Rand, text, other string) string {
	from, to := span(random, text)
	switch random.IntN(7) {
	case 0:
		return text[:from]
	case 1:
		return text[:from] + text[to:]
	case 2:
		return text[:to] + text[from:]
	case 3:
		return text[:from] + tokens[random.IntN(len(tokens))] + text[from:]
	case 4:
		return text[:from] + tokens[random.IntN(len(tokens))] + text[to:]
	case 5:
		return text[:from] + string([]byte{byte(random.IntN(256))}) + text[min(from+1, len(text)):]
	default:
		start, end := span(random, other)
		return text[:from] + other[start:end] + text[from:]
	}
}

// span picks a range of text, which may be empty. Short ranges are the likeliest.
func span(random *rand.Rand, text string) (from, to int) {
	from = random.IntN(len(text) + 1)
	return from, min(len(text), from+1+random.IntN(1<<random.IntN(7)))
}
