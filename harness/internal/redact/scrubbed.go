package redact

import (
	"bytes"
	"regexp"
)

// ScrubbedWord matches what a Scrubber puts in place of a secret, as it is or in base 64.
var ScrubbedWord = regexp.MustCompile(`redacted[0-9a-f]{8}|cmVkYWN0ZW[QR][A-Za-z0-9+/]{11}==`)

// credentialFlag matches, in a JSON list of arguments, a flag whose value is the next argument and a credential.
var credentialFlag = regexp.MustCompile(`(?i)"--?[\w.-]*(?:` + credential + `|secret)",\s*"[^-$]`)

// HoldsSecret reports whether JSON has a credential in it, or what has been put in place of one.
func HoldsSecret(raw []byte) bool {
	return bytes.Contains(New().JSON(raw), []byte("[masked ")) || ScrubbedWord.Match(raw) || credentialFlag.Match(raw)
}
