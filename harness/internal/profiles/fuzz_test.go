package profiles_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/hack/mutate"
	"github.com/rolldrill/rolldrill/harness/internal/input"
	"github.com/rolldrill/rolldrill/harness/internal/profiles"
)

// FuzzProfiles also covers the compiling of answers.
func FuzzProfiles(f *testing.F) {
	var seeds []string
	for _, name := range profiles.Names() {
		text, err := os.ReadFile(name + ".yaml")
		if err != nil {
			f.Fatal(err)
		}
		seeds = append(seeds, string(text))
	}
	mutate.AddBytes(f, 150, seeds...)
	f.Fuzz(func(t *testing.T, text []byte) {
		g := NewWithT(t)
		var problems input.Problems
		p, _ := profiles.Parse("p.yaml", text, &problems)
		if problems != nil {
			g.Expect(problems).To(HaveEach(HavePrefix("p.yaml")))
			return
		}
		g.Expect(profiles.Mistakes(p)).To(BeEmpty(), "a trace with this profile would be refused")
	})
}
