package noise

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maskPattern  = `\[masked [0-9a-f]+\]`
	uidPattern   = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	clockPattern = `\d\d:\d\d(?::\d\d(?:\.\d+)?)?`
	datePattern  = `\d{4}-\d\d-\d\d(?:[T ]` + clockPattern + `(?:Z|[+-]\d\d:\d\d)?)?`
	ipPattern    = `\d{1,3}(?:\.\d{1,3}){3}`
	// Before its padding, base64 has one of only four letters.
	paddedPattern = `[\w+/-]{14,}==`

	// wholes are never split, since two of them may share a part by chance.
	wholes = maskPattern + `|` + paddedPattern + `|\b(?:` + uidPattern + `|` + datePattern + `|` + ipPattern + `|\d\d:\d\d:\d\d(?:\.\d+)?)\b`
)

// UID matches the UID of an object anywhere in a text.
var UID = regexp.MustCompile(uidPattern)

var (
	// A text is a sequence of words, and a word one of tokens. A word may be as irregular inside as base64 is.
	word = regexp.MustCompile(`(?s)(?:` + wholes + `|[\w+/.-])+|.`)
	// A field reaches from one space to the next. A piece is a word that also ends at a dot, as a name does in a host name.
	field = regexp.MustCompile(`(?:` + wholes + `|\S)+`)
	piece = regexp.MustCompile(`(?s)` + wholes + `|[\w+/-]+|.`)

	mask = regexp.MustCompile(maskPattern)
	date = regexp.MustCompile(`^` + datePattern + `$`)
	// unixTime is in seconds, or in a thousandth, millionth or billionth of one. Its group is the seconds.
	unixTime = regexp.MustCompile(`^(\d{10})(?:\d{3}){0,3}$`)
)

// recent is how far from a twin's creation a time may lie, and be taken for the time of day. It covers a date in any time zone.
const recent = 48 * time.Hour

// Matches reports whether the cluster's text differs from the twin's only by noise.
func (f Filter) Matches(own, twin, second string) bool {
	if own == twin || own == second {
		return true
	}
	own, twin, second = f.normalize(own), f.normalize(twin), f.normalize(second)
	o, a, b := word.FindAllString(own, -1), word.FindAllString(twin, -1), word.FindAllString(second, -1)
	if len(a) != len(b) {
		return f.matchesIrregular(own, twin, second)
	}
	// Equal texts are always masked alike. But a twin's text was masked with its own name in it, and perhaps after more secrets were known.
	m := matcher{Filter: f, masksMayDiffer: f.holdsName(twin)}
	return allMatch(o, a, b, m.wordMatches)
}

// matchesIrregular is Matches for noise that has punctuation of its own, so that the words of the twins do not line up.
// Such noise seldom holds a space.
func (f Filter) matchesIrregular(own, twin, second string) bool {
	a, b := field.FindAllString(twin, -1), field.FindAllString(second, -1)
	if len(a) == len(b) && len(a) > 1 {
		return allMatch(field.FindAllString(own, -1), a, b, f.Matches)
	}
	_, _, _, fits := middles(word.FindAllString(own, -1), word.FindAllString(twin, -1), word.FindAllString(second, -1))
	return fits
}

// Digests returns a text with a digest in place of each word and each mark of punctuation. Matches can compare
// such texts as it does the originals, whose content they do not show.
func Digests(text string, digest func(string) string) string {
	var fields []string
	for _, each := range field.FindAllString(text, -1) {
		pieces := piece.FindAllString(each, -1)
		for i := range pieces {
			pieces[i] = digest(pieces[i])
		}
		fields = append(fields, strings.Join(pieces, ","))
	}
	return strings.Join(fields, " ")
}

// A matcher compares the words of one text.
type matcher struct {
	Filter
	// masksMayDiffer says that what one side has masked, the other may have in the clear.
	masksMayDiffer bool
}

// normalize gives all nodes one name, and each of the cluster's names one spelling.
func (f Filter) normalize(text string) string {
	for _, name := range f.names {
		if spelling := f.spellings[name]; spelling != nil {
			text = spelling.ReplaceAllLiteralString(text, name)
		}
	}
	return f.anywhere.ReplaceAllString(text, "any")
}

