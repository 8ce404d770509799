package images

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/go-archive/compression"
)

// looksLikePath matches what is taken for a missing file, so that no registry is asked for it.
var looksLikePath = regexp.MustCompile(`^[./]|\.(tar|tgz|tar\.(gz|zst|bz2|xz))$`)

// open finds the image that ref names. It may unpack an archive into scratch.
func open(ctx context.Context, ref, scratch string) (v1.Image, error) {
	info, err := os.Stat(ref)
	switch {
	case err == nil && info.IsDir():
		return openLayout(ref)
	case err == nil:
		return openArchive(ref, scratch)
	case looksLikePath.MatchString(ref):
		return nil, err
	}
	reference, err := name.ParseReference(ref)
	if err != nil {
		return nil, err
	}
	return remote.Image(reference, remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// openArchive reads what docker save wrote, or an OCI layout in a tar file.
func openArchive(file, scratch string) (v1.Image, error) {
	// An archive is read again for each file in it, so it is decompressed only once.
	plain := filepath.Join(scratch, "image.tar")
	if err := decompress(file, plain); err != nil {
		return nil, fmt.Errorf("it cannot be read: %w", err)
	}
	image, savedErr := tarball.ImageFromPath(plain, nil)
	if savedErr == nil {
		return image, nil
	}
	archive, err := os.Open(plain)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	dir := filepath.Join(scratch, "layout")
	if _, err := unpack(archive, dir); err != nil {
		return nil, fmt.Errorf("it is no image archive: %w", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "index.json")); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it holds no OCI layout, nor one image from docker save: %w", savedErr)
	}
	return openLayout(dir)
}

// decompress takes the formats that docker load does. It copies a file that is not compressed.
func decompress(source, target string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := compression.DecompressStream(file)
	if err != nil {
		return err
	}
	defer content.Close()
	return writeFile(target, content, 0o600)
}

func openLayout(dir string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, fmt.Errorf("it holds no OCI layout: %w", err)
	}
	return pickImage(index)
}

// pickImage returns the one image of an index that suits this machine.
func pickImage(index v1.ImageIndex) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var suitable []v1.Descriptor
	for _, m := range manifest.Manifests {
		if m.Platform == nil || m.Platform.Satisfies(platform) {
			suitable = append(suitable, m)
		}
	}
	if len(suitable) != 1 {
		return nil, fmt.Errorf("it holds %d images for %s; want one", len(suitable), platform)
	}
	if suitable[0].MediaType.IsImage() {
		return index.Image(suitable[0].Digest)
	}
	inner, err := index.ImageIndex(suitable[0].Digest)
	if err != nil {
		return nil, err
	}
	return pickImage(inner)
}
