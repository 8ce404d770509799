package redact

import (
	"regexp"
	"strings"
)

// minInfix is the length from which a secret is replaced even inside a longer word.
const minInfix = 8

var word = regexp.MustCompile(`\w+`)

// Scrubber replaces secrets in objects that must still work afterwards. Its masks are plain words,
// and a short secret such as "root" is left where it is only part of one.
type Scrubber struct{ *Redactor }

// NewScrubber returns one that knows no secrets yet.
func NewScrubber() Scrubber {
	r := New()
	r.format = "redacted%x"
	r.infix = func(value string) bool {
		return len(value) >= minInfix || len(value) >= minSubstring && word.FindString(value) != value
	}
	return Scrubber{r}
}

// Learn learns the credentials in a string, which may itself be JSON.
func (s Scrubber) Learn(text string) {
	if strings.HasPrefix(text, "{") {
		s.JSON([]byte(text))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learnAssignments(text)
}

// Scrub replaces each credential, however short, and each secret that has been learnt. field names what holds the text.
func (s Scrubber) Scrub(field, text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if mask, known := s.masks[text]; known && (len(text) >= minSubstring || isCredential(field, text)) {
		return mask
	}
	text = assignment.ReplaceAllStringFunc(text, func(match string) string {
		value := strings.Join(assignment.FindStringSubmatch(match)[1:], "")
		if i := strings.LastIndex(match, value); i >= 0 && len(value) < minSubstring && strings.Trim(value, "0123456789") != "" {
			return match[:i] + s.Mask(value) + match[i+len(value):]
		}
		return match
	})
	return word.ReplaceAllStringFunc(s.replace(text), func(w string) string {
		if mask, known := s.masks[w]; known && len(w) >= minSubstring {
			return mask
		}
		return w
	})
}