// allMatch reports whether three sequences are of one length, and match at each position.
func allMatch(own, twin, second []string, matches func(own, twin, second string) bool) bool {
	if len(own) != len(twin) || len(twin) != len(second) {
		return false
	}
	for i := range own {
		if own[i] != twin[i] && !matches(own[i], twin[i], second[i]) {
			return false
		}
	}
	return true
}

func (m matcher) wordMatches(own, twin, second string) bool {
	o, a, b := m.token.FindAllString(own, -1), m.token.FindAllString(twin, -1), m.token.FindAllString(second, -1)
	if allMatch(o, a, b, m.tokenMatches) {
		return true
	}
	if twin == second {
		return m.masksMayDiffer && (masksHide(own, twin) || masksHide(twin, own))
	}
	// The noise has punctuation of its own, so the tokens do not line up.
	o, a, b, fits := middles(o, a, b)
	if !fits {
		return false
	}
	linedUp := len(o) == len(a) && len(a) == len(b)
	if linedUp && sharesWord(a, b) {
		return false
	}
	ownText, twinText := strings.Join(o, ""), strings.Join(a, "")
	return len(a) != len(b) || len(ownText) == len(twinText) || mask.MatchString(ownText+twinText)
}

// sharesWord reports whether two sequences of one length have the same letters or digits at some position.
func sharesWord(a, b []string) bool {
	for i := range a {
		if a[i] == b[i] && !isPunctuation(a[i]) {
			return true
		}
	}
	return false
}

func isPunctuation(token string) bool { return len(token) == 1 && strings.ContainsAny(token, "_+/.-") }

func (m matcher) tokenMatches(own, twin, second string) bool {
	if twin != second || (m.masksMayDiffer && mask.MatchString(own) != mask.MatchString(twin)) {
		return true
	}
	made, twinIsTime := parseTime(twin)
	_, ownIsTime := parseTime(own)
	return twinIsTime && ownIsTime && made.Sub(m.created).Abs() < recent
}

// parseTime reads a Unix time, or the day of a date.
func parseTime(text string) (time.Time, bool) {
	if match := unixTime.FindStringSubmatch(text); match != nil {
		seconds, err := strconv.ParseInt(match[1], 10, 64)
		return time.Unix(seconds, 0), err == nil
	}
	if !date.MatchString(text) {
		return time.Time{}, false
	}
	day, err := time.Parse(time.DateOnly, text[:len(time.DateOnly)])
	return day, err == nil
}

// middles cuts off what the twins have in common at both ends. fits says that the cluster has those ends too.
func middles(own, twin, second []string) (o, a, b []string, fits bool) {
	start, end := commonEnds(twin, second)
	// Random texts may begin or end with the same punctuation by chance.
	if start == 1 && isPunctuation(twin[0]) {
		start = 0
	}
	if end == 1 && isPunctuation(twin[len(twin)-1]) {
		end = 0
	}
	if len(own) < start+end || !slices.Equal(own[:start], twin[:start]) || !slices.Equal(own[len(own)-end:], twin[len(twin)-end:]) {
		return nil, nil, nil, false
	}
	return own[start : len(own)-end], twin[start : len(twin)-end], second[start : len(second)-end], true
}

// commonEnds counts the items that two sequences share at their starts, and then those at their ends.
func commonEnds[T comparable](a, b []T) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// masksHide reports whether masked is plain with masks in place of some of its words.
func masksHide(masked, plain string) bool {
	masks := mask.FindAllString(masked, -1)
	if masks == nil {
		return false
	}
	pattern := "^"
	for i, between := range mask.Split(masked, -1) {
		pattern += regexp.QuoteMeta(between)
		if i < len(masks) {
			pattern += `(?:[\w.-]+|` + regexp.QuoteMeta(masks[i]) + `)`
		}
	}
	matched, err := regexp.MatchString(pattern+"$", plain)
	return err == nil && matched
}
