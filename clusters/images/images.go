// Package images takes a program out of a container image, with no container engine.
package images

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

const maxLinks = 20

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// Extract is a value for the Images field of harness.Options. ref names an image in a registry, or is
// the path of an archive or an OCI layout. command defaults to the image's entrypoint. The folder that
// it returns holds the program as "operator", and the image's /manifests if it has that.
func Extract(ctx context.Context, ref, command string, progress func(string)) (string, error) {
	scratch, err := os.MkdirTemp("", "rolldrill-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	image, err := open(ctx, ref, scratch)
	if err != nil {
		return "", err
	}
	id, err := image.ConfigName()
	if err != nil {
		return "", err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return "", err
	}
	if config.Architecture != "" && config.Architecture != platform.Architecture {
		return "", fmt.Errorf("the image is for %s, and this machine is %s", config.Architecture, platform.Architecture)
	}
	argv := slices.Concat(config.Config.Entrypoint, config.Config.Cmd)
	if command == "" && len(argv) > 0 {
		command = argv[0]
	}
	if command == "" || isShell(command) {
		return "", fmt.Errorf("the image's entrypoint %q is not the operator; name that, as in ?binary=/manager", command)
	}
	return cache.Get(ctx, fmt.Sprintf("image-%.12s-%.4x", id.Hex, sha256.Sum256([]byte(command))), progress, func(dir, scratch string) error {
		progress("unpacking " + ref)
		files := mutate.Extract(image)
		defer files.Close()
		links, err := unpack(files, scratch)
		if err != nil {
			return err
		}
		err = os.Rename(filepath.Join(scratch, "manifests"), filepath.Join(dir, "manifests"))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for _, candidate := range candidates(command, config.Config) {
			program := filepath.Join(scratch, resolveLinks(candidate, links))
			if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() {
				return os.Rename(program, filepath.Join(dir, "operator"))
			}
		}
		return fmt.Errorf("the image has no file %s", command)
	})
}

func isShell(command string) bool {
	base := path.Base(command)
	return base == "sh" || base == "bash" || strings.HasSuffix(base, ".sh")
}

// open finds the image that ref names. It may unpack an archive into scratch.
func open(ctx context.Context, ref, scratch string) (v1.Image, error) {
	info, err := os.Stat(ref)
	if err != nil {
		if filepath.IsAbs(ref) || strings.HasPrefix(ref, ".") || strings.HasSuffix(ref, ".tar") {
			return nil, err
		}
		reference, err := name.ParseReference(ref)
		if err != nil {
			return nil, err
		}
		return remote.Image(reference, remote.WithContext(ctx), remote.WithPlatform(platform), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if !info.IsDir() {
		if image, err := tarball.ImageFromPath(ref, nil); err == nil {
			return image, nil
		}
		archive, err := os.Open(ref)
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		if _, err := unpack(archive, scratch); err != nil {
			return nil, fmt.Errorf("it is no image archive: %w", err)
		}
		ref = scratch
	}
	index, err := layout.ImageIndexFromPath(ref)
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

// unpack writes an archive's regular files under dir. It returns the links instead of making them, so that no path can lead outside dir.
func unpack(archive io.Reader, dir string) (links map[string]string, err error) {
	links = map[string]string{}
	entries := tar.NewReader(archive)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return links, nil
		}
		if err != nil {
			return nil, err
		}
		name := path.Join("/", header.Name)
		switch {
		case header.Typeflag == tar.TypeLink, header.Typeflag == tar.TypeSymlink && path.IsAbs(header.Linkname):
			links[name] = path.Join("/", header.Linkname)
		case header.Typeflag == tar.TypeSymlink:
			links[name] = path.Join(path.Dir(name), header.Linkname)
		case header.Typeflag == tar.TypeReg:
			if err := writeFile(filepath.Join(dir, name), entries); err != nil {
				return nil, err
			}
		}
	}
}

func writeFile(name string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// candidates returns the paths at which the image may have a command: on its PATH, or in its working directory.
func candidates(command string, config v1.Config) (paths []string) {
	if path.IsAbs(command) {
		return []string{path.Clean(command)}
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, variable := range config.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for dir := range strings.SplitSeq(search+":"+config.WorkingDir, ":") {
		paths = append(paths, path.Join("/", dir, command))
	}
	return paths
}

// resolveLinks follows the links in an absolute path, up to maxLinks of them.
func resolveLinks(name string, links map[string]string) string {
	for range maxLinks {
		for prefix := name; prefix != "/"; prefix = path.Dir(prefix) {
			if target, ok := links[prefix]; ok {
				name = path.Join(target, name[len(prefix):])
				break
			}
		}
	}
	return name
}
