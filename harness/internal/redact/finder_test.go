package redact

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Two letters make secrets that overlap, hold each other and end where the text ends.
func TestAFinderReplacesAsAReplacerWithTheLongestFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		return string(text)
	}
	for range 300 {
		f := newFinder()
		var secrets []string
		for range 8 {
			added := letters(minSubstring + random.IntN(4))
			f.add(added, mask{"<" + strings.ToUpper(added) + ">", everywhere})
			secrets = append(secrets, added)
			slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
			var pairs []string
			for _, secret := range secrets {
				pairs = append(pairs, secret, "<"+strings.ToUpper(secret)+">")
			}
			text := letters(random.IntN(30))
			got, want := f.replace(text, everywhere), strings.NewReplacer(pairs...).Replace(text)
			if got != want {
				t.Fatalf("with the secrets %q, %q became %q, want %q", secrets, text, got, want)
			}
		}
	}
}
