// Package images takes the files out of a container image, with no container engine.
package images

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

var platform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// Extract is a value for the Images field of harness.Options. ref names an image in a registry, or is
// the path of an OCI layout or of an archive, which may be compressed. The folder that it returns is laid out as a release's:
// root has the image's files, release.yaml its settings, and manifests its /manifests, if it has that. "operator" is the file
// that command names. That defaults to the image's entrypoint, unless this is a shell or a script for one.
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
	files, err := cache.Get(ctx, fmt.Sprintf("rootfs-%.12s", id.Hex), progress, func(dir, _ string) error {
		progress("unpacking " + ref)
		archive := mutate.Extract(image)
		defer archive.Close()
		return unpackRoot(archive, dir)
	})
	if err != nil {
		return "", err
	}
	return cache.Get(ctx, fmt.Sprintf("image-%.12s-folder-%.4x", id.Hex, sha256.Sum256([]byte(files+command))), progress, func(dir, _ string) error {
		return layOut(dir, filepath.Join(files, "root"), command, config.Config)
	})
}

// layOut makes a release's folder that refers to an image's files.
func layOut(dir, root, command string, config v1.Config) error {
	if err := os.Symlink(root, filepath.Join(dir, "root")); err != nil {
		return err
	}
	if err := writeSettings(filepath.Join(dir, "release.yaml"), config); err != nil {
		return err
	}
	if err := copyManifests(root, filepath.Join(dir, "manifests")); err != nil {
		return err
	}
	wanted := command
	if argv := slices.Concat(config.Entrypoint, config.Cmd); wanted == "" && len(argv) > 0 && !isShell(argv[0]) {
		wanted = argv[0]
	}
	for _, candidate := range candidates(wanted, config) {
		program, err := securejoin.SecureJoin(root, candidate)
		if err != nil {
			continue
		}
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() {
			return os.Symlink(program, filepath.Join(dir, "operator"))
		}
	}
	if command != "" {
		return fmt.Errorf("the image has no file %s", command)
	}
	return nil
}

// writeSettings writes what an image says about its program, as a release.yaml would.
func writeSettings(file string, config v1.Config) error {
	var settings struct {
		Image struct {
			Entrypoint []string          `json:"entrypoint,omitempty"`
			Cmd        []string          `json:"cmd,omitempty"`
			Env        map[string]string `json:"env,omitempty"`
			WorkingDir string            `json:"workingDir,omitempty"`
		} `json:"image"`
	}
	image := &settings.Image
	image.Entrypoint, image.Cmd, image.WorkingDir = config.Entrypoint, config.Cmd, config.WorkingDir
	image.Env = map[string]string{}
	for _, variable := range config.Env {
		name, value, _ := strings.Cut(variable, "=")
		image.Env[name] = value
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}

// copyManifests copies the regular files of an image's /manifests. A link among them could lead to a file of the host.
func copyManifests(root, target string) error {
	source, err := securejoin.SecureJoin(root, "manifests")
	if err != nil {
		return err
	}
	err = filepath.WalkDir(source, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return writeFile(filepath.Join(target, strings.TrimPrefix(name, source)), file, 0o644)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func isShell(command string) bool {
	base := path.Base(command)
	return base == "sh" || base == "bash" || strings.HasSuffix(base, ".sh")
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
