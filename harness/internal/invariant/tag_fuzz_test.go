package invariant

import (
	"strings"
	"testing"

	"github.com/rolldrill/rolldrill/hack/mutate"
)

// FuzzTags takes two images, with a space between them.
func FuzzTags(f *testing.F) {
	mutate.AddStrings(f, 500, "localhost:5000/fe:v3.3.9-rc.2 fe:3.3.9@sha256:ab", "fe:branch-3.3_a1b2 fe:3.3-latest", "fe:nightly-2024.1.5 fe:15")
	f.Fuzz(func(t *testing.T, images string) {
		first, second, _ := strings.Cut(images, " ")
		a, b := imageTag(first), imageTag(second)
		aIsNewer, _ := isNewer(a, b)
		bIsNewer, _ := isNewer(b, a)
		if aIsNewer && bIsNewer {
			t.Errorf("each of %q and %q is newer than the other", a, b)
		}
		if v := parseTag(a); v.release() != nil && v.release().LessThan(v.line()) {
			t.Errorf("%q comes before its own line", a)
		}
	})
}
