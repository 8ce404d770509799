package redact

import (
	"slices"
	"strings"
	"unicode"
)

// A finder replaces secrets inside longer text. Unlike a strings.Replacer it takes one more secret
// without being built anew, so a fleet's secrets are learnt in linear time.
type finder struct {
	masks map[string]mask
	// lengths has the lengths of the secrets in ascending order, by their first minSubstring bytes.
	lengths map[string][]int
}

// A mask is what stands for a secret, and where.
type mask struct {
	text  string
	reach reach
}

// A reach says in which text a secret is replaced. Each takes in those before it.
type reach int

const (
	// asWord is for a value of the user's that may be an ordinary word. It is replaced in free text, but not as part of a longer word.
	asWord reach = iota
	// inFreeText is for a part of such a value that looks generated.
	inFreeText
	// everywhere is for the value of a Secret, and for what is named like a credential.
	everywhere
)

func newFinder() finder { return finder{masks: map[string]mask{}, lengths: map[string][]int{}} }

// add takes a secret, unless it has it already with as wide a reach. One of under minSubstring bytes is found only by whole.
func (f finder) add(secret string, m mask) {
	if before, known := f.masks[secret]; known && before.reach >= m.reach {
		return
	}
	f.masks[secret] = m
	if len(secret) < minSubstring {
		return
	}
	start := secret[:minSubstring]
	i, present := slices.BinarySearch(f.lengths[start], len(secret))
	if !present {
		f.lengths[start] = slices.Insert(f.lengths[start], i, len(secret))
	}
}

// whole returns the mask of a text that is itself a secret of at least some reach.
func (f finder) whole(text string, least reach) (masked string, found bool) {
	m, known := f.masks[text]
	return m.text, known && m.reach >= least
}

// replace masks the secrets in a text that have at least some reach.
func (f finder) replace(text string, least reach) string {
	return strings.Join(f.pieces(text, least), "")
}

// pieces cuts a text at its secrets, from left to right, and puts their masks in between. It copies nothing.
func (f finder) pieces(text string, least reach) []string {
	var pieces []string
	cut := 0
	for i := 0; i+minSubstring <= len(text); {
		secret := f.longestAt(text, i, least)
		if secret == "" {
			i++
			continue
		}
		pieces = append(pieces, text[cut:i], f.masks[secret].text)
		i += len(secret)
		cut = i
	}
	return append(pieces, text[cut:])
}

// longestAt returns the longest secret that starts at a place in a text, or "". So a secret that begins with another is masked whole.
func (f finder) longestAt(text string, start int, least reach) string {
	for _, length := range slices.Backward(f.lengths[text[start:start+minSubstring]]) {
		end := start + length
		if end > len(text) {
			continue
		}
		m, known := f.masks[text[start:end]]
		if known && m.reach >= least && (m.reach > asWord || standsAlone(text, start, end)) {
			return text[start:end]
		}
	}
	return ""
}

// standsAlone reports whether a part of a text is no part of a longer word or name. A path must be no part of a longer path.
func standsAlone(text string, start, end int) bool {
	leadsOn := text[start] == '/' && strings.HasPrefix(text[end:], "/")
	return !leadsOn && !splitsWord(text, start) && !splitsWord(text, end)
}

// splitsWord reports whether a place in a text lies inside a word or a name. An escape such as \n ends a word.
func splitsWord(text string, at int) bool {
	before, after := text[:at], text[at:]
	if len(before) >= 2 && before[len(before)-2] == '\\' {
		return false
	}
	before, after = strings.TrimRight(before, "-._"), strings.TrimLeft(after, "-._")
	return before != "" && after != "" && isAlphanumeric(before[len(before)-1]) && isAlphanumeric(after[0])
}

func isAlphanumeric(c byte) bool { return unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) }
