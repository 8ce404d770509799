package redact

import (
	"bytes"
	"regexp"

	"github.com/rolldrill/rolldrill/harness/internal/freetext"
)

// credentialFlag matches, in a JSON list of arguments, a flag whose value is the next argument and a credential.
var credentialFlag = regexp.MustCompile(`(?i)"--?[\w.-]*(?:` + credential + `|secret)",\s*"[^-$]`)

var maskedLabel = regexp.MustCompile(`masked-[0-9a-f]{8}`)

// HoldsSecret reports whether JSON has a credential in it, or what has been put in place of one.
func HoldsSecret(raw []byte) bool {
	return bytes.Contains(New().JSON(raw), []byte("[masked ")) || maskedLabel.Match(raw) || freetext.Placeholder.Match(raw) || credentialFlag.Match(raw)
}
