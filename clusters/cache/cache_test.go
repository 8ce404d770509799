package cache

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func quiet(string) {}

func writeTool(dir, _ string) error {
	return os.WriteFile(filepath.Join(dir, "tool"), []byte("content"), 0o755)
}

func TestAnEntryIsMadeAgainOnlyIfDamaged(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(file string) error
		fills  int
	}{
		{"intact", func(string) error { return nil }, 1},
		{"truncated", func(file string) error { return os.Truncate(file, 1) }, 2},
		{"not executable", func(file string) error { return os.Chmod(file, 0o644) }, 2},
		{"removed", os.Remove, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			t.Setenv("ROLLDRILL_CACHE", t.TempDir())
			fills := 0
			fill := func(dir, scratch string) error {
				fills++
				return writeTool(dir, scratch)
			}
			dir, err := Get(t.Context(), "entry", quiet, fill)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(c.change(filepath.Join(dir, "tool"))).To(Succeed())

			g.Expect(Get(t.Context(), "entry", quiet, fill)).To(Equal(dir))
			g.Expect(fills).To(Equal(c.fills))
			g.Expect(os.ReadFile(filepath.Join(dir, "tool"))).To(BeEquivalentTo("content"))
		})
	}
}

func TestWhatAKilledProcessLeftStaysOutOfTheEntry(t *testing.T) {
	g := NewWithT(t)
	root := t.TempDir()
	t.Setenv("ROLLDRILL_CACHE", root)
	g.Expect(os.MkdirAll(filepath.Join(root, "entry.partial", "staged", "leftover"), 0o755)).To(Succeed())

	dir, err := Get(t.Context(), "entry", quiet, writeTool)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(filepath.Join(dir, "leftover")).NotTo(BeAnExistingFile())
	g.Expect(filepath.Join(root, "entry.partial")).NotTo(BeAnExistingFile())
}
