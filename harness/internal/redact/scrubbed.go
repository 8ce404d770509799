package redact

import "regexp"

// ScrubbedWord matches what a Scrubber puts in place of a secret, as it is or in base 64.
var ScrubbedWord = regexp.MustCompile(`redacted[0-9a-f]{8}|cmVkYWN0ZW[QR][A-Za-z0-9+/]{11}==`)
