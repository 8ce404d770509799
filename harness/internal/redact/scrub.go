package redact

import (
	"regexp"
	"strings"
)

// minInsideWord is the length from which a secret is replaced even inside a longer word.
const minInsideWord = 8

var word = regexp.MustCompile(`\w+`)

// Scrubber replaces secrets in objects that must still work afterwards. Its masks are plain words,
// and a short secret such as "root" is left where it is only part of one.
type Scrubber struct{ *Redactor }

// NewScrubber returns one that knows no secrets yet.
func NewScrubber() Scrubber {
	r := New()
	r.format = "redacted%s"
	r.masksInside = func(value string) bool {
		if word.FindString(value) == value {
			return len(value) >= minInsideWord
		}
		return len(value) >= minSubstring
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
	mask, known := s.masks[text]
	if known && (len(text) >= minSubstring || IsCredential(field, text)) {
		return mask
	}
	text = s.maskAssigned(text)
	text = s.inside.replace(text)
	// Short secrets are left by now, and are replaced where they are whole words.
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if mask, known := s.masks[w]; known && len(w) >= minSubstring {
			return mask
		}
		return w
	})
}
