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
	"slices"
	"strings"

	"github.com/rolldrill/rolldrill/clusters/cache"
)

const (
	defaultVersion = "1.34.3"
	etcdVersion    = "v3.6.5"

	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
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

// provision empties both folders, which an earlier source may have used, and fetches the programs.
func (s source) provision(ctx context.Context, version, dir, scratch string) error {
	for _, folder := range []string{dir, scratch} {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
		if err := os.Mkdir(folder, 0o755); err != nil {
			return err
		}
	}
	if err := s.fetch(ctx, version, dir, scratch); err != nil {
		return err
	}
	return checkPrograms(dir)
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
	if err := checkPrograms(r.Dir); err != nil {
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

// Wanted returns the version that is asked for, or else the default one. Dir may hold another.
func (r Request) Wanted() string { return cmp.Or(r.resolved().Version, defaultVersion) }

func (r Request) resolved() Request {
	r.Version = strings.TrimPrefix(cmp.Or(r.Version, os.Getenv("ROLLDRILL_KUBERNETES")), "v")
	r.Dir = cmp.Or(r.Dir, os.Getenv("ROLLDRILL_BINARIES"))
	return r
}

func (r Request) find(ctx context.Context, progress func(string), sources []source) (string, error) {
	if err := r.Validate(); err != nil {
		return "", err
	}
	r = r.resolved()
	if r.Dir != "" {
		return filepath.Abs(r.Dir)
	}
	version := cmp.Or(r.Version, defaultVersion)
	return cache.Get(ctx, fmt.Sprintf("kubernetes-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH), progress, func(dir, scratch string) error {
		var failures []error
		for _, s := range sources {
			progress(fmt.Sprintf("provisioning Kubernetes %s from %s", version, s.name))
			err := s.provision(ctx, version, dir, scratch)
			if err == nil || ctx.Err() != nil {
				return context.Cause(ctx)
			}
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		return fmt.Errorf("cannot provision Kubernetes %s; name a folder with %s in ROLLDRILL_BINARIES:\n%w",
			version, strings.Join(programs, ", "), errors.Join(failures...))
	})
}

func checkPrograms(dir string) error {
	missing := slices.DeleteFunc(slices.Clone(programs), func(name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	})
	if len(missing) > 0 {
		return fmt.Errorf("no executable %s", strings.Join(missing, ", "))
	}
	return nil
}
