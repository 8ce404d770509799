//go:build live

package manual

import (
	"path"
	"testing"

	. "github.com/onsi/gomega"
)

// The README installs rolldrill. Each task page then uses that, in a copy of its own, so that it cannot rely on another page's files.
func TestTheCommandsDoWhatThePagesSay(t *testing.T) {
	bin := t.TempDir()
	follow := func(t *testing.T, name string) {
		examples := examplesOf(read(t, name))
		NewWithT(t).Expect(examples).NotTo(BeEmpty())
		reader := shell{dir: copyCheckout(t), bin: bin}
		for _, e := range examples {
			reader.run(t, e)
		}
	}
	follow(t, "README.md")
	for _, name := range pagesUnder(t, "docs/tasks") {
		t.Run(path.Base(name), func(t *testing.T) {
			t.Parallel()
			follow(t, name)
		})
	}
}
