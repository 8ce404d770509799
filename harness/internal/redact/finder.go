package redact

import (
	"slices"
	"strings"
)

// A finder replaces secrets inside longer text. Unlike a strings.Replacer it takes one more secret
// without being built anew, so a fleet's secrets are learnt in linear time.
type finder struct {
	masks map[string]string
	// lengths has the lengths of the secrets in ascending order, by their first minSubstring bytes.
	lengths map[string][]int
}

func newFinder() finder { return finder{masks: map[string]string{}, lengths: map[string][]int{}} }

// add takes a secret of at least minSubstring bytes.
func (f finder) add(secret, mask string) {
	f.masks[secret] = mask
	start := secret[:minSubstring]
	i, present := slices.BinarySearch(f.lengths[start], len(secret))
	if !present {
		f.lengths[start] = slices.Insert(f.lengths[start], i, len(secret))
	}
}

// replace masks the secrets in a text.
func (f finder) replace(text string) string { return strings.Join(f.pieces(text), "") }

// pieces cuts a text at its secrets, from left to right, and puts their masks in between. It copies nothing.
func (f finder) pieces(text string) []string {
	var pieces []string
	cut := 0
	for i := 0; i+minSubstring <= len(text); {
		secret := f.longestPrefix(text[i:])
		if secret == "" {
			i++
			continue
		}
		pieces = append(pieces, text[cut:i], f.masks[secret])
		i += len(secret)
		cut = i
	}
	return append(pieces, text[cut:])
}

// longestPrefix returns the longest secret with which a text starts, or "". So a secret that begins with another is masked whole.
func (f finder) longestPrefix(text string) string {
	for _, length := range slices.Backward(f.lengths[text[:minSubstring]]) {
		if length <= len(text) && f.masks[text[:length]] != "" {
			return text[:length]
		}
	}
	return ""
}
