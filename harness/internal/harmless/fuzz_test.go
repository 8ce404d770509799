package harmless_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/harmless"
)

// FuzzPatterns takes a pattern and a text, each on a line, and compares the match with that of a regular expression.
func FuzzPatterns(f *testing.F) {
	mutate.AddStrings(f, 500, "*.example.*\na.example.com", "a*a*a\naaa", "cat /*\ncat /etc/a b")
	f.Fuzz(func(t *testing.T, lines string) {
		if !utf8.ValidString(lines) {
			return
		}
		pattern, text, _ := strings.Cut(lines, "\n")
		parts := strings.Split(pattern, "*")
		for i := range parts {
			parts[i] = regexp.QuoteMeta(parts[i])
		}
		want := regexp.MustCompile("(?s)^" + strings.Join(parts, ".*") + "$").MatchString(text)
		NewWithT(t).Expect(harmless.MatchesPattern(pattern, text)).To(Equal(want))
	})
}
