package walk_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/rolldrill/rolldrill/harness/internal/walk"
)

func isYAML(name string) bool { return strings.HasSuffix(name, ".yaml") }

// lay makes files in a new working directory. An entry such as "a -> b" is a symbolic link.
func lay(t *testing.T, entries ...string) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		g.Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		if isLink {
			g.Expect(os.Symlink(target, name)).To(Succeed())
		} else {
			g.Expect(os.WriteFile(name, nil, 0o644)).To(Succeed())
		}
	}
}

func TestLinksAreFollowedOnceEach(t *testing.T) {
	for name, c := range map[string]struct {
		entries []string
		want    string
	}{
		"a link to a folder":    {[]string{"f/a.yaml", "f/b.txt", "f/west -> ../w", "w/b.yaml", "f/z.yaml"}, "f/a.yaml f/west/b.yaml f/z.yaml"},
		"the root is a link":    {[]string{"f -> w", "w/b.yaml"}, "f/b.yaml"},
		"the root is a file":    {[]string{"f -> notes.txt", "notes.txt"}, "f"},
		"circles":               {[]string{"f/self -> .", "f/w -> ../w", "w/back -> ../f", "w/b.yaml"}, "f/w/b.yaml"},
		"two links to a folder": {[]string{"f/a -> ../w", "f/b -> ../w", "w/b.yaml"}, "f/a/b.yaml"},
		"two links to a file":   {[]string{"f/a.yaml -> ../x", "f/b.yaml -> ../x", "x"}, "f/a.yaml f/b.yaml(again)"},
		"an unwanted link":      {[]string{"f/a -> b.yaml", "f/b.yaml"}, "f/b.yaml"},
		"a mounted ConfigMap": {
			[]string{"f/..2026_01/a.yaml", "f/..2026_01/b.yaml", "f/..data -> ..2026_01", "f/a.yaml -> ..data/a.yaml"},
			"f/a.yaml f/..2026_01/b.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			lay(t, c.entries...)
			found, err := walk.Files(walk.Host, "f", isYAML)
			var paths []string
			for _, file := range found {
				if file.Repeated {
					file.Path += "(again)"
				}
				paths = append(paths, file.Path)
			}
			NewWithT(t).Expect(strings.Join(paths, " "), err).To(Equal(c.want))
		})
	}
}

func TestALinkThatCannotBeFollowedIsNamed(t *testing.T) {
	for link, want := range map[string]string{
		"f/west.eu -> ../gone": "read f/west.eu: it is a symbolic link to nothing",
		"f/loop -> loop":       "read f/loop: too many levels of symbolic links",
	} {
		lay(t, "f/a.yaml", link)
		found, err := walk.Files(walk.Host, "f", isYAML)
		NewWithT(t).Expect(err).To(MatchError(want))
		NewWithT(t).Expect(found).To(Equal([]walk.File{{Path: "f/a.yaml"}}))
	}
}

func TestACircleEndsInAFileSystemOfAnotherKind(t *testing.T) {
	_, err := walk.Files(fstest.MapFS{"f/self": {Mode: fs.ModeSymlink, Data: []byte(".")}}, "f", isYAML)
	NewWithT(t).Expect(err).To(MatchError(HaveSuffix("folders are nested over 255 deep")))
}
