// Package binaries finds or provisions etcd, kube-apiserver and kube-controller-manager.
package binaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	defaultVersion = "1.34.3"
	etcdVersion    = "v3.6.5"

	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"

	// inventoryFile lists a cache entry's sizes, so that a damaged entry is provisioned again.
	inventoryFile = "inventory"
)

var (
	programs      = []string{etcd, apiServer, controllerManager}
	versionSyntax = regexp.MustCompile(`^v?1\.\d+(\.\d+)?$`)
)

// Request says which binaries are wanted. The zero value asks for the default version.
type Request struct {
	// Version is "1.34" or "1.34.3". It defaults to $ROLLDRILL_KUBERNETES.
	Version string
	// Dir is a folder that already holds the binaries. It defaults to $ROLLDRILL_BINARIES.
	Dir string
}

// source fills dir with the programs. It may use scratch, which is on the same file system.
type source struct {
	name  string
	fetch func(ctx context.Context, version, dir, scratch string) error
}

// Validate reports what is wrong with the request, without provisioning anything.
func (r Request) Validate() error {
	r = r.resolved()
	if r.Version != "" && !versionSyntax.MatchString(r.Version) {
		return fmt.Errorf("kubernetes version %q: want a form like 1.34 or 1.34.3", r.Version)
	}
	if r.Dir == "" {
		return nil
	}
	if _, err := inventory(r.Dir); err != nil {
		return fmt.Errorf("binaries folder %q: %w", r.Dir, err)
	}
	if r.Version == "" {
		return nil
	}
	out, err := exec.Command(filepath.Join(r.Dir, apiServer), "--version").Output()
	if err != nil {
		return fmt.Errorf("binaries folder %q: %s --version: %w", r.Dir, apiServer, err)
	}
	if !regexp.MustCompile(`v` + regexp.QuoteMeta(r.Version) + `\b`).Match(out) {
		return fmt.Errorf("binaries folder %q holds %s, not %s", r.Dir, strings.TrimSpace(string(out)), r.Version)
	}
	return nil
}

// Find returns the folder that holds the binaries, provisioning it on first use.
// Any number of processes may call it at once.
func (r Request) Find(ctx context.Context, progress func(string)) (string, error) {
	return r.find(ctx, progress, []source{
		{"conda-forge", fromConda},
		{"the official downloads", official.fetch},
		{"Go modules (about 20 CPU-minutes)", fromModules},
	})
}

func (r Request) resolved() Request {
	r.Version = strings.TrimPrefix(cmp.Or(r.Version, os.Getenv("ROLLDRILL_KUBERNETES")), "v")
	r.Dir = cmp.Or(r.Dir, os.Getenv("ROLLDRILL_BINARIES"))
	return r
}

func (r Request) find(ctx context.Context, progress func(string), sources []source) (string, error) {
	if err := r.Validate(); err != nil {
		return "", err
	}
	if r = r.resolved(); r.Dir != "" {
		return filepath.Abs(r.Dir)
	}
	cache, err := cacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (set ROLLDRILL_CACHE): %w", err)
	}
	version := cmp.Or(r.Version, defaultVersion)
	dir := filepath.Join(cache, fmt.Sprintf("kubernetes-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH))
	if intact(dir) {
		return dir, nil
	}

	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if held, _ := lock.TryLock(); !held {
		progress("waiting for another process that is provisioning Kubernetes " + version)
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
		}
	}
	if intact(dir) {
		return dir, nil
	}

	var failures []error
	for _, s := range sources {
		progress(fmt.Sprintf("provisioning Kubernetes %s from %s", version, s.name))
		err := install(ctx, s, version, dir)
		if err == nil {
			progress("Kubernetes binaries are cached in " + dir)
			return dir, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
	}
	return "", fmt.Errorf("cannot provision Kubernetes %s; name a folder with %s in ROLLDRILL_BINARIES:\n%w",
		version, strings.Join(programs, ", "), errors.Join(failures...))
}

func cacheDir() (string, error) {
	dir := os.Getenv("ROLLDRILL_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(base, "rolldrill")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// install makes dir appear whole or not at all. The caller holds the lock.
func install(ctx context.Context, s source, version, dir string) error {
	scratch := dir + ".partial"
	staged := filepath.Join(scratch, "staged")
	defer os.RemoveAll(scratch)
	if err := errors.Join(os.RemoveAll(scratch), os.MkdirAll(staged, 0o755)); err != nil {
		return err
	}
	if err := s.fetch(ctx, version, staged, scratch); err != nil {
		return err
	}
	sizes, err := inventory(staged)
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(staged, inventoryFile), []byte(sizes), 0o644), os.RemoveAll(dir)); err != nil {
		return err
	}
	return os.Rename(staged, dir)
}

func intact(dir string) bool {
	want, err := os.ReadFile(filepath.Join(dir, inventoryFile))
	if err != nil {
		return false
	}
	got, err := inventory(dir)
	return err == nil && got == string(want)
}

func inventory(dir string) (string, error) {
	var sizes strings.Builder
	var missing []string
	for _, name := range programs {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			missing = append(missing, name)
			continue
		}
		fmt.Fprintln(&sizes, name, info.Size())
	}
	if missing != nil {
		return "", fmt.Errorf("no executable %s", strings.Join(missing, ", "))
	}
	return sizes.String(), nil
}

// output runs cmd and returns its standard output. A failure quotes the command and its last words.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		words := strings.TrimSpace(string(out) + stderr.String())
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, words[max(0, len(words)-1000):])
	}
	return out, nil
}
