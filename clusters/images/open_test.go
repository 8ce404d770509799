package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/gomega"
)

func newImage(t *testing.T) v1.Image {
	image, err := random.Image(256, 2)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return image
}

func saved(t *testing.T, images map[name.Tag]v1.Image) []byte {
	var archive bytes.Buffer
	NewWithT(t).Expect(tarball.MultiWrite(images, &archive)).To(Succeed())
	return archive.Bytes()
}

func tag(text string) name.Tag { return name.MustParseReference("operator").Context().Tag(text) }

func layoutArchive(t *testing.T, image v1.Image) []byte {
	g, dir := NewWithT(t), t.TempDir()
	path, err := layout.Write(dir, empty.Index)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(path.AppendImage(image)).To(Succeed())
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	g.Expect(w.AddFS(os.DirFS(dir))).To(Succeed())
	g.Expect(w.Close()).To(Succeed())
	return archive.Bytes()
}

func compressed(t *testing.T, format string, content []byte) []byte {
	g := NewWithT(t)
	var out bytes.Buffer
	var w io.WriteCloser
	switch format {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zstd":
		encoder, err := zstd.NewWriter(&out)
		g.Expect(err).NotTo(HaveOccurred())
		w = encoder
	default:
		return content
	}
	g.Expect(w.Write(content)).Error().NotTo(HaveOccurred())
	g.Expect(w.Close()).To(Succeed())
	return out.Bytes()
}

// openBytes gives the file a name that says nothing of its format.
func openBytes(t *testing.T, content []byte) (v1.Image, error) {
	file := filepath.Join(t.TempDir(), "image")
	NewWithT(t).Expect(os.WriteFile(file, content, 0o600)).To(Succeed())
	return open(t.Context(), file, t.TempDir())
}

func TestAnArchiveOpensHoweverItIsCompressed(t *testing.T) {
	image := newImage(t)
	want, err := image.ConfigName()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	archives := map[string][]byte{"docker save": saved(t, map[name.Tag]v1.Image{tag("1"): image}), "OCI": layoutArchive(t, image)}
	for kind, archive := range archives {
		for _, format := range []string{"plain", "gzip", "zstd"} {
			t.Run(kind+" "+format, func(t *testing.T) {
				g := NewWithT(t)
				opened, err := openBytes(t, compressed(t, format, archive))
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(opened.ConfigName()).To(Equal(want))
				g.Expect(validate.Image(opened)).To(Succeed())
			})
		}
	}
}

func TestABadArchiveIsRefusedWithTheCause(t *testing.T) {
	g := NewWithT(t)
	two := saved(t, map[name.Tag]v1.Image{tag("1"): newImage(t), tag("2"): newImage(t)})
	g.Expect(openBytes(t, two)).Error().To(MatchError(ContainSubstring("only a single image")))
	zipped := compressed(t, "gzip", two)
	g.Expect(openBytes(t, zipped[:len(zipped)/2])).Error().To(MatchError(ContainSubstring("it cannot be read")))
	g.Expect(openBytes(t, compressed(t, "gzip", []byte("text")))).Error().To(MatchError(ContainSubstring("no image archive")))
}

func TestTheNameOfAnArchiveIsNotTakenForThatOfAnImage(t *testing.T) {
	g := NewWithT(t)
	for _, ref := range []string{"operator.tar", "out/operator.tar.gz", "operator.tgz", "operator.tar.zst", "./operator", "/operator"} {
		g.Expect(ref).To(MatchRegexp(looksLikePath.String()))
	}
	for _, ref := range []string{"team/operator:1.2", "localhost:5000/tar", "team/operator.tar:1"} {
		g.Expect(ref).NotTo(MatchRegexp(looksLikePath.String()))
	}
}
