package freetext

import (
	_ "embed"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxDigits is more than a size in bytes has. A longer number is taken for a key.
	maxDigits = 15
	// minPIN is the length from which a number may be a credential, if its name says so.
	minPIN = 4
	// maxLetters is the length of the longest word that people write without a break.
	maxLetters = 20
	// minGenerated is the length from which a run of letters and digits is unlikely to turn up by chance.
	minGenerated = 6
	// maxPunctuation is the length of the longest operator or marker in a file, such as "---" or "<<:".
	maxPunctuation = 3

	numberPattern = `[+-]?(?:\d{1,3}(?:_\d{3})+|0[ox][0-9a-fA-F]{1,4}|\d+(?:\.\d+)*|\.\d+)`
	unitPattern   = `(?i:[kmgtpe]i?b?|b|[nuµm]?s|sec|min|[hdwy%]|e[+-]?\d\d?)`
)

// keywordList has the words, in lower case, of Kubernetes' enums, of log levels, of shells, of SQL and of XML.
// Its last line has those of the API server's messages that verdicts read, which must never be masked.
//
//go:embed keywords.txt
var keywordList string

var (
	keywords = sets.New(strings.Fields(keywordList)...)

	// numberForm matches a number, a version, a quantity, a duration, a field of a schedule, or a date with or without a time.
	numberForm = regexp.MustCompile(`^(?:v?` + numberPattern + `|(?:` + numberPattern + unitPattern + `)+|(?:\*|\d\d?)(?:[-/,:]\d\d?){1,3}|` +
		`\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d)?)?)$`)
	// blockScalar matches the start of one in YAML that states its indentation.
	blockScalar  = regexp.MustCompile(`^[|>][+-]?\d[+-]?$`)
	alphanumeric = regexp.MustCompile(`[\pL\d]+`)
	// syllables cuts camel case. A run of capitals takes the first letter of the next word along, which does no harm here.
	syllables = regexp.MustCompile(`\p{Lu}*\p{Ll}+|\p{Lu}+|\pL+`)
	digits    = regexp.MustCompile(`\d+`)
	// unpronounceable matches a part of camel case that is too short or too long to do without a vowel.
	unpronounceable = regexp.MustCompile(`^(?:[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]|[A-Z]*[b-df-hj-np-tv-xz]{5,})$`)
	abbreviations   = strings.Fields("Cn Db Dc Fs Gb Gc Js Kb Lb Mb Ms Ns Pg Pv Rx Tn Tx Tz Vm Ws Zk")

	// sensitiveName matches the name of a setting under which even a number or an object's name may be a credential.
	sensitiveName = regexp.MustCompile(`(?i)passw(?:or)?d|passphrase|passcode|pwd|pass$|(?:^|[^a-z])(?:pass|pw|pin|otp)(?:$|[^a-z])|(?-i:[a-z]Pin$)`)
	// referenceName matches the name of a setting that holds either a credential, or the name of the object that has it.
	referenceName = regexp.MustCompile(`(?i)(?:secret|token|key|credential|auth|salt|seed|licen[sc]e)s?(?:[_.-]?(?:id|base|value|\d+))?$|(?:secret|token)[_.-]`)
	// measureName matches the name of a count, a size or a time, whatever it is of.
	measureName = regexp.MustCompile(`(?i)^(?:max|min|num)|(?:ttl|size|length|bytes|bits|count|limit|port|timeout|interval|duration|ms|secs?|seconds|minutes|hours|days)$`)
	digestName  = regexp.MustCompile(`(?i)hash|checksum|digest`)
)

func isMixedCase(text string) bool {
	return text != strings.ToLower(text) && text != strings.ToUpper(text)
}

// isSuspect reports whether a name says that its value may be a credential.
func isSuspect(name string) bool {
	return sensitiveName.MatchString(name) || referenceName.MatchString(name)
}

// tellsNothing reports whether a word is trivial, or a number too short to be a credential.
func tellsNothing(word string) bool { return isTrivial(word) || (len(word) < minPIN && isNumber(word)) }

// isTrivial reports whether a word is punctuation or a keyword.
func isTrivial(word string) bool {
	if alphanumeric.MatchString(word) {
		return keywords.Has(strings.ToLower(word)) || blockScalar.MatchString(word)
	}
	marks := []rune(word)
	return len(marks) <= maxPunctuation || len(slices.Compact(marks)) == 1
}

// IsSwitch reports whether a word is one of those that turn something on or off.
func IsSwitch(word string) bool {
	return slices.Contains([]string{"true", "false", "on", "off", "yes", "no"}, strings.ToLower(word))
}

// isNumber reports whether a word is a number in a wide sense, which takes in quantities, times and IP addresses.
func isNumber(word string) bool {
	if numberForm.MatchString(word) {
		return !slices.ContainsFunc(digits.FindAllString(word, -1), func(run string) bool { return len(run) > maxDigits })
	}
	_, notAddress := netip.ParseAddr(word)
	_, notRange := netip.ParsePrefix(word)
	return notAddress == nil || notRange == nil
}

// isLanguage reports whether letters read as one word, or as several in camel case.
func isLanguage(letters string) bool {
	parts := syllables.FindAllString(letters, -1)
	if len(parts) > 2 && len(letters) < 3*len(parts) {
		return false
	}
	return !slices.ContainsFunc(parts, func(part string) bool {
		return len(part) > maxLetters || (len(parts) > 1 && unpronounceable.MatchString(part) && !slices.Contains(abbreviations, part))
	})
}

// isName reports whether a text reads like the name of a setting, such as oauth2.clientId, and not like a key or a digest.
func isName(text string) bool {
	return !slices.ContainsFunc(alphanumeric.FindAllString(text, -1), func(run string) bool {
		numbers := digits.FindAllString(run, -1)
		if len(numbers) == 1 && numbers[0] == run {
			return len(run) > maxDigits
		}
		// A host or a node may be numbered, but a capital and a year make a password.
		maxNumber := 3
		if run == strings.ToLower(run) && len(numbers) == 1 {
			maxNumber = 4
		}
		return len(numbers) > 2 || len(strings.Join(numbers, "")) > maxNumber || !isLanguage(digits.ReplaceAllString(run, ""))
	})
}

// Generated returns the runs of letters and digits in a text that are neither language nor a number.
// Wherever one of them turns up again, it has been copied.
func Generated(text string) []string {
	return slices.DeleteFunc(alphanumeric.FindAllString(text, -1), func(run string) bool {
		return len(run) < minGenerated || isNumber(run) || Placeholder.MatchString(run) || (!digits.MatchString(run) && isLanguage(run))
	})
}

// Placeholder matches what import puts in place of a word, as it is or in base 64.
var Placeholder = regexp.MustCompile(`redacted[0-9a-f]{8}|cmVkYWN0ZW[QR][A-Za-z0-9+/]{11}==`)
